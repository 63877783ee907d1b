package dev.berth.reservation;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.config.ReservationSettings;
import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.sharing.Roster;
import dev.berth.core.sharing.SharingNames;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Terms;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodList;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes, finds and deletes reservation pods. */
final class ReservationPods {
  private static final Logger LOG = LoggerFactory.getLogger(ReservationPods.class);

  private final KubeApi api;
  private final ReservationSettings settings;

  private final boolean evictionsGuarded;

  ReservationPods(KubeApi api, ReservationSettings settings, boolean evictionsGuarded) {
    this.evictionsGuarded = evictionsGuarded;
    this.api = api;
    this.settings = settings;
  }

  Key key(String node, String group) {
    return new Key(settings.namespace(), SharingNames.reservationPod(node, group));
  }

  /** The name is fixed, so repeating this after a lost reply makes no second pod. */
  Uni<Void> create(String node, String group, ClassSpec.@Nullable Dra dra) {
    return owners()
        .map(
            owners ->
                new ReservationManifest(settings, dra != null)
                    .of(key(node, group), node, group, owners))
        .chain(
            manifest ->
                api.persist(
                    Call.create(
                        ApiPaths.collection("v1", settings.namespace(), "pods"),
                        Terms.mark(manifest, api.term()))))
        .invoke(
            reply -> {
              if (!reply.conflict()) {
                reply.orFail("create the reservation pod");
              }
              LOG.info("Reserving a GPU on node {} for group {}", node, group);
            })
        .chain(
            () -> dra == null ? Uni.createFrom().voidItem() : claimDevice(key(node, group), dra));
  }

  /** The claim has the pod's name, and goes with the pod. */
  private Uni<Void> claimDevice(Key key, ClassSpec.Dra dra) {
    return api.persist(Call.get(ApiPaths.pod(key)))
        .map(
            reply ->
                Trees.string(reply.orFail("read the reservation pod").json(), "metadata", "uid"))
        .chain(
            uid ->
                api.persist(
                    Call.create(
                        DeviceFacts.CLAIM.collection(key.namespace()),
                        ReservationManifest.claim(key, uid, dra))))
        .invoke(
            reply -> {
              if (!reply.conflict()) {
                reply.orFail("create the reservation pod's ResourceClaim");
              }
            })
        .replaceWithVoid();
  }

  /** Deletes at once: the pod does nothing that needs time to end. */
  Uni<Void> delete(Key key, @Nullable String uid) {
    return api.persist(Call.deleteNow(ApiPaths.pod(key), uid))
        .invoke(
            reply -> {
              if (!reply.gone()) {
                throw reply.failure("delete reservation pod " + key.name());
              }
            })
        .replaceWithVoid();
  }

  /** Asks the API server, not the cache, whether a group has a pod that holds its GPU. */
  Uni<Boolean> existsLive(String group) {
    return api.persist(Call.get(ApiPaths.podsLabelled(settings.namespace(), KaiNames.GROUP, group)))
        .map(
            reply ->
                Fields.list(reply.orFail("list reservation pods").as(PodList.class).getItems())
                    .stream()
                    .anyMatch(pod -> Roster.Reservation.of(PodFacts.of(pod)).live()));
  }

  /** Whether a pod lacks what {@link #record} writes. */
  boolean isUnrecorded(Roster.Reservation pod) {
    return !pod.recorded() || (evictionsGuarded && !pod.controlled());
  }

  /**
   * Notes on a pod the GPU that its sharers are told, also where KAI looks for it. A pod that KAI
   * or an earlier version made is given a controller and every toleration too.
   */
  Uni<Void> record(Roster.Reservation pod, String gpuId) {
    JsonObject metadata =
        JsonObject.of("uid", pod.pod().uid(), "annotations", JsonObject.of(Names.GPU_ID, gpuId));

    JsonObject patch = JsonObject.of("metadata", metadata);
    return api.livePod(pod.pod())
        .chain(
            live ->
                live.isEmpty()
                    ? Uni.createFrom().voidItem()
                    : complete(live.get(), gpuId, patch)
                        .chain(
                            () ->
                                api.persist(
                                    Call.strategicPatch(ApiPaths.of(pod.pod()), patch).briefly()))
                        .invoke(reply -> checkRecorded(pod, reply))
                        .replaceWithVoid());
  }

  /** The watch would show nothing of a write that another webhook has undone. */
  private static void checkRecorded(Roster.Reservation pod, Reply reply) {
    String what = "record the GPU on reservation pod " + pod.pod().name();
    if (!reply.notFound()
        && Trees.at(reply.orFail(what).json(), "metadata", "annotations", Names.GPU_ID) == null) {
      throw new ApiException(
          "could not %s: another admission webhook drops %s".formatted(what, Names.GPU_ID));
    }
  }

  /** Adds to a patch whatever else the pod lacks. An id that it has written itself is left. */
  private Uni<Void> complete(Pod live, String gpuId, JsonObject patch) {
    JsonObject metadata = patch.getJsonObject("metadata");
    if (!Fields.map(live.getMetadata().getAnnotations()).containsKey(KaiNames.GPU_ID)) {
      metadata.getJsonObject("annotations").put(KaiNames.GPU_ID, gpuId);
    }
    List<JsonObject> tolerations =
        new ArrayList<>(
            Fields.list(live.getSpec().getTolerations()).stream().map(Jsons::of).toList());
    if (!tolerations.contains(ReservationManifest.everyTaint())) {
      // For each taint, the first toleration that matches decides how long the pod may stay.
      tolerations.add(0, ReservationManifest.everyTaint());
      patch.put("spec", JsonObject.of("tolerations", tolerations));
    }
    return Fields.controller(live.getMetadata()) != null
        ? Uni.createFrom().voidItem()
        : owners().invoke(owners -> metadata.put("ownerReferences", owners)).replaceWithVoid();
  }

  /**
   * A drain refuses to start while a pod has no controller. The namespace stands in as one, since
   * nothing outlives the pod more surely. Where no webhook guards evictions, or the installed RBAC
   * is from before that webhook, a drain had better refuse.
   */
  private Uni<List<JsonObject>> owners() {
    if (!evictionsGuarded) {
      return Uni.createFrom().item(List.of());
    }
    return api.persist(
            Call.get(ApiPaths.object("v1", "namespaces", new Key("", settings.namespace()))))
        .map(
            reply ->
                reply.code() == 403
                    ? List.of()
                    : List.of(
                        JsonObject.of(
                            "apiVersion",
                            "v1",
                            "kind",
                            "Namespace",
                            "name",
                            settings.namespace(),
                            "uid",
                            Trees.string(
                                reply.orFail("read the reservation namespace").json(),
                                "metadata",
                                "uid"),
                            "controller",
                            true)));
  }
}
