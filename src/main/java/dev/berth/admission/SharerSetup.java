package dev.berth.admission;

import dev.berth.api.KaiNames;
import dev.berth.config.Settings;
import dev.berth.core.facts.SharedMaps;
import dev.berth.core.sharing.FractionContainer;
import dev.berth.core.sharing.SharingNames;
import dev.berth.kube.Fields;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/** Points a sharer's container at the maps that will name its GPU. Env cannot be added later. */
final class SharerSetup {
  private SharerSetup() {}

  static void apply(Draft pod, FractionContainer place, Settings.GpuSharing settings) {
    String stem = Fields.nonEmpty(pod.annotations().getString(KaiNames.SHARED_MAP));
    if (stem == null) {
      stem = SharingNames.mapStem(base(pod.metadata()), place, ThreadLocalRandom.current());
      pod.annotations().put(KaiNames.SHARED_MAP, stem);
    }
    SharedMaps maps = new SharedMaps(SharingNames.mainMap(stem, place), true);
    JsonObject container = container(pod, place);
    for (String name : List.of(KaiNames.VISIBLE_DEVICES, KaiNames.NUM_OF_GPUS, KaiNames.PORTION)) {
      Draft.putNamed(
          container, "env", fromMap(name, JsonObject.of("name", maps.main(), "key", name)));
    }
    if (settings.hamiCore()) {
      JsonObject key =
          JsonObject.of("name", maps.main(), "key", KaiNames.MEMORY_LIMIT, "optional", true);
      Draft.putNamed(container, "env", fromMap(KaiNames.MEMORY_LIMIT, key));
    }
    Draft.addOnce(
        container,
        "envFrom",
        JsonObject.of("configMapRef", JsonObject.of("name", maps.env(), "optional", false)));
    addVolume(pod.spec(), maps.main());
    if (Fields.text(pod.spec().getString("runtimeClassName")).isEmpty()
        && !settings.runtimeClassName().isEmpty()) {
      pod.spec().put("runtimeClassName", settings.runtimeClassName());
    }
  }

  static JsonObject container(Draft pod, FractionContainer place) {
    return Draft.items(pod.spec(), place.init() ? "initContainers" : "containers")
        .get(place.index());
  }

  /** The volume is not mounted. It makes the kubelet wait for the map. */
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
