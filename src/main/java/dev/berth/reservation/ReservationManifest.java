package dev.berth.reservation;

import dev.berth.api.GpuProbe;
import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.config.ReservationSettings;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.Autoscaler;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.kube.convert.Selectors;
import dev.berth.kube.devices.DeviceAsks;
import dev.berth.kube.json.Fields;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The pod that holds one shared GPU.
 *
 * @param claimsDevice whether it gets its GPU through a ResourceClaim
 */
record ReservationManifest(ReservationSettings settings, boolean claimsDevice) {
  private static final String CLAIM = "gpu";

  /** The ResourceClaim of the pod with this uid. */
  static JsonObject claim(Key key, String pod, ClassSpec.Dra dra) {
    return DeviceAsks.claim(key, key.name(), pod, DeviceAsk.of(CLAIM, dra, 1));
  }

  /** Its sharers may tolerate different taints, and it must outlast them all. */
  static JsonObject everyTaint() {
    return JsonObject.of("operator", "Exists");
  }

  JsonObject of(Key key, String node, String group, List<JsonObject> owners) {
    JsonObject metadata =
        JsonObject.of(
            "name", key.name(),
            "namespace", key.namespace(),
            "labels", JsonObject.of("app", settings.appLabel(), KaiNames.GROUP, group),
            "annotations",
                JsonObject.of(
                    Autoscaler.KARPENTER.keepAnnotation(),
                    "true",
                    "cluster-autoscaler.kubernetes.io/safe-to-evict",
                    "false"),
            "ownerReferences", owners);
    JsonObject spec =
        new JsonObject()
            .put("tolerations", JsonArray.of(everyTaint()))
            .put("serviceAccountName", settings.serviceAccount())
            .put("runtimeClassName", Fields.nonEmpty(settings.runtimeClassName()))
            .put("priorityClassName", Fields.nonEmpty(settings.priorityClassName()))
            .put("securityContext", settings.securityContext())
            .put("containers", JsonArray.of(main()));
    if (claimsDevice) {
      // A pod that is made with a nodeName passes the scheduler by, and gets no allocation.
      metadata.getJsonObject("annotations").put(Names.NODE, node);
      spec.put("affinity", Selectors.pinning(List.of(), node))
          .put(
              "resourceClaims",
              JsonArray.of(JsonObject.of("name", CLAIM, "resourceClaimName", key.name())));
    } else {
      spec.put("nodeName", node);
    }
    if (settings.probesGpu()) {
      // The kubelet passes an init container's devices on to the container after it.
      spec.put(
              "initContainers",
              JsonArray.of(container(GpuProbe.NAME).put("command", GpuProbe.COMMAND)))
          .put("automountServiceAccountToken", false)
          .put("enableServiceLinks", false)
          .put("terminationGracePeriodSeconds", 1);
    }
    return JsonObject.of("apiVersion", "v1", "kind", "Pod", "metadata", metadata, "spec", spec);
  }

  private JsonObject main() {
    JsonObject main =
        container("resource-reservation")
            .put(
                "env",
                JsonArray.of(
                    fromField("POD_NAME", "metadata.name"),
                    fromField("POD_NAMESPACE", "metadata.namespace")));
    return settings.fakeGpuNodes()
        ? main.put("image", "ubuntu").put("args", JsonArray.of("sleep", "infinity"))
        : main.put("command", settings.command());
  }

  private JsonObject container(String name) {
    return JsonObject.of(
        "name", name,
        "image", settings.image(),
        "imagePullPolicy", "IfNotPresent",
        "resources", resources(),
        "securityContext", settings.containerSecurityContext());
  }

  private JsonObject resources() {
    JsonObject requests = new JsonObject(new TreeMap<>(settings.requests()));
    JsonObject limits = new JsonObject(new TreeMap<>(settings.limits()));
    JsonObject resources = JsonObject.of("requests", requests, "limits", limits);
    if (claimsDevice) {
      Stream.of(requests, limits).forEach(amounts -> amounts.remove(Resources.GPU));
      resources.put("claims", JsonArray.of(JsonObject.of("name", CLAIM)));
    }
    return resources;
  }

  private static JsonObject fromField(String name, String path) {
    return JsonObject.of(
        "name", name, "valueFrom", JsonObject.of("fieldRef", JsonObject.of("fieldPath", path)));
  }
}
