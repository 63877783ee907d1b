package dev.berth.core.placement;

import dev.berth.core.facts.Resources;
import dev.berth.core.fit.Cluster;
import dev.berth.core.ledger.NodeState;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A waiter that needs several GPUs at once, and so could be passed by smaller ones for ever. */
interface HoldCandidate {
  /** Where it would fit, on a cluster that has been vacated. */
  interface Search {
    /** The GPU resource that it waits for. */
    String resource();

    /** Nodes with equal domains may be used together. Null for a node that is in none. */
    @Nullable Object domain(NodeState node);

    /** What it would take from each node, if it fits among these within its budget; else empty. */
    Map<String, Resources> filter(List<NodeState> nodes);
  }

  Waiter.Rank rank();

  /** Waiters with equal lines have the same needs. */
  Object line();

  /** Null if it needs no hold. */
  @Nullable Search search(Cluster vacated);

  /** Stores the nodes of its hold, or that it has none, and has it tried again. */
  void holds(List<String> nodes);
}
