package dev.berth.admission;

import dev.berth.api.KaiNames;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.model.pod.SharedMaps;
import dev.berth.core.sharing.FractionContainer;
import dev.berth.core.sharing.ShareRequest;
import dev.berth.core.sharing.SharingNames;
import dev.berth.kube.calls.DeviceNames;
import dev.berth.kube.convert.Selectors;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Points a sharer's container at the maps that will name its GPU. Env cannot be added later. */
final class SharerSetup {
  /** Service meshes put these first in a pod. */
  private static final Set<String> PROXIES = Set.of("istio-proxy", "linkerd-proxy");

  private SharerSetup() {}

  /** The container that the pod names, or else its first that is no injected proxy. */
  static FractionContainer choose(Draft pod, FractionContainer requested) {
    List<JsonObject> containers = Draft.items(pod.spec(), "containers");
    return pod.annotations().containsKey(ShareRequest.CONTAINER)
        ? requested
        : IntStream.range(0, containers.size())
            .filter(index -> !PROXIES.contains(containers.get(index).getString("name", "")))
            .mapToObj(index -> new FractionContainer(false, index))
            .findFirst()
            .orElse(requested);
  }

  /** Returns why the pod must be refused. */
  static Optional<String> apply(
      Draft pod, FractionContainer place, boolean hamiCore, DeviceInjection injection) {
    JsonObject container = container(pod, place);
    String name = container.getString("name", "");
    if (injection.nri() && name.length() > DeviceNames.MAX_NRI_CONTAINER_NAME) {
      return Optional.of(
          "with NVIDIA's NRI plugin, the name of a container that gets a share has at most "
              + DeviceNames.MAX_NRI_CONTAINER_NAME
              + " characters");
    }
    // A later webhook may put another container in its place.
    pod.annotations().put(ShareRequest.CONTAINER, name);
    // A manifest that was copied from a sharer that ran names that pod's GPU.
    pod.annotations().fieldNames().removeIf(key -> key.startsWith(DeviceNames.NRI_DOMAIN));
    String stem = Fields.nonEmpty(pod.annotations().getString(KaiNames.SHARED_MAP));
    if (stem == null) {
      stem = SharingNames.mapStem(base(pod.metadata()), place, ThreadLocalRandom.current());
      pod.annotations().put(KaiNames.SHARED_MAP, stem);
    }
    SharedMaps maps = new SharedMaps(SharingNames.mainMap(stem, place), true, name);
    forgetOtherMaps(pod, stem, maps.main());
    addEnv(container, maps, hamiCore);
    addVolume(pod.spec(), maps.main());
    Draft.addOnce(
        pod.spec(),
        "tolerations",
        new JsonObject(Selectors.toJson(Toleration.OF_GPU_TAINT).encode()));
    if (Fields.text(pod.spec().getString("runtimeClassName")).isEmpty()
        && !injection.runtimeClass().isEmpty()) {
      pod.spec().put("runtimeClassName", injection.runtimeClass());
    }
    return Optional.empty();
  }

  /** A copy gets maps of its own, since its original may still run. */
  static void forgetMaps(Draft pod) {
    if (pod.annotations().remove(KaiNames.SHARED_MAP) instanceof String stem) {
      forgetOtherMaps(pod, stem, "");
    }
  }

  /** The maps' names hold the container's index, which may have been another in an earlier pass. */
  private static void forgetOtherMaps(Draft pod, String stem, String main) {
    Predicate<String> stale = map -> SharingNames.isMainMap(stem, map) && !map.equals(main);
    Draft.removeIf(
        pod.spec(), "volumes", volume -> stale.test(Trees.string(volume, "configMap", "name")));
    for (String list : List.of("initContainers", "containers")) {
      for (JsonObject container : Draft.items(pod.spec(), list)) {
        Draft.removeIf(
            container,
            "env",
            env -> stale.test(Trees.string(env, "valueFrom", "configMapKeyRef", "name")));
        Draft.removeIf(
            container,
            "envFrom",
            from ->
                stale.test(Trees.string(from, "configMapRef", "name").replaceFirst("-evar$", "")));
      }
    }
  }

  private static void addEnv(JsonObject container, SharedMaps maps, boolean hamiCore) {
    for (String name : List.of(KaiNames.VISIBLE_DEVICES, KaiNames.NUM_OF_GPUS, KaiNames.PORTION)) {
      Draft.putNamed(
          container, "env", fromMap(name, JsonObject.of("name", maps.main(), "key", name)));
    }
    if (hamiCore) {
      JsonObject key =
          JsonObject.of("name", maps.main(), "key", KaiNames.MEMORY_LIMIT, "optional", true);
      Draft.putNamed(container, "env", fromMap(KaiNames.MEMORY_LIMIT, key));
    }
    Draft.addOnce(
        container,
        "envFrom",
        JsonObject.of("configMapRef", JsonObject.of("name", maps.env(), "optional", false)));
  }

  private static JsonObject container(Draft pod, FractionContainer place) {
    return Draft.items(pod.spec(), place.init() ? "initContainers" : "containers")
        .get(place.index());
  }

  /** The volume is not mounted. KAI's pods have it, so Berth's look the same. */
  private static void addVolume(JsonObject spec, String map) {
    String name = SharingNames.volume(map);
    // The API server fills in defaults before it calls again, so an earlier one is not equal.
    boolean present =
        Draft.items(spec, "volumes").stream()
            .filter(volume -> name.equals(volume.getString("name")))
            .map(volume -> volume.getJsonObject("configMap"))
            .anyMatch(source -> source != null && map.equals(source.getString("name")));
    if (!present) {
      Draft.putNamed(
          spec, "volumes", JsonObject.of("name", name, "configMap", JsonObject.of("name", map)));
    }
  }

  private static String base(JsonObject metadata) {
    Stream<String> owners =
        Draft.items(metadata, "ownerReferences").stream().map(owner -> owner.getString("name", ""));
    return Stream.concat(
            owners,
            Stream.of(metadata.getString("name", ""), metadata.getString("generateName", "")))
        .filter(name -> !Fields.text(name).isEmpty())
        .findFirst()
        .orElse("");
  }

  private static JsonObject fromMap(String name, JsonObject key) {
    return JsonObject.of("name", name, "valueFrom", JsonObject.of("configMapKeyRef", key));
  }
}
