package dev.berth.core.planning;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.score.Packer;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.Topology;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Makes the candidates for pods and gangs.
 *
 * @param groupIds gives the id of each GPU that is newly shared
 */
public record Planners(
    Cluster cluster, Packer packer, Billing billing, Topology topology, Supplier<String> groupIds) {
  public PodPlanner forPod(PodFact pod) {
    return new PodPlanner(this, pod);
  }

  /** The sample pods of the sets say which holds it may pass. */
  public GangPlanner forGang(Holder gang, List<PodSet> sets) {
    return new GangPlanner(this, gang, sets);
  }

  /** A node's value at each topology level; null if it has no hostname or is gone. */
  public @Nullable List<String> path(String node) {
    return topology.path(cluster.nodeFact(node));
  }

  /** An entry of a gang's plan, as a GPUGang stores it. */
  public Slot slot(Usage usage) {
    String node = requireNonNull(usage.node());
    List<String> path = requireNonNull(path(node));
    return new Slot(node, path.get(path.size() - 1), usage.groups(), false, null);
  }
}
