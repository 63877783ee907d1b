package dev.berth.bench;

import static dev.berth.testing.TestWorkload.HOST;

import dev.berth.api.GangNames;
import dev.berth.api.KueueNames;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Trees;
import dev.berth.testing.TestWorkload;
import dev.berth.testing.Yaml;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Pods of Kueue's Workloads, with one node for each rank. */
final class WorkloadCases {

  private static final String RANK = GangNames.JOB_INDEX;

  private final Plane plane;
  private final String namespace;
  private final String pods;

  WorkloadCases(Plane plane) {
    this.plane = plane;
    namespace = plane.newNamespace();
    pods = ApiPaths.collection("v1", namespace, "pods");
  }

  /**
   * 100 admitted Workloads of 8 pods, one started every 100 ms. Each pod is timed from its create.
   */
  Map<String, Double> paced() {
    List<Integer> workloads = numbers(100);
    plane.await(
        () ->
            Plane.all(
                workloads,
                number ->
                    create("w" + number, 8).chain(admission -> Plane.send(plane.user, admission))));
    plane.awaitQuiet();
    Finish finish = Finish.ungated(800);
    try (Plane.Watch watch = plane.watch(pods, finish)) {
      finish.time(
          plane,
          () ->
              Plane.all(
                  workloads,
                  number ->
                      plane
                          .after(100L * number)
                          .chain(
                              () ->
                                  Plane.all(
                                      numbers(8),
                                      rank -> {
                                        finish.begin("w" + number + "-" + rank);
                                        return createPod("w" + number, rank)
                                            .call(() -> ungateAsFloor("w" + number, rank));
                                      }))));
    }
    check(finish);
    return Map.of("p50", finish.percentile(50), "p99", finish.percentile(99));
  }

  /** The pods wait, and are timed from the admission. */
  Map<String, Double> gang(int size) {
    Call admission = plane.await(() -> create("w", size));
    plane.await(() -> Plane.all(numbers(size), rank -> createPod("w", rank)));
    // Longer than a controller may hold pod events back.
    plane.await(() -> plane.after(1200));
    Finish finish = Finish.ungated(size);
    try (Plane.Watch watch = plane.watch(pods, finish)) {
      double last =
          finish.time(
              plane,
              () ->
                  Plane.send(plane.user, admission)
                      .chain(() -> Plane.all(numbers(size), rank -> ungateAsFloor("w", rank))));
      check(finish);
      return Map.of("last", last);
    }
  }

  static List<Integer> numbers(int count) {
    return IntStream.range(0, count).boxed().toList();
  }

  /** Gives the call that admits it. */
  private Uni<Call> create(String name, int size) {
    ApiType type = ApiType.of(ObjectKind.WORKLOAD);
    String slices =
        "{levels: [%s], slices: [{domainCount: %d, valuesPerLevel: [{individual: {prefix: 'n', roots: %s}}], podCounts: {universal: 1}}]}"
            .formatted(
                HOST, size, new JsonArray(numbers(size).stream().map(String::valueOf).toList()));
    JsonObject workload =
        Yaml.json(
            TestWorkload.workload(name)
                .condition("QuotaReserved")
                .sliced("main", size, slices)
                .indexedBy(RANK)
                .build());
    // Kueue's ungater needs the count, which the CRD leaves optional.
    workload
        .getJsonObject("status")
        .getJsonObject("admission")
        .getJsonArray("podSetAssignments")
        .getJsonObject(0)
        .put("count", size);
    JsonObject status = JsonObject.of("status", workload.remove("status"));
    return Plane.send(plane.user, Call.create(type.collection(namespace), workload))
        .replaceWith(Call.mergePatch(type.path(new Key(namespace, name)) + "/status", status));
  }

  /** It asks for no GPU, so that only Kueue's gate is in its way, and no scheduler binds it. */
  private Uni<JsonObject> createPod(String workload, int rank) {
    return Plane.send(
        plane.user,
        Call.create(
            pods,
            JsonObject.of(
                "metadata",
                    JsonObject.of(
                        "name",
                        workload + "-" + rank,
                        "labels",
                        JsonObject.of(KueueNames.POD_SET, "main", RANK, Integer.toString(rank)),
                        "annotations",
                        JsonObject.of(
                            KueueNames.WORKLOAD, workload, GangNames.UNCONSTRAINED, "true")),
                "spec",
                    JsonObject.of(
                        "schedulerName",
                        "nobody",
                        "schedulingGates",
                        JsonArray.of(JsonObject.of("name", KueueNames.GATE)),
                        "containers",
                        JsonArray.of(JsonObject.of("name", "main", "image", "x"))))));
  }

  private Uni<?> ungateAsFloor(String workload, int rank) {
    return !plane.isFloor()
        ? Uni.createFrom().voidItem()
        : plane.bare.send(
            Call.mergePatch(
                pods + "/" + workload + "-" + rank,
                JsonObject.of(
                    "spec",
                    JsonObject.of(
                        "schedulingGates",
                        null,
                        "nodeSelector",
                        JsonObject.of(HOST, "n" + rank)))));
  }

  private static void check(Finish finish) {
    finish.objects.forEach(
        (name, pod) ->
            Core.require(
                Trees.string(pod, "spec", "nodeSelector", HOST)
                    .equals("n" + Trees.string(pod, "metadata", "labels", RANK)),
                name + " is not on its rank's node"));
  }
}
