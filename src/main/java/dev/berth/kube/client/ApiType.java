package dev.berth.kube.client;

import dev.berth.api.KaiNames;
import dev.berth.api.KubeVirtNames;
import dev.berth.api.KueueNames;
import dev.berth.api.Names;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import io.vertx.core.json.JsonObject;

/** Where a kind of object is in the API. */
public record ApiType(
    String group, String version, String kind, String plural, boolean namespaced) {
  public static final ApiType CRD =
      new ApiType(
          "apiextensions.k8s.io",
          "v1",
          "CustomResourceDefinition",
          "customresourcedefinitions",
          false);
  public static final ApiType NAMESPACE = new ApiType("", "v1", "Namespace", "namespaces", false);
  public static final ApiType VOLUME =
      new ApiType("", "v1", "PersistentVolume", "persistentvolumes", false);
  public static final ApiType VOLUME_CLAIM =
      new ApiType("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", true);
  public static final ApiType STORAGE_CLASS =
      new ApiType("storage.k8s.io", "v1", "StorageClass", "storageclasses", false);
  public static final ApiType KUBEVIRT = kubeVirt("KubeVirt", "kubevirts");

  public static ApiType of(ObjectKind kind) {
    return switch (kind) {
      case POD -> new ApiType("", "v1", "Pod", "pods", true);
      case NODE -> new ApiType("", "v1", "Node", "nodes", false);
      case CLAIM -> new ApiType(Names.GROUP, Names.VERSION, "GPUClaim", "gpuclaims", true);
      case CLASS -> new ApiType(Names.GROUP, Names.VERSION, "GPUClass", "gpuclasses", false);
      case PREEMPTION ->
          new ApiType(Names.GROUP, Names.VERSION, "GPUPreemption", "gpupreemptions", false);
      case BUDGET -> new ApiType(Names.GROUP, Names.VERSION, "GPUBudget", "gpubudgets", false);
      case VMI -> kubeVirt(KubeVirtNames.VMI_KIND, "virtualmachineinstances");
      case WORKLOAD -> new ApiType(KueueNames.GROUP, "v1beta2", "Workload", "workloads", true);
      case GANG -> new ApiType(Names.GROUP, Names.VERSION, "GPUGang", "gpugangs", true);
      case POD_GROUP -> new ApiType(KaiNames.API_GROUP, "v2alpha2", "PodGroup", "podgroups", true);
      case BIND_REQUEST ->
          new ApiType(KaiNames.API_GROUP, "v1alpha2", "BindRequest", "bindrequests", true);
      case VM -> kubeVirt(KubeVirtNames.VM_KIND, "virtualmachines");
    };
  }

  public ApiType in(String otherVersion) {
    return new ApiType(group, otherVersion, kind, plural, namespaced);
  }

  public String apiVersion() {
    return group.isEmpty() ? version : group + "/" + version;
  }

  public String crdName() {
    return plural + "." + group;
  }

  public String collection(String namespace) {
    return ApiPaths.collection(apiVersion(), namespace, plural);
  }

  public String path(Key key) {
    return ApiPaths.object(apiVersion(), plural, key);
  }

  /** The owner reference, or the subject of an Event, that stands for an object of this kind. */
  public JsonObject reference(Ref ref) {
    return JsonObject.of(
        "apiVersion", apiVersion(), "kind", kind, "name", ref.name(), "uid", ref.uid());
  }

  private static ApiType kubeVirt(String kind, String plural) {
    return new ApiType(KubeVirtNames.GROUP, KubeVirtNames.VERSION, kind, plural, true);
  }
}
