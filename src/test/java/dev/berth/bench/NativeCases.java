package dev.berth.bench;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.convert.Selectors;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Pods that Berth places itself. */
final class NativeCases {
  /** After that many, the floor has filled some of its nodes. */
  static final int MAX_ROUNDS = 8;

  private final Plane plane;
  private final String namespace;
  private final String pods;

  NativeCases(Plane plane) {
    this.plane = plane;
    namespace = plane.newNamespace();
    pods = ApiPaths.collection("v1", namespace, "pods");
  }

  /**
   * 1,000 pods, from the first create to the last release. Six in ten ask for 1 or 2 GPUs, and the
   * rest for a quarter.
   */
  Map<String, Double> mixed() {
    Finish finish = Finish.ungated(1000);
    try (Shares shares = new Shares(plane);
        Plane.Watch watch = plane.watch(pods, finish)) {
      return Map.of(
          "last",
          finish.time(
              plane,
              () ->
                  Plane.all(
                      WorkloadCases.numbers(1000),
                      number -> {
                        boolean whole = number % 10 >= 4;
                        String node = "n" + (whole ? number : number / 10 * 10);
                        String group = whole ? null : namespace + "-" + number / 10;
                        return Plane.send(plane.user, create(number, whole ? 1 + number % 2 : 0))
                            .call(
                                pod ->
                                    plane.isFloor() && !whole
                                        ? shares.give(pod, node, group)
                                        : Uni.createFrom().voidItem())
                            .call(() -> releaseAsFloor(number, node, group));
                      })));
    }
  }

  /**
   * The time that the create of a GPU pod takes. Each is made once the last is bound, so that it
   * does not queue for a core behind that one's placement.
   */
  Map<String, Double> creation() {
    List<Long> nanos = new ArrayList<>();
    try (OneByOne each = new OneByOne(plane, namespace)) {
      for (int number : WorkloadCases.numbers(300)) {
        Finish bound = each.expect(Finish.bound("p" + number));
        Call create = create(number, 1);
        // One that the mixed case leaves empty.
        String node = "n" + (number / 3 * 10 + 1 + number % 3);
        plane.await(
            () -> {
              long start = System.nanoTime();
              return Plane.send(plane.user, create)
                  .invoke(() -> nanos.add(System.nanoTime() - start))
                  .call(() -> releaseAsFloor(number, node, null));
            });
        bound.await();
      }
    }
    return Map.of("p50", Finish.percentile(nanos, 50), "p99", Finish.percentile(nanos, 99));
  }

  /** The floor has no webhook, so its pods bring what that would add. No GPUs means a share. */
  private Call create(int number, int gpus) {
    JsonObject container =
        JsonObject.of(
            "name",
            "main",
            "image",
            "x",
            "resources",
            JsonObject.of(
                "limits",
                gpus == 0
                    ? JsonObject.of("cpu", "1")
                    : JsonObject.of("cpu", "1", Resources.GPU, gpus)));
    JsonObject pod =
        JsonObject.of(
            "metadata",
                JsonObject.of(
                    "name",
                    "p" + number,
                    "annotations",
                    gpus == 0 ? JsonObject.of("gpu-fraction", "0.25") : null),
            "spec",
                JsonObject.of(
                    "containers",
                    JsonArray.of(container),
                    "schedulingGates",
                    plane.isFloor() ? JsonArray.of(JsonObject.of("name", Names.GATE)) : null));
    return Call.create(pods, plane.isFloor() && gpus == 0 ? Shares.prepared(pod) : pod);
  }

  private Uni<?> releaseAsFloor(int number, String node, String group) {
    if (!plane.isFloor()) {
      return Uni.createFrom().voidItem();
    }
    return plane.bare.send(Call.mergePatch(pods + "/p" + number, release(node, group)));
  }

  /** The least write that pins a pod and lets it go. */
  static JsonObject release(String node, String group) {
    JsonObject pin =
        JsonObject.of(
            "requiredDuringSchedulingIgnoredDuringExecution",
            JsonObject.of("nodeSelectorTerms", Selectors.toJson(NodeTerm.pinned(List.of(), node))));
    return JsonObject.of(
        "metadata",
        JsonObject.of(
            "annotations",
            JsonObject.of(Names.NODE, node),
            "labels",
            JsonObject.of(KaiNames.GROUP, group)),
        "spec",
        JsonObject.of("schedulingGates", null, "affinity", JsonObject.of("nodeAffinity", pin)));
  }
}
