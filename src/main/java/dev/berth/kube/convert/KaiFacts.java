package dev.berth.kube.convert;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.gang.WorkloadFact;
import dev.berth.core.model.pod.BindFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Turns KAI's objects into facts. */
public final class KaiFacts {
  public static final String ALLOCATIONS = "resourceClaimAllocations";
  public static final String EXTENDED_ALLOCATION = "extendedResourceClaimAllocation";

  private KaiFacts() {}

  public static BindFact bindRequest(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    Ref ref = Fields.ref(ObjectKind.BIND_REQUEST, meta);
    Object spec = object.getAdditionalProperties().get("spec");
    Object status = object.getAdditionalProperties().get("status");
    List<?> detailed = items(at(spec, "selectedFractionalGpuGroups"));
    Stream<String> groups =
        detailed.isEmpty()
            ? items(at(spec, "selectedGPUGroups")).stream().map(String::valueOf)
            : detailed.stream().map(group -> string(group, "id"));
    List<?> zones = items(at(spec, "predictedNUMAZones"));
    JsonObject devices =
        JsonObject.of(
            ALLOCATIONS,
            items(at(spec, ALLOCATIONS)),
            EXTENDED_ALLOCATION,
            at(spec, EXTENDED_ALLOCATION));
    boolean hasDevices =
        !items(at(spec, ALLOCATIONS)).isEmpty() || at(spec, EXTENDED_ALLOCATION) != null;
    return new BindFact(
        ref,
        new Key(
            ref.namespace(),
            requireNonNullElse(Fields.nonEmpty(string(spec, "podName")), ref.name())),
        Fields.list(meta.getOwnerReferences()).stream()
            .filter(owner -> "Pod".equals(owner.getKind()))
            .map(OwnerReference::getUid)
            .findFirst()
            .orElse(null),
        string(spec, "selectedNode").intern(),
        string(spec, "receivedResourceType").intern(),
        groups.filter(id -> !id.isEmpty()).distinct().toList(),
        at(spec, "receivedGPU") == null ? null : string(spec, "receivedGPU", "portion"),
        zones.isEmpty()
            ? null
            : new JsonArray(
                    zones.stream()
                        .map(
                            zone ->
                                JsonObject.of(
                                    "zone", at(zone, "zone"), "amount", at(zone, "amount")))
                        .toList())
                .encode(),
        hasDevices ? devices.encode() : null,
        Trees.integer(at(spec, "backoffLimit")).orElse(0),
        meta.getDeletionTimestamp() != null,
        new BindFact.Progress(
            string(status, "phase"), Trees.integer(at(status, "failedAttempts")).orElse(0)));
  }

  public static WorkloadFact podGroup(GenericKubernetesResource object) {
    Ref ref = Fields.ref(ObjectKind.POD_GROUP, object.getMetadata());
    int members =
        Trees.integer(Trees.at(object.getAdditionalProperties(), "spec", "minMember")).orElse(1);
    return new WorkloadFact(
        ref,
        Fields.time(object.getMetadata().getCreationTimestamp()),
        PodFact.podGroupKey(ref.key()),
        List.of(new WorkloadFact.PodSet("", members, members, null, null, null, null, null)),
        Set.of());
  }
}
