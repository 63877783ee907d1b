package dev.berth.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.IntStream;

/** Which devices of the simulated nodes are taken: the kubelet's device manager. */
final class Devices {
  /** An extended resource that a node has more of is a quantity, such as bytes, and has no ids. */
  private static final long MOST_DEVICES = 1024;

  record Pool(String node, String resource) {}

  record Device(Pool pool, int index) {
    String id() {
      String name = pool.node() + "/" + pool.resource() + "/" + index;
      return "GPU-" + UUID.nameUUIDFromBytes(name.getBytes(UTF_8));
    }
  }

  private final Map<Pool, BitSet> taken = new HashMap<>();

  /** Why the node cannot give the pod its devices, in a real kubelet's words. */
  Optional<String> shortage(Node node, Pod pod) {
    for (Map.Entry<String, Long> want : wanted(node, pod).entrySet()) {
      long free =
          Math.max(0, allocatable(node, want.getKey()) - inUse(pool(node, want)).cardinality());
      if (want.getValue() > free) {
        return Optional.of(
            "Allocate failed due to requested number of devices unavailable for %s. Requested: %d, Available: %d"
                .formatted(want.getKey(), want.getValue(), free));
      }
    }
    return Optional.empty();
  }

  /** Only for a pod with no {@link #shortage}. One that ran before a restart keeps its devices. */
  List<Device> take(Node node, Pod pod) {
    List<Device> devices = new ArrayList<>();
    String had =
        "Pending".equals(pod.getStatus().getPhase()) ? "" : Knobs.annotation(pod, Knobs.DEVICES);
    for (Map.Entry<String, Long> want : wanted(node, pod).entrySet()) {
      Pool pool = pool(node, want);
      BitSet inUse = inUse(pool);
      for (long i = 0; i < want.getValue(); i++) {
        int index =
            IntStream.range(0, had.isEmpty() ? 0 : (int) allocatable(node, want.getKey()))
                .filter(each -> !inUse.get(each) && had.contains(new Device(pool, each).id()))
                .findFirst()
                .orElse(inUse.nextClearBit(0));
        inUse.set(index);
        devices.add(new Device(pool, index));
      }
    }
    return devices;
  }

  void giveBack(List<Device> devices) {
    devices.forEach(device -> inUse(device.pool()).clear(device.index()));
  }

  private BitSet inUse(Pool pool) {
    return taken.computeIfAbsent(pool, p -> new BitSet());
  }

  private static Pool pool(Node node, Map.Entry<String, Long> want) {
    return new Pool(node.getMetadata().getName(), want.getKey());
  }

  private static long allocatable(Node node, String resource) {
    Quantity amount =
        node.getStatus() == null ? null : node.getStatus().getAllocatable().get(resource);
    return amount == null ? 0 : amount.getNumericalAmount().longValue();
  }

  /** An init container's devices pass on to later containers, but a sidecar keeps its own. */
  private static Map<String, Long> wanted(Node node, Pod pod) {
    Map<String, Long> kept = new TreeMap<>();
    Map<String, Long> peak = new HashMap<>();
    for (Container init : pod.getSpec().getInitContainers()) {
      if ("Always".equals(init.getRestartPolicy())) {
        limits(init).forEach((name, count) -> kept.merge(name, count, Long::sum));
      } else {
        limits(init)
            .forEach((name, n) -> peak.merge(name, n + kept.getOrDefault(name, 0L), Math::max));
      }
    }
    for (Container container : pod.getSpec().getContainers()) {
      limits(container).forEach((name, count) -> kept.merge(name, count, Long::sum));
    }
    peak.forEach((name, count) -> kept.merge(name, count, Math::max));
    kept.keySet().removeAll(ClaimedDevices.resources(pod));
    kept.keySet().removeIf(name -> allocatable(node, name) > MOST_DEVICES);
    return kept;
  }

  private static Map<String, Long> limits(Container container) {
    Map<String, Long> counts = new HashMap<>();
    if (container.getResources() != null) {
      container
          .getResources()
          .getLimits()
          .forEach(
              (name, amount) -> {
                if (name.contains("/") && !name.contains("kubernetes.io/")) {
                  counts.put(name, amount.getNumericalAmount().longValue());
                }
              });
    }
    return counts;
  }
}
