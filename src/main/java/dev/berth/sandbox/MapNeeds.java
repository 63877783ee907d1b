package dev.berth.sandbox;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.KeyToPath;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeMount;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ConfigMaps and keys without which a pod's containers cannot start. */
final class MapNeeds {
  private record Need(String map, List<String> keys, boolean forVolume) {}

  /** What a container's status says meanwhile. */
  record Unmet(String reason, String message) {}

  private final String starting;
  private final List<Need> needs = new ArrayList<>();

  MapNeeds(Pod pod) {
    List<Container> containers =
        Stream.concat(
                pod.getSpec().getInitContainers().stream(), pod.getSpec().getContainers().stream())
            .toList();
    // The kubelet sets up volumes first, and only those that a container mounts.
    Set<String> mounted =
        containers.stream()
            .flatMap(container -> container.getVolumeMounts().stream())
            .map(VolumeMount::getName)
            .collect(Collectors.toSet());
    pod.getSpec().getVolumes().stream()
        .filter(volume -> mounted.contains(volume.getName()))
        .forEach(this::addVolume);
    containers.forEach(this::addContainer);
    starting =
        pod.getSpec().getInitContainers().isEmpty() ? "ContainerCreating" : "PodInitializing";
  }

  /** The first thing missing, given a look-up by name in the pod's namespace. */
  Optional<Unmet> unmet(Function<String, Optional<ConfigMap>> maps) {
    for (Need need : needs) {
      ConfigMap map = maps.apply(need.map()).orElse(null);
      if (map == null) {
        return Optional.of(unmet(need, "configmap \"" + need.map() + "\" not found"));
      }
      for (String key : need.keys()) {
        if (!map.getData().containsKey(key) && !map.getBinaryData().containsKey(key)) {
          return Optional.of(
              unmet(need, "couldn't find key " + key + " in ConfigMap " + need.map()));
        }
      }
    }
    return Optional.empty();
  }

  /** A volume that cannot be set up shows only in an Event. */
  private Unmet unmet(Need need, String message) {
    return need.forVolume()
        ? new Unmet(starting, "")
        : new Unmet("CreateContainerConfigError", message);
  }

  private void addContainer(Container container) {
    for (var variable : container.getEnv()) {
      var ref =
          variable.getValueFrom() == null ? null : variable.getValueFrom().getConfigMapKeyRef();
      if (ref != null) {
        add(ref.getName(), ref.getOptional(), List.of(ref.getKey()), false);
      }
    }
    for (var source : container.getEnvFrom()) {
      var ref = source.getConfigMapRef();
      if (ref != null) {
        add(ref.getName(), ref.getOptional(), List.of(), false);
      }
    }
  }

  private void addVolume(Volume volume) {
    var plain = volume.getConfigMap();
    if (plain != null) {
      add(plain.getName(), plain.getOptional(), keys(plain.getItems()), true);
    }
    if (volume.getProjected() != null) {
      for (var source : volume.getProjected().getSources()) {
        var projected = source.getConfigMap();
        if (projected != null) {
          add(projected.getName(), projected.getOptional(), keys(projected.getItems()), true);
        }
      }
    }
  }

  private void add(String map, @Nullable Boolean optional, List<String> keys, boolean forVolume) {
    if (!Boolean.TRUE.equals(optional)) {
      needs.add(new Need(map, keys, forVolume));
    }
  }

  private static List<String> keys(List<KeyToPath> items) {
    return items.stream().map(KeyToPath::getKey).toList();
  }
}
