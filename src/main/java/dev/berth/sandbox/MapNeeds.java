package dev.berth.sandbox;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.KeyToPath;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Volume;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The ConfigMaps and keys without which a pod's containers cannot start. */
final class MapNeeds {
  private record Need(String map, List<String> keys) {}

  private final List<Need> needs = new ArrayList<>();

  MapNeeds(Pod pod) {
    pod.getSpec().getInitContainers().forEach(this::addContainer);
    pod.getSpec().getContainers().forEach(this::addContainer);
    pod.getSpec().getVolumes().forEach(this::addVolume);
  }

  /** The first thing missing, given a look-up by name in the pod's namespace. */
  Optional<String> unmet(Function<String, Optional<ConfigMap>> maps) {
    for (Need need : needs) {
      ConfigMap map = maps.apply(need.map()).orElse(null);
      if (map == null) {
        return Optional.of("configmap \"" + need.map() + "\" not found");
      }
      for (String key : need.keys()) {
        if (!map.getData().containsKey(key) && !map.getBinaryData().containsKey(key)) {
          return Optional.of("couldn't find key " + key + " in ConfigMap " + need.map());
        }
      }
    }
    return Optional.empty();
  }

  private void addContainer(Container container) {
    for (var variable : container.getEnv()) {
      var ref =
          variable.getValueFrom() == null ? null : variable.getValueFrom().getConfigMapKeyRef();
      if (ref != null) {
        add(ref.getName(), ref.getOptional(), List.of(ref.getKey()));
      }
    }
    for (var source : container.getEnvFrom()) {
      var ref = source.getConfigMapRef();
      if (ref != null) {
        add(ref.getName(), ref.getOptional(), List.of());
      }
    }
  }

  private void addVolume(Volume volume) {
    var plain = volume.getConfigMap();
    if (plain != null) {
      add(plain.getName(), plain.getOptional(), keys(plain.getItems()));
    }
    if (volume.getProjected() != null) {
      for (var source : volume.getProjected().getSources()) {
        var projected = source.getConfigMap();
        if (projected != null) {
          add(projected.getName(), projected.getOptional(), keys(projected.getItems()));
        }
      }
    }
  }

  private void add(String map, @Nullable Boolean optional, List<String> keys) {
    if (!Boolean.TRUE.equals(optional)) {
      needs.add(new Need(map, keys));
    }
  }

  private static List<String> keys(List<KeyToPath> items) {
    return items.stream().map(KeyToPath::getKey).toList();
  }
}
