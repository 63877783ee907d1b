package dev.berth.kube.devices;

import static dev.berth.kube.devices.DeviceJson.amount;
import static dev.berth.kube.devices.DeviceJson.number;
import static dev.berth.kube.devices.DeviceJson.optional;
import static dev.berth.kube.devices.DeviceJson.selectors;
import static dev.berth.kube.devices.DeviceJson.values;
import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.Taint;
import dev.berth.core.model.device.Capacity;
import dev.berth.core.model.device.ClaimTemplateFact;
import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.DeviceClassFact;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.device.ResourceClaimFact.Allocated;
import dev.berth.core.model.device.SliceFact;
import dev.berth.core.model.device.TaintRuleFact;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the objects of Dynamic Resource Allocation into facts. */
public final class DeviceFacts {
  public static final ApiType CLASS = type("DeviceClass", "deviceclasses", false);
  public static final ApiType SLICE = type("ResourceSlice", "resourceslices", false);
  public static final ApiType CLAIM = type("ResourceClaim", "resourceclaims", true);

  public static final ApiType TEMPLATE =
      type("ResourceClaimTemplate", "resourceclaimtemplates", true);
  public static final ApiType TAINT_RULE = type("DeviceTaintRule", "devicetaintrules", false);

  private DeviceFacts() {}

  public static ClaimTemplateFact template(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    return new ClaimTemplateFact(
        Fields.text(meta.getUid()),
        new Key(Fields.text(meta.getNamespace()), meta.getName()),
        DeviceAsks.read(at(object.getAdditionalProperties(), "spec", "spec", "devices")));
  }

  /**
   * One with no selector selects nothing. One that selects by class or by CEL, as only Kubernetes
   * 1.34 allows, is taken to select all that its other fields do.
   */
  public static TaintRuleFact taintRule(GenericKubernetesResource object) {
    Object spec = object.getAdditionalProperties().get("spec");
    Object selector = at(spec, "deviceSelector");
    return new TaintRuleFact(
        Fields.text(object.getMetadata().getUid()),
        new Device.Id(
            string(selector, "driver"), string(selector, "pool"), string(selector, "device")),
        selector == null ? List.of() : taints(Stream.ofNullable(at(spec, "taint"))));
  }

  public static DeviceClassFact deviceClass(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    return new DeviceClassFact(
        Fields.text(meta.getUid()),
        meta.getName(),
        Fields.time(meta.getCreationTimestamp()),
        selectors(object.getAdditionalProperties().get("spec")),
        Fields.nonEmpty(string(object.getAdditionalProperties(), "spec", "extendedResourceName")),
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
    List<?> consumers = items(at(object.getAdditionalProperties(), "status", "reservedFor"));
    Object allocation = at(object.getAdditionalProperties(), "status", "allocation");
    return new ResourceClaimFact(
        Fields.text(meta.getUid()),
        new Key(Fields.text(meta.getNamespace()), meta.getName()),
        DeviceAsks.read(at(object.getAdditionalProperties(), "spec", "devices")),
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
                                : values(at(result, "consumedCapacity"), DeviceJson::amount)))
                .toList(),
        consumers.stream().filter(DeviceFacts::isPod).map(each -> string(each, "uid")).toList(),
        Fields.list(meta.getFinalizers()).contains("resource.kubernetes.io/delete-protection")
            && consumers.stream().allMatch(DeviceFacts::isPod),
        Fields.map(meta.getAnnotations())
            .containsKey("resource.kubernetes.io/extended-resource-claim"),
        meta.getDeletionTimestamp() != null);
  }

  private static boolean isPod(Object consumer) {
    return string(consumer, "apiGroup").isEmpty() && string(consumer, "resource").equals("pods");
  }

  private static List<Taint> taints(Stream<?> json) {
    return json.map(
            each -> new Taint(string(each, "key"), string(each, "value"), string(each, "effect")))
        .filter(taint -> List.of("NoSchedule", "NoExecute").contains(taint.effect()))
        .toList();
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
        taints(items(at(json, "taints")).stream()),
        counters(id.driver(), id.pool(), at(json, "consumesCounters"), "counterSet"));
  }

  private static Capacity capacity(@Nullable Object json) {
    Object policy = at(json, "requestPolicy");
    Object range = at(policy, "validRange");
    BigDecimal value = amount(at(json, "value"));
    return new Capacity(
        value,
        requireNonNullElse(optional(at(policy, "default")), value),
        items(at(policy, "validValues")).stream().map(DeviceJson::amount).sorted().toList(),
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

  private static ApiType type(String kind, String plural, boolean namespaced) {
    return new ApiType("resource.k8s.io", "v1", kind, plural, namespaced);
  }
}
