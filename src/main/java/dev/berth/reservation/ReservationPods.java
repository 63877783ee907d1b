package dev.berth.reservation;

import dev.berth.api.KaiNames;
import dev.berth.config.ReservationSettings;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.Toleration;
import dev.berth.core.sharing.Roster;
import dev.berth.core.sharing.SharingNames;
import dev.berth.kube.ApiPaths;
import dev.berth.kube.Call;
import dev.berth.kube.Fields;
import dev.berth.kube.KubeApi;
import dev.berth.kube.PodFacts;
import dev.berth.kube.Selectors;
import dev.berth.kube.Terms;
import io.fabric8.kubernetes.api.model.PodList;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes, finds and deletes reservation pods. */
final class ReservationPods {
  private static final Logger LOG = LoggerFactory.getLogger(ReservationPods.class);

  private final KubeApi api;
  private final ReservationSettings settings;

  ReservationPods(KubeApi api, ReservationSettings settings) {
    this.api = api;
    this.settings = settings;
  }

  Key key(String node, String group) {
    return new Key(settings.namespace(), SharingNames.reservationPod(node, group));
  }

  /** The name is fixed, so repeating this after a lost reply makes no second pod. */
  Uni<Void> create(String node, String group, List<Toleration> tolerations) {
    return api.persist(
            Call.create(
                ApiPaths.collection("v1", settings.namespace(), "pods"),
                Terms.mark(manifest(node, group, tolerations), api.term())))
        .invoke(
            reply -> {
              if (!reply.conflict()) {
                reply.orFail("create the reservation pod");
              }
              LOG.info("Reserving a GPU on node {} for group {}", node, group);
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

  JsonObject manifest(String node, String group, List<Toleration> tolerations) {
    JsonObject metadata =
        JsonObject.of(
            "name", key(node, group).name(),
            "namespace", settings.namespace(),
            "labels", JsonObject.of("app", settings.appLabel(), KaiNames.GROUP, group),
            "annotations", JsonObject.of("karpenter.sh/do-not-disrupt", "true"));
    JsonObject spec =
        JsonObject.of(
            "nodeName",
            node,
            "tolerations",
            new JsonArray(tolerations.stream().map(Selectors::toJson).toList()),
            "serviceAccountName",
            settings.serviceAccount(),
            "runtimeClassName",
            Fields.nonEmpty(settings.runtimeClassName()),
            "priorityClassName",
            Fields.nonEmpty(settings.priorityClassName()),
            "securityContext",
            settings.podSecurityContext(),
            "containers",
            JsonArray.of(container()));
    return JsonObject.of("apiVersion", "v1", "kind", "Pod", "metadata", metadata, "spec", spec);
  }

  private JsonObject container() {
    JsonObject container =
        JsonObject.of(
            "name", "resource-reservation",
            "imagePullPolicy", "IfNotPresent",
            "env",
                JsonArray.of(
                    fromField("POD_NAME", "metadata.name"),
                    fromField("POD_NAMESPACE", "metadata.namespace")),
            "resources",
                JsonObject.of("requests", settings.requests(), "limits", settings.limits()),
            "securityContext", settings.containerSecurityContext());
    return settings.fakeGpuNodes()
        ? container.put("image", "ubuntu").put("args", JsonArray.of("sleep", "infinity"))
        : container.put("image", settings.image()).put("command", settings.command());
  }

  private static JsonObject fromField(String name, String path) {
    return JsonObject.of(
        "name", name, "valueFrom", JsonObject.of("fieldRef", JsonObject.of("fieldPath", path)));
  }
}
