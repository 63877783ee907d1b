package dev.berth.testing;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** The API objects that promises are checked on, and the words that the checks use about them. */
record PromisesSnapshot(
    Collection<Node> nodes,
    Collection<Pod> pods,
    List<ConfigMap> maps,
    Collection<GenericKubernetesResource> custom,
    List<Pod> livePods,
    Collection<Group> groups) {
  /** Several checks go through the live pods and the groups, which are found only once. */
  PromisesSnapshot(
      Collection<Node> nodes,
      Collection<Pod> pods,
      List<ConfigMap> maps,
      Collection<GenericKubernetesResource> custom) {
    this(nodes, pods, maps, custom, live(pods), grouped(pods));
  }

  PromisesSnapshot(Collection<Node> nodes, Collection<Pod> pods, List<ConfigMap> maps) {
    this(nodes, pods, maps, List.of());
  }

  List<GenericKubernetesResource> ofKind(String kind) {
    return custom.stream().filter(object -> kind.equals(object.getKind())).toList();
  }

  /** The live pods that carry one group's label. */
  record Group(String id, List<Pod> members) {
    List<Pod> reservations() {
      return members.stream().filter(PromisesSnapshot::isReservation).toList();
    }

    List<Pod> sharers() {
      return members.stream().filter(pod -> !isReservation(pod)).toList();
    }

    List<String> nodes() {
      return members.stream().flatMap(pod -> nodeOf(pod).stream()).distinct().sorted().toList();
    }

    List<String> gpuIds() {
      return reservations().stream()
          .flatMap(pod -> annotation(pod, KaiNames.GPU_ID).stream())
          .toList();
    }
  }

  /** A terminating pod still holds what it has. */
  static boolean isLive(Pod pod) {
    String phase = pod.getStatus().getPhase();
    return !"Succeeded".equals(phase) && !"Failed".equals(phase);
  }

  private static List<Pod> live(Collection<Pod> pods) {
    return pods.stream().filter(PromisesSnapshot::isLive).toList();
  }

  private static Collection<Group> grouped(Collection<Pod> pods) {
    Map<String, Group> groups = new TreeMap<>();
    for (Pod pod : live(pods)) {
      for (String id : groupsOf(pod)) {
        groups.computeIfAbsent(id, k -> new Group(id, new ArrayList<>())).members().add(pod);
      }
    }
    return groups.values();
  }

  /**
   * Whether a pod is being deleted on a node that is down. Berth stops charging it after its grace
   * period.
   */
  boolean isDead(Pod pod) {
    return pod.getMetadata().getDeletionTimestamp() != null
        && nodeOf(pod).isPresent()
        && nodeOf(pod).flatMap(this::node).stream()
            .flatMap(node -> node.getStatus().getConditions().stream())
            .noneMatch(each -> each.getType().equals("Ready") && each.getStatus().equals("True"));
  }

  Optional<Node> node(String name) {
    return nodes.stream().filter(node -> node.getMetadata().getName().equals(name)).findAny();
  }

  static List<String> groupsOf(Pod pod) {
    return pod.getMetadata().getLabels().entrySet().stream()
        .filter(
            l -> l.getKey().equals(KaiNames.GROUP) || l.getKey().startsWith(KaiNames.GROUP_PREFIX))
        .map(Map.Entry::getValue)
        .distinct()
        .toList();
  }

  /** Where the pod is bound, or else where it was released to. */
  static Optional<String> nodeOf(Pod pod) {
    return Optional.ofNullable(pod.getSpec().getNodeName())
        .or(() -> isGated(pod) ? Optional.empty() : annotation(pod, Names.NODE));
  }

  static boolean isGated(Pod pod) {
    return pod.getSpec().getSchedulingGates().stream()
        .anyMatch(gate -> gate.getName().equals(Names.GATE));
  }

  static boolean isReservation(Pod pod) {
    return pod.getMetadata().getNamespace().equals("kai-resource-reservation");
  }

  static Optional<String> annotation(HasMetadata object, String key) {
    return Optional.ofNullable(object.getMetadata().getAnnotations().get(key))
        .filter(value -> !value.isEmpty());
  }

  static String name(HasMetadata object) {
    return object.getMetadata().getNamespace() + "/" + object.getMetadata().getName();
  }

  static List<String> names(List<Pod> pods) {
    return pods.stream().map(PromisesSnapshot::name).sorted().toList();
  }
}
