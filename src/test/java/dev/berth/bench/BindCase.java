package dev.berth.bench;

import dev.berth.api.KaiNames;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.kube.calls.Events;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.Pod;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * 500 BindRequests for a quarter of a GPU each, timed from the first create to the last success.
 */
final class BindCase {
  static final ApiType TYPE = ApiType.of(ObjectKind.BIND_REQUEST);
  private static final List<Integer> PODS = WorkloadCases.numbers(500);

  private final Plane plane;
  private final String namespace;
  private final String pods;
  private final Map<Integer, JsonObject> created = new HashMap<>();

  BindCase(Plane plane) {
    this.plane = plane;
    namespace = plane.newNamespace();
    pods = ApiPaths.collection("v1", namespace, "pods");
  }

  Map<String, Double> run() {
    Finish ungated = Finish.ungated(PODS.size());
    try (Plane.Watch watch = plane.watch(pods, ungated)) {
      ungated.time(
          plane,
          () ->
              Plane.all(
                  PODS,
                  number ->
                      Plane.send(plane.user, Call.create(pods, pod(number)))
                          .invoke(pod -> created.put(number, pod))));
    }
    plane.awaitQuiet();
    long before = plane.writes();
    Finish finish =
        new Finish(
            PODS.size(), request -> Trees.string(request, "status", "phase").equals("Succeeded"));
    try (Shares shares = new Shares(plane);
        Plane.Watch watch = plane.watch(TYPE.collection(namespace), finish)) {
      double last =
          finish.time(
              plane,
              () ->
                  Plane.all(
                      PODS,
                      number ->
                          Plane.send(plane.user, request(number))
                              .call(
                                  () ->
                                      plane.isFloor()
                                          ? bind(number, shares)
                                          : Uni.createFrom().voidItem())));
      plane.awaitQuiet();
      check(shares);
      // Less the requests themselves, and each reservation pod with its report.
      return Map.of(
          "last",
          last,
          "writes each",
          (double) (plane.writes() - before - PODS.size() - 2L * shares.reservations())
              / PODS.size());
    }
  }

  private static JsonObject pod(int number) {
    return Shares.prepared(
        JsonObject.of(
            "metadata",
                JsonObject.of(
                    "name", "p" + number, "annotations", JsonObject.of("gpu-fraction", "0.25")),
            "spec",
                JsonObject.of(
                    "schedulerName",
                    KaiNames.SCHEDULER,
                    "containers",
                    JsonArray.of(JsonObject.of("name", "main", "image", "x")))));
  }

  private Call request(int number) {
    return Call.create(
        TYPE.collection(namespace),
        JsonObject.of(
            "apiVersion",
            TYPE.apiVersion(),
            "kind",
            TYPE.kind(),
            "metadata",
            JsonObject.of(
                "name",
                "p" + number,
                "ownerReferences",
                JsonArray.of(Shares.owner(created.get(number)))),
            "spec",
            JsonObject.of(
                "podName",
                "p" + number,
                "selectedNode",
                node(number),
                "receivedResourceType",
                "Fraction",
                "receivedGPU",
                JsonObject.of("count", 1, "portion", "0.25"),
                "selectedGPUGroups",
                JsonArray.of(group(number)))));
  }

  /**
   * All that KAI's binder leaves behind: the maps, the label, the binding, the condition, an Event
   * and the status.
   */
  private Uni<?> bind(int number, Shares shares) {
    String name = "p" + number;
    JsonObject marks =
        JsonObject.of(
            "labels",
            JsonObject.of(KaiNames.GROUP, group(number)),
            "annotations",
            JsonObject.of(KaiNames.RECEIVED_TYPE, "Fraction"));
    Ref pod =
        new Ref(
            ObjectKind.POD,
            Trees.string(created.get(number), "metadata", "uid"),
            new Key(namespace, name));
    return shares
        .give(created.get(number), node(number), group(number))
        .chain(
            () ->
                plane.bare.send(
                    Call.mergePatch(pods + "/" + name, JsonObject.of("metadata", marks))))
        .chain(
            () ->
                plane.bare.send(
                    Call.create(
                        pods + "/" + name + "/binding",
                        JsonObject.of(
                            "metadata",
                            JsonObject.of("name", name),
                            "target",
                            JsonObject.of("name", node(number))))))
        .chain(
            () ->
                Plane.all(
                    List.of(
                        Call.strategicPatch(
                            pods + "/" + name + "/status",
                            JsonObject.of(
                                "status",
                                JsonObject.of(
                                    "conditions",
                                    JsonArray.of(
                                        JsonObject.of("type", "PodBound", "status", "True"))))),
                        Events.of(pod, Events.NORMAL, "Bound", "bound"),
                        Call.mergePatch(
                            TYPE.path(pod.key()) + "/status",
                            JsonObject.of("status", JsonObject.of("phase", "Succeeded")))),
                    plane.bare::send));
  }

  private void check(Shares shares) {
    Core.require(
        shares.reservations() == PODS.size() / 4,
        shares.reservations() + " reservation pods were made");
    for (Pod pod : plane.client.pods().inNamespace(namespace).list().getItems()) {
      int number = Integer.parseInt(pod.getMetadata().getName().substring(1));
      Core.require(
          node(number).equals(pod.getSpec().getNodeName())
              && group(number).equals(pod.getMetadata().getLabels().get(KaiNames.GROUP)),
          "p" + number + " is not where it was sent");
    }
  }

  private static String node(int number) {
    return "kai" + number / 8;
  }

  private String group(int number) {
    return namespace + "-" + number / 4;
  }
}
