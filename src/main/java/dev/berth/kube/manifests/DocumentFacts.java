package dev.berth.kube.manifests;

import dev.berth.core.model.Fact;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.HistogramJson;
import dev.berth.kube.kinds.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** Turns a document into the fact of its {@link Kind}. */
public final class DocumentFacts {

  public static final ApiType PRIORITY_CLASS =
      new ApiType("scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", false);

  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

  /** KubeVirt's configuration matters only to the webhook and to the status of classes. */
  private static final List<Kind<?>> IN_SNAPSHOTS =
      Kind.ALL.stream().filter(kind -> !kind.type().equals(ApiType.KUBEVIRT)).toList();

  private DocumentFacts() {}

  /** The kinds that a snapshot of a cluster is made of. */
  public static List<ApiType> all() {
    return IN_SNAPSHOTS.stream().map(Kind::type).toList();
  }

  /** Null for a kind that Berth does not read, and for any ConfigMap but its own. */
  public static @Nullable ApiType of(Document document) {
    return all().stream()
        .filter(
            type -> type.kind().equals(document.kind()) && type.group().equals(document.group()))
        .filter(
            type -> !type.equals(HistogramJson.TYPE) || document.key().equals(HistogramJson.KEY))
        .findFirst()
        .orElse(null);
  }

  /** The fact of an object of one of these kinds. */
  public static Fact fact(Document document) {
    ApiType type = of(document);
    Kind<?> kind =
        IN_SNAPSHOTS.stream().filter(each -> each.type().equals(type)).findFirst().orElseThrow();
    return reading(document, () -> fact(kind, document.json()));
  }

  public static <T> T as(JsonObject json, Class<T> type) {
    return SERIALIZATION.unmarshal(json.encode(), type);
  }

  /** Blames a document for whatever goes wrong in reading it. */
  static <T> T reading(Document document, Supplier<T> read) {
    try {
      return read.get();
    } catch (InputException named) {
      throw named;
    } catch (RuntimeException e) {
      throw document.error(describe(e));
    }
  }

  private static String describe(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof JacksonException json && !json.getPath().isEmpty()) {
        return json.getPath().stream()
                .map(
                    step ->
                        step.getPropertyName() == null
                            ? "[" + step.getIndex() + "]"
                            : "." + step.getPropertyName())
                .collect(Collectors.joining())
                .replaceFirst("^\\.", "")
            + " is missing, or has a value of the wrong type";
      }
    }
    return failure instanceof NullPointerException || failure instanceof ClassCastException
        ? "a field that it needs is missing, or has a value of the wrong type"
        : String.valueOf(failure.getMessage());
  }

  private static <T extends HasMetadata> Fact fact(Kind<T> kind, JsonObject json) {
    return kind.toFact().apply(as(json, kind.model()));
  }
}
