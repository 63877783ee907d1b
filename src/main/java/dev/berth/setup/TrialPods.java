package dev.berth.setup;

import dev.berth.api.GpuProbe;
import dev.berth.config.Settings;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.sharing.ShareRequest;
import dev.berth.kube.convert.Selectors;
import dev.berth.kube.json.Fields;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;

/** The pods that doctor tries. They pass the restricted profile, and end by themselves. */
record TrialPods(Settings settings, String image) {
  private static final int MAX_SECONDS = 900;

  JsonObject whole(String resource) {
    JsonObject pod = pod(JsonObject.of(resource, "1"), new JsonObject());
    pod.getJsonObject("spec")
        .put("runtimeClassName", Fields.nonEmpty(settings.reservation().runtimeClassName()));
    return pod;
  }

  JsonObject sharer() {
    return pod(
        new JsonObject(),
        JsonObject.of(ShareRequest.FRACTION, "0.05", ShareRequest.CONTAINER, GpuProbe.NAME));
  }

  /** The probe comes first, and the pod then keeps its GPU until it is deleted. */
  private JsonObject pod(JsonObject limits, JsonObject annotations) {
    JsonObject spec =
        new JsonObject()
            .put("restartPolicy", "Never")
            .put("terminationGracePeriodSeconds", 1)
            .put("automountServiceAccountToken", false)
            .put("tolerations", JsonArray.of(Selectors.toJson(Toleration.OF_GPU_TAINT)))
            .put("securityContext", settings.reservation().podSecurityContext())
            .put("initContainers", JsonArray.of(container(GpuProbe.NAME, GpuProbe.COMMAND, limits)))
            .put(
                "containers",
                JsonArray.of(
                    container("idle", List.of("sleep", Integer.toString(MAX_SECONDS)), limits)));
    return JsonObject.of(
        "metadata",
        JsonObject.of("generateName", "berth-doctor-", "annotations", annotations),
        "spec",
        spec);
  }

  /** A namespace with a ResourceQuota takes only pods that say what they need. */
  private JsonObject container(String name, List<String> command, JsonObject limits) {
    return JsonObject.of(
        "name",
        name,
        "image",
        image,
        "command",
        command,
        "securityContext",
        settings.reservation().containerSecurityContext(),
        "resources",
        JsonObject.of(
            "requests",
            JsonObject.of("cpu", "10m", "memory", "16Mi"),
            "limits",
            limits.copy().put("cpu", "500m").put("memory", "128Mi")));
  }
}
