package dev.berth.core.pods;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Pricing;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.Result;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Plans for a pod that replaces another: with what was kept for it, or with its budgets' surge. */
record ReplicaPlanner(Planners planners, Rollouts rollouts, Successors successors) {
  boolean replaces(PodState pod) {
    Replicas own = rollouts.of(pod);
    return own != null && (!own.kept.isEmpty() || !rollouts.replacedBy(pod).isEmpty());
  }

  /** Whether room is kept for a pod, by the one before it. */
  boolean succeeds(PodState pod) {
    return rollouts.isPaidFor(pod);
  }

  /** A plan uses up what was kept for the pod, so it must be carried out. */
  Result take(PodState pod) {
    Cluster cluster = planners.cluster();
    List<Replicas.Kept> kept = List.copyOf(requireNonNull(rollouts.of(pod)).kept);
    if (kept.isEmpty()) {
      try (Simulation simulation = simulation(pod, rollouts.replacedBy(pod).get(0))) {
        return planners.forPod(pod.fact).plan(simulation, cluster.nodes());
      }
    }
    // Its own preferences choose among all nodes. Failing that, it may pass a hold where a
    // predecessor was.
    Replicas.Kept used = kept.get(0);
    Result result = inPlaceOf(used, pod, false);
    for (int i = 0; result instanceof Blocked && i < kept.size(); i++) {
      if (inPlaceOf(kept.get(i), pod, true) instanceof Plan plan) {
        used = kept.get(i);
        result = plan;
      }
    }
    if (result instanceof Plan) {
      pod.successorUntil = used.until();
      successors.drop(used);
    }
    return result;
  }

  /** Adds to why an extra pod of a rollout waits what would let the rollout go on. */
  WaitingCondition describe(PodState pod, WaitingCondition why) {
    boolean budget = Reason.BUDGET.isOf(why) || Reason.SHARED_GPU_LIMIT.isOf(why);
    return (budget
                || Reason.CAPACITY.isOf(why)
                || Reason.NO_GUARANTEE.isOf(why)
                || Reason.ALLOWANCE_SPENT.isOf(why)
            ? rollouts.rolloutOf(pod)
            : Optional.<String>empty())
        .map(
            name ->
                why.saying(
                    "%s; it is an extra pod of the rollout of Deployment %s, whose old pods stay until it runs: set maxSurge: 0 on the Deployment%s"
                        .formatted(
                            why.message(), name, budget ? ", or raise surge in the budget" : "")))
        .orElse(why);
  }

  private Result inPlaceOf(Replicas.Kept kept, PodState pod, boolean onItsNode) {
    NodeState node = planners.cluster().node(kept.usage().node());
    PodFact fact = pod.fact;
    try (Simulation simulation = simulation(pod, kept.usage())) {
      simulation.remove(kept.usage().id());
      return !onItsNode
          ? planners.forPod(fact).plan(simulation, planners.cluster().nodes())
          : planners
              .forPod(
                  costsNoMore(pod, kept.usage())
                      ? fact.as(fact.holder().pastAllHolds(), fact.demand())
                      : fact)
              .plan(simulation, Stream.ofNullable(node).toList());
    }
  }

  /**
   * A pod that costs no more than the one that it replaces takes nothing that a budget keeps for
   * others.
   */
  private Simulation simulation(PodState pod, Usage replaced) {
    Cluster cluster = planners.cluster();
    Holder holder = pod.fact.holder();
    Quota quota =
        cluster
            .quota(costsNoMore(pod, replaced) ? holder.pastAllHolds() : holder)
            .surging(rollouts.leaving(pod));
    return new Simulation(cluster, any -> quota);
  }

  private boolean costsNoMore(PodState pod, Usage replaced) {
    Pricing pricing = planners.cluster().pricing();
    return Charge.units(pricing.anywhere(pod.fact.demand(), pricing.gpuMib(replaced.node()), null))
        <= Charge.units(replaced.charges());
  }
}
