package dev.berth.core.placement;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.KueueMarks;
import dev.berth.core.facts.Notice;
import dev.berth.core.facts.Owner;
import dev.berth.core.facts.PodFact;
import dev.berth.core.ledger.NodeAccount;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A gated pod that names no claim. */
record PodWaiter(Rank rank, Object line, Tracked pod, Parts parts, Attempts attempts)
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

  static PodWaiter of(Tracked pod, Parts parts, Attempts attempts) {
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
  public Decision.@Nullable Waits attempt(@Nullable Collection<NodeAccount> only) {
    Decision decision =
        parts.chooser().decide(pod.fact, only != null ? only : parts.cluster().ledger().nodes());
    parts.learning().learn(pod, decision);
    if (decision instanceof Decision.Placed placed) {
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
  public Decision.@Nullable Waits attemptLeast(Collection<NodeAccount> nodes) {
    return parts.chooser().refusal(pod.fact.devicesOnly(), nodes);
  }

  @Override
  public void tell(Notice notice) {
    boolean large = StarvingPod.resource(parts, pod.fact).isPresent();
    parts
        .notices()
        .show(
            pod.fact.ref(),
            large ? parts.holds().waits(new StarvingPod(parts, this), notice) : notice);
  }
}
