package dev.berth.reservation;

import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.SharedMaps;
import dev.berth.kube.calls.SharedMapWriter;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.PodSharing;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Pod;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;

/** Takes from a pod what preparing it left, unless it turns out to have been released. */
final class Rollback {
  private final KubeApi api;
  private final SharedMapWriter maps;

  Rollback(KubeApi api, SharedMapWriter maps) {
    this.api = api;
    this.maps = maps;
  }

  Uni<Void> of(PodFact prepared) {
    return api.livePod(prepared.ref())
        .chain(
            live -> {
              // The garbage collector removes the maps of a pod that is gone.
              if (live.isEmpty() || PodFacts.of(live.get()).scheduling().release() != null) {
                return Uni.createFrom().voidItem();
              }
              SharedMaps names = prepared.sharing().maps();
              Uni<Void> removeMaps =
                  names == null ? Uni.createFrom().voidItem() : maps.remove(prepared.ref(), names);
              return Uni.join()
                  .all(removeMaps, removeLabels(prepared.ref(), live.get()))
                  .andCollectFailures()
                  .replaceWithVoid();
            });
  }

  private Uni<Void> removeLabels(Ref pod, Pod live) {
    JsonObject labels = new JsonObject();
    Fields.map(live.getMetadata().getLabels()).keySet().stream()
        .filter(PodSharing::isGroupLabel)
        .forEach(labels::putNull);
    if (labels.isEmpty()) {
      return Uni.createFrom().voidItem();
    }
    JsonObject metadata =
        JsonObject.of(
            "uid",
            pod.uid(),
            "resourceVersion",
            live.getMetadata().getResourceVersion(),
            "labels",
            labels);
    return api.persist(
            Call.mergePatch(ApiPaths.pod(pod.key()), JsonObject.of("metadata", metadata)))
        .invoke(reply -> reply.orFail("remove the pod's old group labels"))
        .replaceWithVoid();
  }
}
