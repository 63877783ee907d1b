package dev.berth.kube.kinds;

import dev.berth.core.model.Fact;
import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.kube.convert.ClusterFacts;
import dev.berth.kube.convert.ClusterPolicies;
import dev.berth.kube.convert.GangJson;
import dev.berth.kube.convert.HistogramJson;
import dev.berth.kube.convert.KaiFacts;
import dev.berth.kube.convert.KubeVirtFacts;
import dev.berth.kube.convert.KueueFacts;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.ResourceQuotaFacts;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.kube.reports.QuotaJson;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.LimitRange;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import io.fabric8.kubernetes.api.model.node.v1.RuntimeClass;
import io.fabric8.kubernetes.api.model.storage.CSIDriver;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.fabric8.kubernetes.api.model.storage.CSIStorageCapacity;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachment;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A kind of object that Berth decides on. The watches and the commands both go by {@link #ALL}.
 *
 * @param olderVersions the versions to fall back on, if that of its type is not served
 */
public record Kind<T extends HasMetadata>(
    ApiType type,
    Class<T> model,
    Function<T, Fact> toFact,
    Presence presence,
    List<String> olderVersions) {
  /** Whether a cluster has the kind. */
  public enum Presence {
    BUILT_IN,
    /** While its CRD exists and its objects cannot be listed, nothing may be decided. */
    ESSENTIAL_CRD,
    /** A kind without which Berth goes on, such as another project's. */
    OPTIONAL_CRD,
    /** A kind of Dynamic Resource Allocation, which matters only if a GPU driver is listed. */
    DRA
  }

  public static final Kind<Pod> POD =
      builtIn(ApiType.of(ObjectKind.POD), Pod.class, PodFacts::seen);
  public static final Kind<Node> NODE =
      builtIn(ApiType.of(ObjectKind.NODE), Node.class, ClusterFacts::node);

  public static final List<Kind<?>> ALL =
      Stream.<Kind<?>>concat(
              Stream.of(
                  NODE,
                  POD,
                  builtIn(ApiType.NAMESPACE, Namespace.class, ClusterFacts::namespace),
                  builtIn(ApiType.VOLUME, PersistentVolume.class, StorageFacts::volume),
                  builtIn(
                      ApiType.VOLUME_CLAIM, PersistentVolumeClaim.class, StorageFacts::volumeClaim),
                  builtIn(ApiType.STORAGE_CLASS, StorageClass.class, StorageFacts::storageClass),
                  builtIn(StorageFacts.CSI_NODE, CSINode.class, StorageFacts::csiNode),
                  builtIn(StorageFacts.CSI_DRIVER, CSIDriver.class, StorageFacts::csiDriver),
                  builtIn(StorageFacts.CAPACITY, CSIStorageCapacity.class, StorageFacts::capacity),
                  builtIn(
                      StorageFacts.ATTACHMENT, VolumeAttachment.class, StorageFacts::attachment),
                  builtIn(ResourceQuotaFacts.TYPE, ResourceQuota.class, ResourceQuotaFacts::read),
                  untyped(HistogramJson.TYPE, Presence.BUILT_IN, HistogramJson::read),
                  untyped(
                      ApiType.of(ObjectKind.CLASS), Presence.ESSENTIAL_CRD, BerthFacts::gpuClass),
                  untyped(
                      ApiType.of(ObjectKind.BUDGET), Presence.ESSENTIAL_CRD, BerthFacts::budget),
                  untyped(ApiType.of(ObjectKind.CLAIM), Presence.ESSENTIAL_CRD, BerthFacts::claim),
                  untyped(ApiType.of(ObjectKind.GANG), Presence.ESSENTIAL_CRD, GangJson::read),
                  untyped(
                      ApiType.of(ObjectKind.PREEMPTION),
                      Presence.ESSENTIAL_CRD,
                      PreemptionJson::read),
                  untyped(QuotaJson.TYPE, Presence.OPTIONAL_CRD, QuotaJson::read),
                  untyped(ApiType.of(ObjectKind.VMI), Presence.OPTIONAL_CRD, KubeVirtFacts::vmi),
                  untyped(ApiType.of(ObjectKind.VM), Presence.OPTIONAL_CRD, KubeVirtFacts::vm),
                  untyped(ApiType.KUBEVIRT, Presence.OPTIONAL_CRD, KubeVirtFacts::kubeVirt),
                  untyped(
                      ApiType.of(ObjectKind.WORKLOAD),
                      Presence.OPTIONAL_CRD,
                      KueueFacts::workload,
                      "v1beta1"),
                  untyped(
                      ApiType.of(ObjectKind.POD_GROUP), Presence.OPTIONAL_CRD, KaiFacts::podGroup),
                  untyped(
                      ApiType.of(ObjectKind.BIND_REQUEST),
                      Presence.ESSENTIAL_CRD,
                      KaiFacts::bindRequest),
                  untyped(DeviceFacts.CLASS, Presence.DRA, DeviceFacts::deviceClass),
                  untyped(DeviceFacts.SLICE, Presence.DRA, DeviceFacts::slice),
                  untyped(DeviceFacts.CLAIM, Presence.DRA, DeviceFacts::claim),
                  untyped(DeviceFacts.TEMPLATE, Presence.DRA, DeviceFacts::template),
                  untyped(
                      DeviceFacts.TAINT_RULE,
                      Presence.DRA,
                      DeviceFacts::taintRule,
                      "v1beta2",
                      "v1alpha3"),
                  untyped(ClusterPolicies.TYPE, Presence.OPTIONAL_CRD, ClusterPolicies::read),
                  builtIn(PodTemplates.LIMIT_RANGE, LimitRange.class, PodTemplates::limitRange),
                  builtIn(
                      PodTemplates.RUNTIME_CLASS, RuntimeClass.class, PodTemplates::runtimeClass)),
              Stream.concat(
                  OwnerFacts.BUILT_IN.stream().map(type -> owner(type, Presence.BUILT_IN)),
                  OwnerFacts.CUSTOM.stream().map(type -> owner(type, Presence.OPTIONAL_CRD, "v1"))))
          .toList();

  /** Its type in each version that Berth reads, newest first. */
  public Stream<ApiType> versions() {
    return Stream.concat(Stream.of(type), olderVersions.stream().map(type::in));
  }

  public boolean is(ObjectKind kind) {
    return type.equals(ApiType.of(kind));
  }

  private static <T extends HasMetadata> Kind<T> builtIn(
      ApiType type, Class<T> model, Function<T, Fact> toFact) {
    return new Kind<>(type, model, toFact, Presence.BUILT_IN, List.of());
  }

  private static Kind<?> owner(ApiType type, Presence presence, String... olderVersions) {
    return untyped(type, presence, object -> OwnerFacts.of(object, type), olderVersions);
  }

  private static Kind<?> untyped(
      ApiType type,
      Presence presence,
      Function<GenericKubernetesResource, Fact> toFact,
      String... olderVersions) {
    return new Kind<>(
        type, GenericKubernetesResource.class, toFact, presence, List.of(olderVersions));
  }
}
