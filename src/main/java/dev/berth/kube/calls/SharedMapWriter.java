package dev.berth.kube.calls;

import dev.berth.api.KaiNames;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.SharedMaps;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.convert.PodFacts;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Writes and removes the ConfigMaps that tell a sharer its GPU. */
public final class SharedMapWriter {

  private final KubeApi api;

  /**
   * What a sharer is told.
   *
   * @param cdi whether GPUs are named as CDI devices
   */
  public record Contents(
      List<String> gpuIds, boolean cdi, String portion, OptionalLong memoryLimitMib) {}

  public SharedMapWriter(KubeApi api) {
    this.api = api;
  }

  public Uni<Void> write(Ref pod, SharedMaps maps, Contents contents) {
    String devices = DeviceNames.list(contents.gpuIds(), contents.cdi());
    JsonObject main =
        JsonObject.of(
            KaiNames.PORTION, contents.portion(), KaiNames.NUM_OF_GPUS, contents.portion());
    JsonObject env = new JsonObject();
    (maps.devicesInMain() ? main : env).put(KaiNames.VISIBLE_DEVICES, devices);
    contents.memoryLimitMib().ifPresent(limit -> main.put(KaiNames.MEMORY_LIMIT, limit + "m"));
    return both(put(pod, maps.main(), main), put(pod, maps.env(), env));
  }

  /** Deletes the maps that the pod owns. Another pod's maps of the same name are left. */
  public Uni<Void> remove(Ref pod, SharedMaps maps) {
    return both(remove(pod, maps.main()), remove(pod, maps.env()));
  }

  private Uni<Void> put(Ref pod, String name, JsonObject data) {
    JsonObject metadata = JsonObject.of("name", name, "ownerReferences", JsonArray.of(owner(pod)));
    JsonObject map =
        JsonObject.of("apiVersion", "v1", "kind", "ConfigMap", "metadata", metadata, "data", data);
    return api.persist(Call.create(ApiPaths.collection("v1", pod.namespace(), "configmaps"), map))
        .chain(
            reply -> reply.conflict() ? overwrite(pod, name, data) : Uni.createFrom().item(reply))
        .invoke(reply -> reply.orFail("write ConfigMap " + name))
        .replaceWithVoid();
  }

  private Uni<Reply> overwrite(Ref pod, String name, JsonObject data) {
    return api.persist(Call.get(path(pod, name)))
        .map(reply -> reply.orFail("read ConfigMap " + name).json())
        .call(map -> refuseIfInUse(pod, name, map))
        .chain(
            map -> {
              boolean own = owners(map).equals(List.of(pod));
              JsonObject merged =
                  own ? map.getJsonObject("data", new JsonObject()).mergeIn(data) : data;
              if (merged.containsKey(KaiNames.LEGACY_VISIBLE_DEVICES)
                  && data.containsKey(KaiNames.VISIBLE_DEVICES)) {
                merged.put(
                    KaiNames.LEGACY_VISIBLE_DEVICES, data.getValue(KaiNames.VISIBLE_DEVICES));
              }
              map.put("data", merged)
                  .getJsonObject("metadata")
                  .put("ownerReferences", JsonArray.of(owner(pod)));
              return api.persist(Call.replace(path(pod, name), map));
            });
  }

  /** Taking a live pod's map would send that pod to this one's GPU when it next starts. */
  private Uni<Void> refuseIfInUse(Ref pod, String name, JsonObject map) {
    Optional<Ref> other = owners(map).stream().filter(owner -> !owner.equals(pod)).findFirst();
    if (other.isEmpty()) {
      return Uni.createFrom().voidItem();
    }
    return api.livePod(other.get())
        .invoke(
            live -> {
              if (live.isPresent() && !PodFacts.of(live.get()).finished()) {
                throw new ApiException(
                    "ConfigMap %s belongs to pod %s, which has the same %s annotation"
                        .formatted(name, other.get().name(), KaiNames.SHARED_MAP));
              }
            })
        .replaceWithVoid();
  }

  private Uni<Void> remove(Ref pod, String name) {
    return api.persist(Call.get(path(pod, name)))
        .chain(
            read -> {
              if (read.notFound()
                  || !owners(read.orFail("read ConfigMap " + name).json()).contains(pod)) {
                return Uni.createFrom().item(read);
              }
              String uid = read.json().getJsonObject("metadata").getString("uid");
              return api.persist(Call.delete(path(pod, name), uid));
            })
        .invoke(
            reply -> {
              if (!reply.gone()) {
                throw reply.failure("delete ConfigMap " + name);
              }
            })
        .replaceWithVoid();
  }

  /** The pods that own a map. */
  private static List<Ref> owners(JsonObject map) {
    JsonObject metadata = map.getJsonObject("metadata");
    return metadata.getJsonArray("ownerReferences", new JsonArray()).stream()
        .map(JsonObject.class::cast)
        .filter(owner -> "Pod".equals(owner.getString("kind")))
        .map(
            owner ->
                new Ref(
                    ObjectKind.POD,
                    owner.getString("uid"),
                    new Key(metadata.getString("namespace"), owner.getString("name"))))
        .toList();
  }

  private static JsonObject owner(Ref pod) {
    return ApiType.of(ObjectKind.POD).reference(pod);
  }

  private static String path(Ref pod, String name) {
    return ApiPaths.object("v1", "configmaps", new Key(pod.namespace(), name));
  }

  /** Waits for both even if one fails, so that a rollback never races a write. */
  private static Uni<Void> both(Uni<Void> first, Uni<Void> second) {
    return Uni.join().all(first, second).andCollectFailures().replaceWithVoid();
  }
}
