package dev.berth.kube;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.WatchEvent;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.regex.Pattern;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/**
 * Reads pods in one pass, and skips the bulky fields that no fact rests on. Pods are nearly all
 * that a watch brings, and fabric8 would build a tree of each first.
 */
public final class LeanPods extends KubernetesSerialization {
  private static final Pattern POD_EVENT =
      Pattern.compile("\\{\"type\":\"\\w+\",\"object\":\\{\"kind\":\"Pod\",\"apiVersion\":\"v1\"");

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

  private record PodEvent(String type, Pod object) {}

  private static final JsonMapper MAPPER =
      JsonMapper.builder()
          .addMixIn(ObjectMeta.class, Unread.class)
          .addMixIn(PodSpec.class, Unread.class)
          .addMixIn(Container.class, Unread.class)
          .addMixIn(ContainerStatus.class, Unread.class)
          .addMixIn(Volume.class, Unread.class)
          .addMixIn(PodStatus.class, UnreadStates.class)
          .build();

  /** The result is for reading only. */
  public static Pod read(String json) {
    return MAPPER.readValue(json, Pod.class);
  }

  @Override
  public <T> T unmarshal(String text, Class<T> type) {
    if (type == WatchEvent.class && POD_EVENT.matcher(text).lookingAt()) {
      try {
        PodEvent event = MAPPER.readValue(text, PodEvent.class);
        return type.cast(new WatchEvent(event.object(), event.type()));
      } catch (JacksonException unusual) {
        // fabric8's own reader is more lenient.
      }
    }
    return super.unmarshal(text, type);
  }
}
