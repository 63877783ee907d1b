package dev.berth.testing;

import static dev.berth.testing.PromisesSnapshot.annotation;
import static dev.berth.testing.PromisesSnapshot.groupsOf;
import static dev.berth.testing.PromisesSnapshot.isGated;
import static dev.berth.testing.PromisesSnapshot.name;
import static dev.berth.testing.PromisesSnapshot.names;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.testing.PromisesSnapshot.Group;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Whatever waits says why, nothing leaks, and each sharer is told its own GPU. */
final class PromisesAtRest {
  private static final String CDI_PREFIX = "k8s.device-plugin.nvidia.com/gpu=";

  private PromisesAtRest() {}

  static Stream<String> silentWaiters(PromisesSnapshot cluster) {
    return cluster.livePods().stream()
        .filter(pod -> isGated(pod) && pod.getMetadata().getDeletionTimestamp() == null)
        .filter(pod -> waiting(pod).noneMatch(c -> says(c.getReason()) && says(c.getMessage())))
        .map(pod -> "pod " + name(pod) + " is gated and does not say why");
  }

  static Stream<String> releasedButWaiting(PromisesSnapshot cluster) {
    return cluster.pods().stream()
        .filter(pod -> !isGated(pod) && waiting(pod).findAny().isPresent())
        .map(pod -> "pod " + name(pod) + " is released and still says that it waits");
  }

  static Stream<String> idleReservations(PromisesSnapshot cluster) {
    Set<String> inUse =
        cluster.groups().stream()
            .filter(group -> !group.sharers().isEmpty())
            .map(Group::id)
            .collect(toSet());
    return cluster.pods().stream()
        .filter(pod -> PromisesSnapshot.isReservation(pod) && !groupsOf(pod).isEmpty())
        .filter(pod -> !inUse.containsAll(groupsOf(pod)))
        .map(pod -> "reservation " + name(pod) + " has no live sharer");
  }

  static Stream<String> gatedGroupMembers(PromisesSnapshot cluster) {
    List<Pod> pods =
        cluster.livePods().stream().filter(p -> isGated(p) && !groupsOf(p).isEmpty()).toList();
    return names(pods).stream().map(pod -> "pod " + pod + " is gated and has group labels");
  }

  /** A finished pod still counts as an owner: its maps are collected when it is deleted. */
  static Stream<String> orphanedMaps(PromisesSnapshot cluster) {
    Set<String> uids = cluster.pods().stream().map(p -> p.getMetadata().getUid()).collect(toSet());
    return cluster.maps().stream()
        .filter(map -> map.getMetadata().getName().contains("-shared-gpu-"))
        .filter(
            map ->
                map.getMetadata().getOwnerReferences().stream()
                    .noneMatch(owner -> uids.contains(owner.getUid())))
        .map(map -> "ConfigMap " + name(map) + " has no owner pod");
  }

  static Stream<String> misinformedSharers(PromisesSnapshot cluster) {
    Map<String, ConfigMap> maps =
        cluster.maps().stream().collect(toMap(PromisesSnapshot::name, map -> map));
    Map<String, List<String>> gpusByGroup =
        cluster.groups().stream().collect(toMap(Group::id, Group::gpuIds));
    return cluster.livePods().stream()
        .filter(PromisesAtRest::isReleasedSharer)
        .flatMap(
            pod -> fault(pod, maps, gpusByGroup).map(why -> "sharer " + name(pod) + why).stream());
  }

  private static boolean isReleasedSharer(Pod pod) {
    boolean fractional =
        annotation(pod, "gpu-fraction").or(() -> annotation(pod, "gpu-memory")).isPresent();
    return fractional
        && PromisesSnapshot.nodeOf(pod).isPresent()
        && pod.getMetadata().getDeletionTimestamp() == null
        && (annotation(pod, Names.NODE).isPresent() || !groupsOf(pod).isEmpty());
  }

  private static Optional<String> fault(
      Pod pod, Map<String, ConfigMap> maps, Map<String, List<String>> gpusByGroup) {
    List<String> groups = groupsOf(pod);
    int devices = Integer.parseInt(annotation(pod, "gpu-fraction-num-devices").orElse("1"));
    if (groups.size() != devices) {
      return Optional.of(" asks for %d devices and is in the groups %s".formatted(devices, groups));
    }
    String main = mainMap(pod);
    List<String> own = List.of(main, main + "-evar");
    if (!maps.keySet().containsAll(own)) {
      return Optional.of(" lacks one of its maps " + own);
    }
    List<String> told =
        own.stream()
            .flatMap(
                map -> Stream.ofNullable(maps.get(map).getData().get(KaiNames.VISIBLE_DEVICES)))
            .limit(1)
            .flatMap(ids -> Arrays.stream(ids.replace(CDI_PREFIX, "").split(",")))
            .sorted()
            .toList();
    List<String> reserved =
        groups.stream().flatMap(group -> gpusByGroup.get(group).stream()).sorted().toList();
    return told.equals(reserved) && reserved.size() == devices
        ? Optional.empty()
        : Optional.of(" is told %s, but its groups hold %s".formatted(told, reserved));
  }

  private static String mainMap(Pod pod) {
    String container = annotation(pod, "gpu-fraction-container-name").orElse("");
    int init = indexOf(container, pod.getSpec().getInitContainers());
    int plain = Math.max(0, indexOf(container, pod.getSpec().getContainers()));
    return "%s/%s-%s"
        .formatted(
            pod.getMetadata().getNamespace(),
            annotation(pod, KaiNames.SHARED_MAP).orElse("(unnamed)"),
            init >= 0 ? "i" + init : Integer.toString(plain));
  }

  private static int indexOf(String name, List<Container> containers) {
    return containers.stream().map(Container::getName).toList().indexOf(name);
  }

  private static Stream<PodCondition> waiting(Pod pod) {
    return pod.getStatus().getConditions().stream()
        .filter(c -> c.getType().equals(Names.WAITING) && c.getStatus().equals("True"));
  }

  private static boolean says(String text) {
    return text != null && !text.isBlank();
  }
}
