package dev.berth.testing;

import static dev.berth.testing.PromisesSnapshot.annotation;
import static dev.berth.testing.PromisesSnapshot.name;
import static dev.berth.testing.PromisesSnapshot.names;
import static dev.berth.testing.PromisesSnapshot.nodeOf;
import static java.util.stream.Collectors.groupingBy;

import dev.berth.sandbox.Knobs;
import dev.berth.testing.PromisesSnapshot.Group;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** No GPU is given twice. */
final class PromisesOfCapacity {
  private static final long MIB = 1 << 20;

  private PromisesOfCapacity() {}

  static Stream<String> nodesOverAllocatable(PromisesSnapshot cluster) {
    Map<String, List<Pod>> byNode =
        cluster.livePods().stream().collect(groupingBy(pod -> nodeOf(pod).orElse("")));
    List<String> broken = new ArrayList<>();
    for (Node node : cluster.nodes()) {
      List<Pod> pods = byNode.getOrDefault(node.getMetadata().getName(), List.of());
      Map<String, Long> used = new TreeMap<>();
      for (Pod pod : pods) {
        Map<String, Long> units = new TreeMap<>(devices(pod));
        // What the scheduler has met with a ResourceClaim is not the device plugin's.
        Stream.ofNullable(pod.getStatus())
            .flatMap(status -> Stream.ofNullable(status.getExtendedResourceClaimStatus()))
            .flatMap(claim -> claim.getRequestMappings().stream())
            .forEach(mapping -> units.remove(mapping.getResourceName()));
        units.forEach((kind, n) -> used.merge(kind, n, Long::sum));
      }
      used.forEach(
          (kind, count) -> {
            long has = count(node.getStatus().getAllocatable().get(kind));
            if (count > has && (has > 0 || !PromisesOfDevices.hasDra(node))) {
              broken.add(
                  "node %s has %d %s, but %s hold %d"
                      .formatted(node.getMetadata().getName(), has, kind, names(pods), count));
            }
          });
    }
    return broken.stream();
  }

  static Stream<String> groupsOverOneGpu(PromisesSnapshot cluster) {
    return cluster.groups().stream()
        .filter(group -> isOverOneGpu(group, cluster))
        .map(g -> "group %s is over one GPU with %s".formatted(g.id(), names(g.sharers())));
  }

  static Stream<String> groupsOnSeveralNodes(PromisesSnapshot cluster) {
    return cluster.groups().stream()
        .filter(group -> group.nodes().size() > 1)
        .map(group -> "group %s is on several nodes: %s".formatted(group.id(), group.nodes()));
  }

  static Stream<String> groupsReservedTwice(PromisesSnapshot cluster) {
    return cluster.groups().stream()
        .filter(group -> group.reservations().size() > 1)
        .map(
            g ->
                "group %s has several reservations: %s".formatted(g.id(), names(g.reservations())));
  }

  /** Pods may share the devices of a ResourceClaim. */
  static Stream<String> devicesOfTwoPods(PromisesSnapshot cluster) {
    return duplicates(
        "pods",
        cluster.livePods().stream()
            .filter(
                pod ->
                    pod.getSpec().getResourceClaims().isEmpty()
                        && (pod.getStatus() == null
                            || pod.getStatus().getExtendedResourceClaimStatus() == null))
            .flatMap(
                pod ->
                    annotation(pod, Knobs.DEVICES).stream()
                        .flatMap(ids -> Arrays.stream(ids.split(",")))
                        .map(id -> Map.entry(id, name(pod)))));
  }

  static Stream<String> devicesOfTwoGroups(PromisesSnapshot cluster) {
    return duplicates(
        "groups",
        cluster.groups().stream()
            .flatMap(
                group -> group.gpuIds().stream().distinct().map(id -> Map.entry(id, group.id()))));
  }

  static Stream<String> podsRefusedByTheKubelet(PromisesSnapshot cluster) {
    return cluster.pods().stream()
        .filter(pod -> "UnexpectedAdmissionError".equals(pod.getStatus().getReason()))
        .map(pod -> "pod " + name(pod) + " failed with UnexpectedAdmissionError");
  }

  private static Stream<String> duplicates(String kind, Stream<Map.Entry<String, String>> holds) {
    Map<String, List<String>> holders = new TreeMap<>();
    holds.forEach(
        h -> holders.computeIfAbsent(h.getKey(), k -> new ArrayList<>()).add(h.getValue()));
    return holders.entrySet().stream()
        .filter(device -> device.getValue().size() > 1)
        .map(d -> "device %s is held by the %s %s".formatted(d.getKey(), kind, d.getValue()));
  }

  /** Compares in MiB, since a division by the card's memory would have to round. */
  private static boolean isOverOneGpu(Group group, PromisesSnapshot cluster) {
    BigDecimal fractions = sum(group, "gpu-fraction");
    return group.nodes().stream()
        .flatMap(name -> cluster.node(name).stream())
        .findFirst()
        .map(node -> BigDecimal.valueOf(memoryPerGpu(node)))
        .map(card -> fractions.multiply(card).add(sum(group, "gpu-memory")).compareTo(card) > 0)
        .orElse(fractions.compareTo(BigDecimal.ONE) > 0);
  }

  private static BigDecimal sum(Group group, String key) {
    return group.sharers().stream()
        .flatMap(pod -> annotation(pod, key).stream())
        .map(BigDecimal::new)
        .reduce(BigDecimal.ZERO, BigDecimal::add);
  }

  private static long memoryPerGpu(Node node) {
    String label = node.getMetadata().getLabels().getOrDefault("nvidia.com/gpu.memory", "");
    long value = label.matches("\\d{1,18}") ? Long.parseLong(label) : 0;
    long mib = value >= MIB ? value / MIB : value;
    return Math.max(100, mib / 100 * 100);
  }

  /** The pod's extended resources as the scheduler counts them, init containers included. */
  private static Map<String, Long> devices(Pod pod) {
    Map<String, Long> total = new HashMap<>();
    Map<String, Long> initPeak = new HashMap<>();
    for (Container init : pod.getSpec().getInitContainers()) {
      Map<String, Long> during =
          "Always".equals(init.getRestartPolicy()) ? total : new HashMap<>(total);
      addLimits(init, during);
      during.forEach((kind, n) -> initPeak.merge(kind, n, Math::max));
    }
    pod.getSpec().getContainers().forEach(container -> addLimits(container, total));
    initPeak.forEach((kind, n) -> total.merge(kind, n, Math::max));
    return total;
  }

  private static void addLimits(Container container, Map<String, Long> sums) {
    if (container.getResources() != null) {
      container.getResources().getLimits().entrySet().stream()
          .filter(limit -> limit.getKey().contains("/"))
          .forEach(limit -> sums.merge(limit.getKey(), count(limit.getValue()), Long::sum));
    }
  }

  private static long count(Quantity quantity) {
    return quantity == null ? 0 : quantity.getNumericalAmount().longValue();
  }
}
