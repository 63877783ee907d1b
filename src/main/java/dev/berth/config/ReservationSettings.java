package dev.berth.config;

import dev.berth.core.model.Quantities;
import dev.berth.core.model.Resources;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** The reservation pod, and how long it is waited for. */
public record ReservationSettings(
    Duration timeout,
    Duration avoidFor,
    String namespace,
    String serviceAccount,
    String appLabel,
    String image,
    List<String> command,
    String runtimeClassName,
    String priorityClassName,
    Map<String, String> requests,
    Map<String, String> limits,
    Map<String, Object> podSecurityContext,
    Map<String, Object> containerSecurityContext,
    boolean fakeGpuNodes,
    String scaleAdjustNamespace) {
  private static final String RESOURCES = "reservation.resources";
  private static final List<String> IDLE = List.of("sh", "-c", "exec sleep infinity");

  /** Short of memory, the kubelet first evicts the pods that use more than they request. */
  private static final String MEMORY_REQUEST = "16Mi";

  static ReservationSettings of(Values values) {
    return new ReservationSettings(
        values.duration("reservation.timeout"),
        values.duration("reservation.avoidFor"),
        values.matching("reservation.namespace", Forms.NAMESPACE, "a namespace's name"),
        values.matching("reservation.serviceAccount", Forms.NAME_OR_EMPTY, "an account's name"),
        values.matching("reservation.appLabel", Forms.LABEL_VALUE, "a label value"),
        values.matching("reservation.image", Forms.WORD, "an image's name"),
        values.list("reservation.command"),
        values.matching(
            "reservation.runtimeClassName", Forms.NAME_OR_EMPTY, "a runtime class's name"),
        values.matching(
            "reservation.priorityClassName", Forms.NAME_OR_EMPTY, "a priority class's name"),
        amounts(values, "requests"),
        amounts(values, "limits"),
        values.object("reservation.podSecurityContext"),
        values.object("reservation.containerSecurityContext"),
        values.flag("reservation.fakeGpuNodes"),
        values.matching("reservation.scaleAdjustNamespace", Forms.NAMESPACE, "a namespace's name"));
  }

  /** Whether an init container reports the GPU. Any other command or image has its own way. */
  public boolean probesGpu() {
    return !fakeGpuNodes && command.equals(IDLE);
  }

  /** Berth's image names a user, and OpenShift allows no fixed one. Another image may name none. */
  public Map<String, Object> securityContext() {
    Map<String, Object> context = new HashMap<>(podSecurityContext);
    if (!probesGpu() && Boolean.TRUE.equals(context.get("runAsNonRoot"))) {
      context.putIfAbsent("runAsUser", 65532);
    }
    return context;
  }

  /** What one reservation pod takes from its node. A limit stands in for a missing request. */
  public Resources cost() {
    Map<String, String> effective = new HashMap<>(limits);
    effective.putAll(requests);
    Map<String, Long> units = new HashMap<>(Map.of(Resources.PODS, 1L));
    effective.forEach(
        (name, text) ->
            units.put(name, Quantities.units(name, Quantities.parse(text).orElseThrow())));
    return new Resources(units);
  }

  private static Map<String, String> amounts(Values values, String part) {
    Map<String, Object> resources = values.object(RESOURCES);
    if (!Set.of("requests", "limits").containsAll(resources.keySet())
        || !(resources.getOrDefault(part, Map.of()) instanceof Map<?, ?> given)) {
      throw values.bad(RESOURCES, "a mapping with only requests and limits");
    }
    Map<String, String> amounts = new TreeMap<>();
    given.forEach((name, amount) -> amounts.put(String.valueOf(name), String.valueOf(amount)));
    amounts.forEach(
        (name, amount) -> {
          if (Quantities.parse(amount).filter(value -> value.signum() >= 0).isEmpty()) {
            throw values.bad(RESOURCES, "all quantities, which " + part + "." + name + " is not");
          }
        });
    amounts.put(Resources.GPU, "1");
    if (part.equals("requests") && !amounts(values, "limits").containsKey(Resources.MEMORY)) {
      amounts.putIfAbsent(Resources.MEMORY, MEMORY_REQUEST);
    }
    return Collections.unmodifiableMap(amounts);
  }
}
