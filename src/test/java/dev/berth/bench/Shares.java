package dev.berth.bench;

import dev.berth.api.KaiNames;
import dev.berth.core.model.Resources;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Unis;
import dev.berth.kube.json.Trees;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Promise;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What sharing a GPU takes. It reports each reservation pod's GPU at once, and for the floor it
 * makes those pods and the maps.
 */
final class Shares implements AutoCloseable {
  private static final String PODS = ApiPaths.collection("v1", Plane.RESERVATIONS, "pods");

  private final Plane plane;
  private final Plane.Watch watch;
  private final Set<String> reported = new HashSet<>();
  private final Map<String, Promise<Void>> reserved = new HashMap<>();

  Shares(Plane plane) {
    this.plane = plane;
    watch = plane.watch(PODS, this::seen);
  }

  int reservations() {
    return reported.size();
  }

  /** Marks a pod as a webhook does. */
  static JsonObject prepared(JsonObject pod) {
    String stem = Trees.string(pod, "metadata", "name") + "-shared-gpu";
    pod.getJsonObject("metadata").getJsonObject("annotations").put(KaiNames.SHARED_MAP, stem);
    pod.getJsonObject("spec")
        .put(
            "volumes",
            JsonArray.of(
                JsonObject.of("name", "gpu", "configMap", JsonObject.of("name", stem + "-0"))))
        .getJsonArray("containers")
        .getJsonObject(0)
        .put(
            "envFrom",
            JsonArray.of(JsonObject.of("configMapRef", JsonObject.of("name", stem + "-0-evar"))))
        .put(
            "env",
            Stream.of(KaiNames.VISIBLE_DEVICES, KaiNames.NUM_OF_GPUS, KaiNames.PORTION)
                .map(
                    key ->
                        JsonObject.of(
                            "name",
                            key,
                            "valueFrom",
                            JsonObject.of(
                                "configMapKeyRef", JsonObject.of("name", stem + "-0", "key", key))))
                .toList());
    return pod;
  }

  /** Reserves the group if nobody has, and then writes the pod's two maps. */
  Uni<Void> give(JsonObject pod, String node, String group) {
    JsonObject metadata = pod.getJsonObject("metadata");
    JsonArray owners = JsonArray.of(owner(pod));
    String main = metadata.getString("name") + "-shared-gpu-0";
    Map<String, JsonObject> maps =
        Map.of(
            main + "-evar",
            new JsonObject(),
            main,
            JsonObject.of(
                KaiNames.VISIBLE_DEVICES,
                "GPU-" + group,
                KaiNames.PORTION,
                "0.25",
                KaiNames.NUM_OF_GPUS,
                "0.25"));
    return reserve(node, group)
        .chain(
            () ->
                Plane.all(
                    List.copyOf(maps.keySet()),
                    name ->
                        plane.bare.send(
                            Call.create(
                                ApiPaths.collection(
                                    "v1", metadata.getString("namespace"), "configmaps"),
                                JsonObject.of(
                                    "metadata",
                                    JsonObject.of("name", name, "ownerReferences", owners),
                                    "data",
                                    maps.get(name))))));
  }

  static JsonObject owner(JsonObject pod) {
    return JsonObject.of(
        "apiVersion",
        "v1",
        "kind",
        "Pod",
        "name",
        Trees.string(pod, "metadata", "name"),
        "uid",
        Trees.string(pod, "metadata", "uid"));
  }

  private Uni<Void> reserve(String node, String group) {
    if (reserved.putIfAbsent(group, Promise.promise()) != null) {
      return Unis.of(reserved.get(group).future());
    }
    JsonObject container =
        JsonObject.of(
            "name",
            "main",
            "image",
            "x",
            "resources",
            JsonObject.of("limits", JsonObject.of(Resources.GPU, "1")));
    return Plane.send(
            plane.bare,
            Call.create(
                PODS,
                JsonObject.of(
                    "metadata",
                        JsonObject.of(
                            "name", group, "labels", JsonObject.of(KaiNames.GROUP, group)),
                    "spec",
                        JsonObject.of("nodeName", node, "containers", JsonArray.of(container)))))
        .chain(() -> Unis.of(reserved.get(group).future()));
  }

  private void seen(JsonObject pod) {
    String group = Trees.string(pod, "metadata", "labels", KaiNames.GROUP);
    if (Trees.at(pod, "metadata", "annotations", KaiNames.GPU_ID) != null) {
      reserved.getOrDefault(group, Promise.promise()).tryComplete();
    } else if (reported.add(group)) {
      Plane.send(
              plane.agent,
              Call.mergePatch(
                  PODS + "/" + Trees.string(pod, "metadata", "name"),
                  JsonObject.of(
                      "metadata",
                      JsonObject.of(
                          "annotations", JsonObject.of(KaiNames.GPU_ID, "GPU-" + group)))))
          .subscribe()
          .with(patched -> {});
    }
  }

  @Override
  public void close() {
    watch.close();
  }
}
