package dev.berth.reservation;

import dev.berth.api.GpuProbe;
import dev.berth.api.KaiNames;
import dev.berth.config.ReservationSettings;
import dev.berth.core.model.Key;
import dev.berth.kube.json.Fields;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The pod that holds one shared GPU. */
record ReservationManifest(ReservationSettings settings) {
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
            "annotations", JsonObject.of("karpenter.sh/do-not-disrupt", "true"),
            "ownerReferences", owners);
    JsonObject spec =
        new JsonObject()
            .put("nodeName", node)
            .put("tolerations", JsonArray.of(everyTaint()))
            .put("serviceAccountName", settings.serviceAccount())
            .put("runtimeClassName", Fields.nonEmpty(settings.runtimeClassName()))
            .put("priorityClassName", Fields.nonEmpty(settings.priorityClassName()))
            .put("securityContext", securityContext())
            .put("containers", JsonArray.of(main()));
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

  /** Berth's image names a user, and OpenShift allows no fixed one. Another image may name none. */
  private Map<String, Object> securityContext() {
    Map<String, Object> context = new HashMap<>(settings.podSecurityContext());
    if (!settings.probesGpu() && Boolean.TRUE.equals(context.get("runAsNonRoot"))) {
      context.putIfAbsent("runAsUser", 65532);
    }
    return context;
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
        "resources", JsonObject.of("requests", settings.requests(), "limits", settings.limits()),
        "securityContext", settings.containerSecurityContext());
  }

  private static JsonObject fromField(String name, String path) {
    return JsonObject.of(
        "name", name, "valueFrom", JsonObject.of("fieldRef", JsonObject.of("fieldPath", path)));
  }
}
