package dev.berth.kube.kinds;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Key;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.cluster.Taint;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.model.device.Capacity;
import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceAsk.Choice;
import dev.berth.core.model.device.DeviceClassFact;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.device.ResourceClaimFact.Allocated;
import dev.berth.core.model.device.SliceFact;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the objects of Dynamic Resource Allocation into facts. */
public final class DeviceFacts {
  public static final ApiType CLASS = type("DeviceClass", "deviceclasses", false);
  public static final ApiType SLICE = type("ResourceSlice", "resourceslices", false);
  public static final ApiType CLAIM = type("ResourceClaim", "resourceclaims", true);

  private DeviceFacts() {}

  public static DeviceClassFact deviceClass(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    return new DeviceClassFact(
        Fields.text(meta.getUid()),
        meta.getName(),
        selectors(object.getAdditionalProperties().get("spec")),
        meta.getDeletionTimestamp() != null);
  }

  /** Kubernetes 1.34 has counter sets and devices in one slice, and later versions in two. */
  public static SliceFact slice(GenericKubernetesResource object) {
    Object spec = object.getAdditionalProperties().get("spec");
    String driver = string(spec, "driver").intern();
    String pool = string(spec, "pool", "name").intern();
    return new SliceFact(
        Fields.text(object.getMetadata().getUid()),
        driver,
        pool,
        number(at(spec, "pool", "generation"), 0),
        number(at(spec, "pool", "resourceSliceCount"), 1),
        Fields.nonEmpty(string(spec, "nodeName")),
        items(at(spec, "devices")).stream()
            .map(device -> device(new Device.Id(driver, pool, string(device, "name")), device))
            .toList(),
        counters(driver, pool, at(spec, "sharedCounters"), "name"));
  }

  public static ResourceClaimFact claim(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    Object allocation = at(object.getAdditionalProperties(), "status", "allocation");
    return new ResourceClaimFact(
        Fields.text(meta.getUid()),
        new Key(Fields.text(meta.getNamespace()), meta.getName()),
        ask(at(object.getAdditionalProperties(), "spec", "devices")),
        allocation == null
            ? null
            : items(at(allocation, "devices", "results")).stream()
                .filter(result -> !Boolean.TRUE.equals(at(result, "adminAccess")))
                .map(
                    result ->
                        new Allocated(
                            new Device.Id(
                                string(result, "driver"),
                                string(result, "pool"),
                                string(result, "device")),
                            at(result, "shareID") == null
                                ? null
                                : values(at(result, "consumedCapacity"), DeviceFacts::amount)))
                .toList(),
        meta.getDeletionTimestamp() != null);
  }

  private static DeviceAsk ask(@Nullable Object devices) {
    return new DeviceAsk(
        items(at(devices, "requests")).stream().map(DeviceFacts::request).toList(),
        items(at(devices, "constraints")).stream()
            .map(
                each ->
                    new DeviceAsk.Constraint(
                        items(at(each, "requests")).stream().map(String::valueOf).toList(),
                        string(each, "matchAttribute") + string(each, "distinctAttribute"),
                        at(each, "distinctAttribute") != null))
            .toList());
  }

  /** One with a mode that a later Kubernetes has added gets no choice. */
  private static DeviceAsk.Request request(Object json) {
    String name = string(json, "name");
    Map<String, Object> choices = new LinkedHashMap<>();
    Stream.ofNullable(at(json, "exactly")).forEach(exact -> choices.put(name, exact));
    items(at(json, "firstAvailable"))
        .forEach(each -> choices.put(name + "/" + string(each, "name"), each));
    boolean known =
        choices.values().stream()
            .allMatch(
                each -> List.of("", "ExactCount", "All").contains(string(each, "allocationMode")));
    return new DeviceAsk.Request(
        name,
        known
            ? choices.entrySet().stream()
                .map(each -> choice(each.getKey(), each.getValue()))
                .toList()
            : List.of());
  }

