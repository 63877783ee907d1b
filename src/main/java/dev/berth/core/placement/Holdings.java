package dev.berth.core.placement;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Quantities;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Scheduling;
import dev.berth.core.facts.Share;
import dev.berth.core.ledger.Holding;
import dev.berth.core.ledger.Stake;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a pod holds, from its fact alone, so that a new process arrives at the same ledger. */
final class Holdings {
  private final Rules rules;

  Holdings(Rules rules) {
    this.rules = rules;
  }

  /** A finished pod holds nothing, nor does one that Berth still gates. */
  @Nullable Holding of(PodFact pod) {
    if (pod.finished() || pod.scheduling().gated()) {
      return null;
    }
    String node = pod.scheduling().countsOn();
    List<Charge> charges = charges(pod);
    if (node == null && charges.isEmpty()) {
      return null;
    }
    return holding(pod, node, stake(pod), charges);
  }

  /** What a pod holds from the decision until the watch shows its release. */
  Holding assumed(PodFact pod, Decision.Placed placed) {
    Share share = pod.demand().share();
    Stake stake = share == null ? null : new Stake.Uses(placed.groups(), share, true, false);
    return holding(pod, placed.node(), stake, placed.charges());
  }

  /** What a demand costs its tenant on a node with GPUs of this size. */
  List<Charge> charges(Demand demand, long gpuMib) {
    List<Charge> charges = new ArrayList<>(wholeGpus(demand));
    Share share = demand.share();
    if (share != null) {
      charges.add(new Charge(Resources.GPU, share.charge(gpuMib)));
    }
    return List.copyOf(charges);
  }

  private List<Charge> charges(PodFact pod) {
    Scheduling.Release release = pod.scheduling().release();
    if (release != null) {
      return release.charges();
    }
    return rules.isReservation(pod) ? List.of() : wholeGpus(pod.demand());
  }

  private List<Charge> wholeGpus(Demand demand) {
    return rules.gpuResources().stream()
        .filter(resource -> demand.requests().get(resource) > 0)
        .sorted()
        .map(
            resource ->
                new Charge(
                    resource,
                    Quantities.milli(BigDecimal.valueOf(demand.requests().get(resource)))))
        .toList();
  }

  private @Nullable Stake stake(PodFact pod) {
    List<String> groups = pod.sharing().groups();
    if (rules.isReservation(pod)) {
      return new Stake.Reserves(groups, !pod.terminating());
    }
    Share share = pod.demand().share();
    if (share == null && pod.sharing().invalid() != null) {
      // It uses the GPU, and how much of it cannot be told.
      share = Share.ofFraction(BigDecimal.ONE, 1);
    }
    return share == null || groups.isEmpty()
        ? null
        : new Stake.Uses(groups, share, false, pod.terminating());
  }

  private static Holding holding(
      PodFact pod, @Nullable String node, @Nullable Stake stake, List<Charge> charges) {
    Demand demand = pod.demand();
    return new Holding(
        node, demand.requests(), demand.hostPorts(), stake, pod.ref().namespace(), charges);
  }
}
