package dev.berth.core.queue;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * No domain has enough free GPUs for some pods, on the nodes that they could use.
 *
 * @param domain the node label whose value all pods must share; null if they need not
 */
public record TooFewGpus(
    String resource,
    long each,
    int pods,
    NodeRules rules,
    @Nullable String className,
    @Nullable String domain)
    implements Obstacle {
  /** Null unless the demand is for whole GPUs, with no ResourceClaim. */
  public static @Nullable Obstacle of(
      Cluster cluster, Demand demand, int pods, @Nullable String domain) {
    return demand.share() != null || !demand.devices().equals(DeviceDemand.NONE)
        ? null
        : demand.requests().amounts().keySet().stream()
            .filter(cluster.pricing()::isGpu)
            .min(Comparator.naturalOrder())
            .map(
                resource ->
                    new TooFewGpus(
                        resource,
                        demand.requests().get(resource),
                        pods,
                        demand.nodeRules(),
                        demand.className(),
                        domain))
            .orElse(null);
  }

  @Override
  public boolean stands(Cluster cluster, long since) {
    boolean gained = false;
    for (NodeState node : cluster.ledger().openedSince(since)) {
      gained |= room(cluster, node) > 0;
    }
    if (!gained) {
      return true;
    }
    Map<String, Long> byDomain = new HashMap<>();
    for (NodeState node : cluster.nodes()) {
      long room = room(cluster, node);
      if (room > 0
          && byDomain.merge(
                  domain == null ? "" : node.node().labels().getOrDefault(domain, ""),
                  room,
                  Long::sum)
              >= pods) {
        return false;
      }
    }
    return true;
  }

  /** At most how many of the pods a node takes. */
  private long room(Cluster cluster, NodeState node) {
    long room = node.free(resource) / each;
    ClassSpec gpuClass = room <= 0 || className == null ? null : cluster.classes().spec(className);
    return room > 0
            && node.node().ready()
            && rules.selects(node.node())
            && rules.tolerates(node.node())
            && (gpuClass == null || cluster.classes().matches(gpuClass, node.name()))
        ? room
        : 0;
  }
}