  private static Choice choice(String name, Object json) {
    return new Choice(
        name,
        string(json, "deviceClassName"),
        selectors(json),
        string(json, "allocationMode").equals("All") ? Choice.ALL : number(at(json, "count"), 1),
        Boolean.TRUE.equals(at(json, "adminAccess")),
        items(at(json, "tolerations")).stream()
            .map(
                each ->
                    new Toleration(
                        string(each, "key"),
                        string(each, "operator"),
                        string(each, "value"),
                        string(each, "effect"),
                        null))
            .toList(),
        values(at(json, "capacity", "requests"), DeviceFacts::amount));
  }

  private static Device device(Device.Id id, Object json) {
    Map<String, Object> attributes = new HashMap<>();
    Trees.fields(at(json, "attributes"))
        .forEach(
            (name, typed) -> {
              Object value =
                  at(typed, "int") instanceof Number number
                      ? (Object) number.longValue()
                      : at(typed, "version") instanceof String version
                          ? new Device.Version(version)
                          : at(typed, "string") instanceof String text ? text : at(typed, "bool");
              if (value != null) {
                attributes.put(Device.qualified(id.driver(), String.valueOf(name)).intern(), value);
              }
            });
    return new Device(
        id,
        Map.copyOf(attributes),
        values(at(json, "capacity"), DeviceFacts::capacity),
        Boolean.TRUE.equals(at(json, "allowMultipleAllocations")),
        items(at(json, "taints")).stream()
            .map(
                each ->
                    new Taint(string(each, "key"), string(each, "value"), string(each, "effect")))
            .filter(taint -> List.of("NoSchedule", "NoExecute").contains(taint.effect()))
            .toList(),
        counters(id.driver(), id.pool(), at(json, "consumesCounters"), "counterSet"));
  }

  private static Capacity capacity(@Nullable Object json) {
    Object policy = at(json, "requestPolicy");
    Object range = at(policy, "validRange");
    BigDecimal value = amount(at(json, "value"));
    return new Capacity(
        value,
        requireNonNullElse(optional(at(policy, "default")), value),
        items(at(policy, "validValues")).stream().map(DeviceFacts::amount).sorted().toList(),
        range == null
            ? null
            : new Capacity.Range(
                amount(at(range, "min")), optional(at(range, "max")), optional(at(range, "step"))));
  }

  private static Map<Device.Counter, BigDecimal> counters(
      String driver, String pool, @Nullable Object sets, String nameField) {
    Map<Device.Counter, BigDecimal> counters = new HashMap<>();
    for (Object set : items(sets)) {
      values(at(set, "counters"), counter -> amount(at(counter, "value")))
          .forEach(
              (name, amount) ->
                  counters.put(
                      new Device.Counter(
                          new Device.CounterSet(driver, pool, string(set, nameField)), name),
                      amount));
    }
    return Map.copyOf(counters);
  }

  private static List<String> selectors(@Nullable Object json) {
    return items(at(json, "selectors")).stream()
        .map(each -> string(each, "cel", "expression"))
        .toList();
  }

  private static <V> Map<String, V> values(@Nullable Object json, Function<Object, V> read) {
    Map<String, V> values = new HashMap<>();
    Trees.fields(json)
        .forEach((name, value) -> values.put(String.valueOf(name).intern(), read.apply(value)));
    return Map.copyOf(values);
  }

  private static BigDecimal amount(@Nullable Object quantity) {
    return requireNonNullElse(optional(quantity), BigDecimal.ZERO);
  }

  private static @Nullable BigDecimal optional(@Nullable Object quantity) {
    return Quantities.parse(String.valueOf(quantity)).orElse(null);
  }

  private static long number(@Nullable Object json, long absent) {
    return json instanceof Number number ? number.longValue() : absent;
  }

  private static ApiType type(String kind, String plural, boolean namespaced) {
    return new ApiType("resource.k8s.io", "v1", kind, plural, namespaced);
  }
}
