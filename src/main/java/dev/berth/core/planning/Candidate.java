package dev.berth.core.planning;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.pod.PodFact;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Something that needs GPUs: a pod, a claim, a claim's pod or a gang. The scheduling loop, holds
 * and {@code why} all ask it the same question, on different simulations.
 */
public interface Candidate {
  Holder holder();

  /** Filters and scores these nodes, within the budgets. It leaves the simulation as it was. */
  Result plan(Simulation on, Collection<NodeState> nodes);

  /** The same, on the cluster as it is. It passes a hold only if it fits nowhere else. */
  default Result plan(Cluster cluster, Collection<NodeState> nodes) {
    if (cluster.held().mayPass(holder())
        && plan(cluster.with(cluster.held().strict()), nodes) instanceof Plan plan) {
      return plan;
    }
    try (Simulation simulation = new Simulation(cluster)) {
      return plan(simulation, nodes);
    }
  }

  /**
   * What it would be charged once all GPU pods have ended; nothing if it could not start even then.
   */
  default List<Charge> cost(Simulation vacated) {
    return plan(vacated, vacated.cluster().nodes()) instanceof Plan plan
        ? plan.charges()
        : List.of();
  }

  /** What it would be charged at least, wherever it went; nothing if that is not known. */
  default List<Charge> leastCharges(Cluster cluster) {
    return List.of();
  }

  /**
   * Each bill that it could get on the nodes as they are, whatever runs there; none if that is not
   * known.
   */
  default Set<List<Charge>> possibleCharges(Cluster cluster) {
    return Set.of();
  }

  /** The GPU resource to hold for it, if smaller waiters could pass it for ever. */
  default Optional<String> resourceToHold() {
    return Optional.empty();
  }

  /** One plan may use nodes with equal domains together. Null for a node that it cannot use. */
  default @Nullable Object domainOf(NodeState node) {
    return node.name();
  }

  /**
   * The ways to group nodes into the places in which victims are sought for it, narrowest first.
   */
  default List<Function<NodeState, @Nullable Object>> places() {
    return List.of(this::domainOf);
  }

  /** The waiter, if it is a single pod. */
  default @Nullable PodFact asPod() {
    return null;
  }

  /** Whether it has affinity or spread rules, or that is not known. */
  default boolean hasRulesAboutPods() {
    return true;
  }
}
