package dev.berth.admission;

import static java.util.Objects.requireNonNull;

import dev.berth.api.KaiNames;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.sharing.Roster;
import dev.berth.kube.calls.Events;
import dev.berth.kube.calls.LiveReads;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Unis;
import dev.berth.kube.json.Trees;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Answers requests to evict a reservation pod. One is never evicted from under its sharers. On a
 * cordoned node the request is passed on to them, because NVIDIA's driver upgrade evicts only pods
 * that request a GPU. Berth deletes the reservation pod after its last sharer, and the caller's
 * next try finds it gone.
 *
 * <p>Nothing is remembered, so any replica can answer, and a drain that is given up evicts no more.
 */
final class ReservationEvictions {
  private record Sharer(Ref pod, boolean terminating) {}

  private final KubeApi api;
  private final LiveReads live;

  ReservationEvictions(KubeApi api) {
    this.api = api;
    live = new LiveReads(api);
  }

  Uni<Ruling> review(JsonObject request) {
    // kubectl asks for a dry run in the Eviction, and not in the request.
    boolean dryRun =
        Boolean.TRUE.equals(request.getValue("dryRun"))
            || !Trees.items(Trees.at(request, "object", "deleteOptions", "dryRun")).isEmpty();
    return live.pod(new Key(request.getString("namespace", ""), request.getString("name", "")))
        .chain(
            found ->
                found
                    .filter(ReservationEvictions::holdsGpu)
                    .map(pod -> review(pod, dryRun))
                    .orElse(Ruling.unchanged().now()))
        .onFailure(ApiException.class)
        .recoverWithItem(
            failure -> new Ruling.NotYet("Berth cannot check this now: " + failure.getMessage()));
  }

  private static boolean holdsGpu(PodFact pod) {
    return !pod.sharing().groups().isEmpty()
        && pod.scheduling().node() != null
        && Roster.Reservation.of(pod).live();
  }

  private Uni<Ruling> review(PodFact reservation, boolean dryRun) {
    String node = requireNonNull(reservation.scheduling().node());
    return sharers(reservation, node)
        .chain(
            sharers ->
                sharers.isEmpty()
                    ? Ruling.unchanged().now()
                    : live.node(node)
                        .chain(
                            found ->
                                found.filter(NodeFact::cordoned).isPresent()
                                    ? evict(sharers, node, dryRun)
                                    : new Ruling.NotYet(
                                            held(sharers)
                                                + "; cordon node "
                                                + node
                                                + " to have them evicted")
                                        .now()));
  }

  private Uni<Ruling> evict(List<Sharer> sharers, String node, boolean dryRun) {
    return Uni.join()
        .all(sharers.stream().map(sharer -> evict(sharer, node, dryRun)).toList())
        .andFailFast()
        .map(
            answers ->
                answers.stream()
                    .flatMap(Optional::stream)
                    .findFirst()
                    .<Ruling>map(refusal -> new Ruling.NotYet(held(sharers) + "; " + refusal))
                    .orElse(
                        dryRun
                            ? Ruling.unchanged()
                            : new Ruling.NotYet(
                                held(sharers)
                                    + "; they are evicted, and it goes when they have ended")));
  }

  /** Why the pod stays, if it does. The API server applies its disruption budget. */
  private Uni<Optional<String>> evict(Sharer sharer, String node, boolean dryRun) {
    Ref pod = sharer.pod();
    if (sharer.terminating()) {
      return Uni.createFrom().item(Optional.empty());
    }
    Call event =
        Events.of(
            pod,
            Events.WARNING,
            "SharedGPUDrained",
            "Evicted, because node "
                + node
                + " is being drained of the pod that holds its shared GPU");
    return api.send(Call.evict(pod, dryRun))
        .call(reply -> reply.ok() && !dryRun ? api.send(event) : Uni.createFrom().voidItem())
        .map(
            reply ->
                reply.gone()
                    ? Optional.empty()
                    : Optional.of("pod " + pod + " cannot be evicted yet: " + reply.message()));
  }

  private static String held(List<Sharer> sharers) {
    return "this pod holds the GPU of "
        + sharers.stream()
            .limit(5)
            .map(sharer -> sharer.pod().toString())
            .collect(Collectors.joining(", "))
        + (sharers.size() > 5 ? " and others" : "");
  }

  /** The API server indexes pods by node. Those with none come first, so a bind hides nobody. */
  private Uni<List<Sharer>> sharers(PodFact reservation, String node) {
    String group = reservation.sharing().groups().get(0);
    Map<String, Sharer> byUid = new LinkedHashMap<>();
    List<String> lists =
        Stream.of("", node)
            .flatMap(
                on ->
                    Stream.of(KaiNames.GROUP, KaiNames.GROUP_PREFIX + group)
                        .map(label -> ApiPaths.unfinishedPods(on, label, group)))
            .toList();
    return Unis.inOrder(
            lists,
            path ->
                list(path)
                    .invoke(found -> found.forEach(each -> byUid.put(each.pod().uid(), each)))
                    .replaceWithVoid())
        .map(
            nothing ->
                byUid.values().stream()
                    .filter(each -> !each.pod().namespace().equals(reservation.ref().namespace()))
                    .toList());
  }

  private Uni<List<Sharer>> list(String path) {
    return api.persist(Call.getMetadata(path))
        .map(
            reply ->
                Trees.items(reply.orFail("list the sharers").json().getValue("items")).stream()
                    .map(item -> Trees.at(item, "metadata"))
                    .map(
                        meta ->
                            new Sharer(
                                new Ref(
                                    ObjectKind.POD,
                                    Trees.string(meta, "uid"),
                                    new Key(
                                        Trees.string(meta, "namespace"),
                                        Trees.string(meta, "name"))),
                                Trees.at(meta, "deletionTimestamp") != null))
                    .toList());
  }
}
