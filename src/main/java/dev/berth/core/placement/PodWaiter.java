package dev.berth.core.placement;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.KueueMarks;
import dev.berth.core.facts.Owner;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.NodeState;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A gated pod that names no claim. */
record PodWaiter(Rank rank, Object line, PodState pod, Parts parts, Attempts attempts)
    implements Waiter {
  private record Shape(
      String namespace,
      String scheduler,
      @Nullable Owner owner,
      Demand demand,
      @Nullable KueueMarks kueue,
      @Nullable String podGroup,
      int priority,
      List<String> hold) {}

  static PodWaiter of(PodState pod, Parts parts, Attempts attempts) {
    PodFact fact = pod.fact;
    return new PodWaiter(
        Rank.of(fact, false),
        new Shape(
            fact.ref().namespace(),
            fact.scheduling().scheduler(),
            fact.controller(),
            fact.demand(),
            fact.kueue(),
            fact.podGroup(),
            fact.priority(),
            parts.holds().nodes(fact.uid())),
        pod,
        parts,
        attempts);
  }

  @Override
  public Decision.@Nullable Waits attempt(@Nullable Collection<NodeState> only) {
    Decision decision =
        parts.podPlanner().decide(pod.fact, only != null ? only : parts.cluster().ledger().nodes());
    parts.learning().learn(pod, decision);
    if (decision instanceof Placement placed) {
      attempts.begin(pod, placed);
      return null;
    }
    return (Decision.Waits) decision;
  }

  /** What a Workload's pod is charged depends on the others, so it is like no other pod. */
  @Override
  public Object leastNeed() {
    PodFact fact = pod.fact;
    return Workloads.keyOf(fact) != null || !fact.scheduling().isNative()
        ? line
        : List.of(
            fact.ref().namespace(),
            fact.demand().devicesOnly(),
            fact.priority(),
            parts.holds().nodes(fact.uid()));
  }

  @Override
  public Decision.@Nullable Waits attemptLeast(Collection<NodeState> nodes) {
    return parts.podPlanner().refusal(pod.fact.devicesOnly(), nodes);
  }

  @Override
  public void tell(WaitingCondition condition) {
    boolean large = StarvingPod.resource(parts, pod.fact).isPresent();
    parts
        .conditions()
        .show(
            pod.fact.ref(),
            large ? parts.holds().waits(new StarvingPod(parts, this), condition) : condition);
  }
}
