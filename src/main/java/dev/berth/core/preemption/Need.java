package dev.berth.core.preemption;

import dev.berth.core.fairness.Units;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Entitlement;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Resources;
import dev.berth.core.model.pod.Demand;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * The whole GPUs that a waiter needs at the least. Counting them rules most places and most sets of
 * victims out, at far less cost than planning.
 *
 * @param each the fewest that one of its pods takes
 */
record Need(String resource, long total, long each) {
  static Need of(Cluster cluster, String waiter) {
    Units.Waiting waiting = cluster.fairness().units().waiting(waiter);
    // A slot that is replaced by a larger one asks for nothing more, and frees GPUs itself.
    Map<Demand, Long> asks =
        waiting == null || waiting.all().isEmpty() || mayShareDevices(cluster, waiting)
            ? Map.of()
            : waiting.least();
    String resource =
        asks.keySet().stream()
            .flatMap(ask -> ask.requests().amounts().keySet().stream())
            .filter(cluster.pricing()::isGpu)
            .min(Comparator.naturalOrder())
            .orElse(Resources.GPU);
    return new Need(
        resource,
        asks.entrySet().stream()
            .mapToLong(
                ask ->
                    Math.min(ask.getKey().requests().get(resource), Entitlement.MAX_MILLI)
                        * ask.getValue())
            .sum(),
        asks.keySet().stream()
            .mapToLong(ask -> ask.requests().get(resource))
            .filter(units -> units > 0)
            .min()
            .orElse(1));
  }

  /** A ResourceClaim may fit on a device that is in use. */
  private static boolean mayShareDevices(Cluster cluster, Units.Waiting waiting) {
    return cluster.devices().hasShareable()
        && waiting.least().keySet().stream().anyMatch(ask -> ask.devices().asksForGpus());
  }

  /** False if the waiter cannot fit these nodes. */
  boolean mayFit(Collection<NodeState> nodes) {
    long usable = 0;
    for (NodeState node : total == 0 ? List.<NodeState>of() : nodes) {
      long free = Math.max(0, node.free(resource));
      usable += free < each ? 0 : free;
    }
    return usable >= total;
  }
}
