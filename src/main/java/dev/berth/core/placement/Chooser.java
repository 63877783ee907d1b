package dev.berth.core.placement;

import dev.berth.core.facts.Notice;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.fit.Bars;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.Fit;
import dev.berth.core.fit.Misfit;
import dev.berth.core.fit.Room;
import dev.berth.core.fit.Verdict;
import dev.berth.core.fit.Volumes;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeAccount;
import dev.berth.core.packing.Offer;
import dev.berth.core.packing.Packer;
import dev.berth.core.packing.Policy;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decides for one pod, and changes nothing. */
final class Chooser {
  private final Cluster cluster;
  private final Rules rules;
  private final Packer packer;
  private final WorkloadCharges workloads;
  private final Holdings holdings;
  private final Supplier<String> groupIds;

  Chooser(
      Cluster cluster,
      Rules rules,
      Packer packer,
      WorkloadCharges workloads,
      Supplier<String> groupIds) {
    this.cluster = cluster;
    this.rules = rules;
    this.packer = packer;
    this.workloads = workloads;
    this.holdings = new Holdings(rules, cluster);
    this.groupIds = groupIds;
  }

  /** What keeps a gated pod from being placed on any node, whatever is free. */
  static @Nullable Notice obstacle(PodFact pod) {
    String invalid = pod.sharing().invalid();
    if (invalid != null) {
      return Reason.INVALID_REQUEST.because(invalid);
    }
    if (!pod.use().isEmpty() && pod.demand().share() != null) {
      return Reason.INVALID_REQUEST.because(
          "a claim holds whole GPUs, so a pod that names one cannot ask for a share");
    }
    if (pod.scheduling().isNative()
        && pod.demand().share() != null
        && pod.sharing().maps() == null) {
      return Reason.INVALID_REQUEST.because(
          "the pod asks for a share, but Berth's webhook did not prepare it for one; create it again");
    }
    List<String> gates = pod.scheduling().otherGates();
    return gates.isEmpty()
        ? null
        : Reason.OTHER_GATES.because(
            "it is placed once its other gates are gone: " + String.join(", ", gates));
  }

  /** Decides among some nodes. The numbers of a wait are then about those alone. */
  Decision decide(PodFact pod, Collection<NodeAccount> nodes) {
    Spending spending = new Spending(pod, cluster, holdings, workloads);
    Notice refusal = spending.refuseAnywhere();
    if (refusal == null && !pod.scheduling().isNative()) {
      refusal = spending.refuse(spending::worstCase);
      refusal = refusal != null ? refusal : spending.refuseShares(List.of());
      if (refusal == null) {
        return new Decision.Placed(null, List.of(), 1, spending.worstCase(pod.demand()));
      }
    }
    if (refusal != null) {
      return new Decision.Waits(refusal, Set.of(Changes.Topic.BUDGETS, Changes.Topic.CLASSES));
    }
    Volumes.Reach reach = cluster.volumes().reach(pod);
    if (reach instanceof Volumes.Reach.Unknown unknown) {
      return new Decision.Waits(
          Reason.VOLUME_NOT_READY.because(unknown.why()), Set.of(Changes.Topic.VOLUMES));
    }
    Fit fit = new Fit(pod, cluster, ((Volumes.Reach.Nodes) reach).allowed(), rules.limitsMemory());
    Decision.Placed quick =
        nodes.size() < cluster.ledger().nodes().size() ? null : shortcut(pod, fit, spending);
    if (quick != null) {
      return quick;
    }
    Policy policy = packer.policy();
    Tally tally = new Tally();
    Offer best = null;
    for (NodeAccount node : nodes) {
      Verdict verdict = fit.check(node);
      if (verdict instanceof Room room) {
        Notice overBudget = spending.refuseOn(node);
        if (overBudget == null) {
          Offer offer = spending.withinLimit(policy.offer(room, pod.demand()), room);
          overBudget = spending.refuseShares(offer.joined());
          best = overBudget == null ? better(best, offer) : best;
        }
        if (overBudget != null) {
          tally.overBudget(overBudget);
        }
      } else if (best == null && verdict instanceof Misfit misfit) {
        tally.add(misfit);
        if (misfit.kind() == Misfit.Kind.NOT_SELECTED && fit.hasRoomOutOfReach(node)) {
          tally.roomOutOfReach();
        }
      }
    }
    return best == null ? tally.waits() : place(pod, best);
  }

  /** Why a pod fits none of these nodes, if that is so. */
  Decision.@Nullable Waits refusal(PodFact pod, Collection<NodeAccount> nodes) {
    return decide(pod, nodes) instanceof Decision.Waits waits ? waits : null;
  }

  /** For a pod with no volumes, rules about others or budget: null means that it fits nowhere. */
  Decision.@Nullable Placed shortcut(PodFact pod) {
    return shortcut(
        pod,
        new Fit(pod, cluster, any -> true, rules.limitsMemory()),
        new Spending(pod, cluster, holdings, workloads));
  }

  /**
   * The best node by the scores that are kept is the best of all, if it passes the other checks.
   */
  private Decision.@Nullable Placed shortcut(PodFact pod, Fit fit, Spending spending) {
    NodeAccount node = packer.best(pod.demand(), fit);
    Offer offer =
        node != null
                && !cluster.bars().suspect(node.name())
                && fit.keptOn(node).amounts().isEmpty()
                && fit.check(node) instanceof Room room
                && spending.refuseOn(node) == null
            ? packer.policy().offer(room, pod.demand())
            : null;
    return offer != null && spending.refuseShares(offer.joined()) == null
        ? place(pod, offer)
        : null;
  }

  /** Whether a decision still stands, after the time that its reservations took. */
  boolean stillStands(PodFact pod, String nodeName) {
    NodeAccount node = cluster.ledger().node(nodeName);
    return node != null
        && cluster.volumes().reach(pod) instanceof Volumes.Reach.Nodes reach
        && new Fit(pod, cluster, reach.allowed(), rules.limitsMemory()).stillSuits(node);
  }

  private Offer better(@Nullable Offer best, Offer offer) {
    if (best == null) {
      return offer;
    }
    Bars bars = cluster.bars();
    int order =
        Boolean.compare(bars.suspect(offer.node().name()), bars.suspect(best.node().name()));
    return (order != 0 ? order : offer.compareTo(best)) < 0 ? offer : best;
  }

  private Decision.Placed place(PodFact pod, Offer offer) {
    long mib = offer.node().gpus().mib();
    return new Decision.Placed(
        offer.node().name(),
        offer.groups(pod.demand(), groupIds),
        mib,
        holdings.charges(pod.demand(), offer.node().name()));
  }
}
