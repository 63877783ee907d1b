package dev.berth.kube.json;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.ListMeta;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.Volume;
import java.io.InputStream;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.DatabindException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.json.JsonMapper;

/**
 * Reads API objects in one pass, and skips the bulky fields that no fact rests on. fabric8 would
 * build a tree of each first. What it returns is for reading only.
 */
public final class LeanJson {
  @JsonIgnoreProperties(
      ignoreUnknown = true,
      value = {
        "managedFields",
        "command",
        "args",
        "envFrom",
        "volumeMounts",
        "securityContext",
        "lifecycle",
        "livenessProbe",
        "readinessProbe",
        "startupProbe",
        "projected"
      })
  private interface Unread {}

  /** Only an init container's state matters: a reservation pod reports its GPU there. */
  private interface UnreadStates {
    @JsonIgnoreProperties({"state", "lastState"})
    @SuppressWarnings("unused") // Jackson reads the annotation.
    void setContainerStatuses(List<ContainerStatus> statuses);
  }

  /** One message of a watch. */
  public record Event<T>(String type, T object) {}

  private record Gated(@Nullable Gates spec) {}

  private record Gates(@Nullable List<PodSchedulingGate> schedulingGates) {}

  /** No lower than the API server's own, or one object could stop a whole list. */
  private static final StreamReadConstraints LIMITS =
      StreamReadConstraints.builder()
          .maxNestingDepth(20_000)
          .maxNameLength(Integer.MAX_VALUE)
          .build();

  private static final JsonMapper MAPPER =
      JsonMapper.builder(JsonFactory.builder().streamReadConstraints(LIMITS).build())
          .disable(
              DeserializationFeature.FAIL_ON_TRAILING_TOKENS,
              DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .addMixIn(ObjectMeta.class, Unread.class)
          .addMixIn(PodSpec.class, Unread.class)
          .addMixIn(Container.class, Unread.class)
          .addMixIn(ContainerStatus.class, Unread.class)
          .addMixIn(Volume.class, Unread.class)
          .addMixIn(PodStatus.class, UnreadStates.class)
          .build();

  private LeanJson() {}

  public static <T> T read(String json, Class<T> type) {
    return MAPPER.readValue(json, type);
  }

  public static <T> Event<T> event(String json, Class<T> type) {
    return MAPPER.readValue(
        json, MAPPER.getTypeFactory().constructParametricType(Event.class, type));
  }

  /** The names of a pod's scheduling gates. */
  public static List<String> gates(String pod) {
    Gates spec = read(pod, Gated.class).spec();
    return spec == null
        ? List.of()
        : Fields.list(spec.schedulingGates()).stream().map(PodSchedulingGate::getName).toList();
  }

  /**
   * Reads a list with only one of its objects in memory at a time. It blocks.
   *
   * @param metadata is told as soon as it has been read, which for a built-in kind is before the
   *     objects
   * @param unreadable is told of each object that is left out
   */
  public static <T> void list(
      InputStream body,
      Class<T> type,
      Consumer<ListMeta> metadata,
      Consumer<T> each,
      Consumer<String> unreadable) {
    try (JsonParser parser = MAPPER.createParser(body)) {
      parser.nextToken();
      for (String field = parser.nextName(); field != null; field = parser.nextName()) {
        JsonToken value = parser.nextToken();
        if (field.equals("metadata")) {
          metadata.accept(parser.readValueAs(ListMeta.class));
        } else if (field.equals("items") && value == JsonToken.START_ARRAY) {
          items(parser, type, each, unreadable);
        } else {
          parser.skipChildren();
        }
      }
    }
  }

  private static <T> void items(
      JsonParser parser, Class<T> type, Consumer<T> each, Consumer<String> unreadable) {
    ObjectReader reader = MAPPER.readerFor(type);
    int depth = parser.streamReadContext().getNestingDepth();
    while (parser.nextToken() == JsonToken.START_OBJECT) {
      try {
        each.accept(reader.readValue(parser));
      } catch (DatabindException e) {
        unreadable.accept(e.getOriginalMessage());
        while (parser.streamReadContext().getNestingDepth() > depth) {
          parser.nextToken();
        }
      }
    }
  }
}
