package dev.berth.core.placement;

import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.FilterFailure;
import dev.berth.core.fit.FilterResult;
import dev.berth.core.fit.NodeBackoff;
import dev.berth.core.fit.NodeFilter;
import dev.berth.core.fit.Room;
import dev.berth.core.fit.Volumes;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.packing.Offer;
import dev.berth.core.packing.Packer;
import dev.berth.core.packing.Policy;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decides for one pod, and changes nothing. */
final class PodPlanner {
  private final Cluster cluster;
  private final SchedulerConfig rules;
  private final Packer packer;
  private final WorkloadCharges workloads;
  private final PodUsages usages;
  private final Supplier<String> groupIds;

  PodPlanner(
      Cluster cluster,
      SchedulerConfig rules,
      Packer packer,
      WorkloadCharges workloads,
      Supplier<String> groupIds) {
    this.cluster = cluster;
    this.rules = rules;
    this.packer = packer;
    this.workloads = workloads;
    this.usages = new PodUsages(rules, cluster);
    this.groupIds = groupIds;
  }

  /** What keeps a gated pod from being placed on any node, whatever is free. */
  static @Nullable WaitingCondition obstacle(PodFact pod) {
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
  Decision decide(PodFact pod, Collection<NodeState> nodes) {
    PodQuota spending = new PodQuota(pod, cluster, usages, workloads);
    WaitingCondition refusal = spending.refuseAnywhere();
    if (refusal == null && !pod.scheduling().isNative()) {
      refusal = spending.refuse(spending::worstCase);
      refusal = refusal != null ? refusal : spending.refuseShares(List.of());
      if (refusal == null) {
        return new Placement(null, List.of(), 1, spending.worstCase(pod.demand()));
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
    NodeFilter filter =
        new NodeFilter(pod, cluster, ((Volumes.Reach.Nodes) reach).allowed(), rules.limitsMemory());
    Placement quick =
        nodes.size() < cluster.ledger().nodes().size() ? null : shortcut(pod, filter, spending);
    if (quick != null) {
      return quick;
    }
    Policy policy = packer.policy();
    Tally tally = new Tally();
    Offer best = null;
    for (NodeState node : nodes) {
      FilterResult verdict = filter.check(node);
      if (verdict instanceof Room room) {
        WaitingCondition overBudget = spending.refuseOn(node);
        if (overBudget == null) {
          Offer offer = spending.withinLimit(policy.offer(room, pod.demand()), room);
          overBudget = spending.refuseShares(offer.joined());
          best = overBudget == null ? better(best, offer) : best;
        }
        if (overBudget != null) {
          tally.overBudget(overBudget);
        }
      } else if (best == null && verdict instanceof FilterFailure failure) {
        tally.add(failure);
        if (failure.kind() == FilterFailure.Kind.NOT_SELECTED && filter.hasRoomOutOfReach(node)) {
          tally.roomOutOfReach();
        }
      }
    }
    return best == null ? tally.waits() : place(pod, best);
  }

  /** Why a pod fits none of these nodes, if that is so. */
  Decision.@Nullable Waits refusal(PodFact pod, Collection<NodeState> nodes) {
    return decide(pod, nodes) instanceof Decision.Waits waits ? waits : null;
  }

  /** For a pod with no volumes, rules about others or budget: null means that it fits nowhere. */
  @Nullable Placement shortcut(PodFact pod) {
    return shortcut(
        pod,
        new NodeFilter(pod, cluster, any -> true, rules.limitsMemory()),
        new PodQuota(pod, cluster, usages, workloads));
  }

  /**
   * The best node by the scores that are kept is the best of all, if it passes the other checks.
   */
  private @Nullable Placement shortcut(PodFact pod, NodeFilter filter, PodQuota spending) {
    NodeState node = packer.best(pod.demand(), filter);
    Offer offer =
        node != null
                && !cluster.backoff().suspect(node.name())
                && filter.keptOn(node).amounts().isEmpty()
                && filter.check(node) instanceof Room room
                && spending.refuseOn(node) == null
            ? packer.policy().offer(room, pod.demand())
            : null;
    return offer != null && spending.refuseShares(offer.joined()) == null
        ? place(pod, offer)
        : null;
  }

  /** Whether a decision still stands, after the time that its reservations took. */
  boolean stillStands(PodFact pod, String nodeName) {
    NodeState node = cluster.ledger().node(nodeName);
    return node != null
        && cluster.volumes().reach(pod) instanceof Volumes.Reach.Nodes reach
        && new NodeFilter(pod, cluster, reach.allowed(), rules.limitsMemory()).stillSuits(node);
  }

  private Offer better(@Nullable Offer best, Offer offer) {
    if (best == null) {
      return offer;
    }
    NodeBackoff backoff = cluster.backoff();
    int order =
        Boolean.compare(backoff.suspect(offer.node().name()), backoff.suspect(best.node().name()));
    return (order != 0 ? order : offer.compareTo(best)) < 0 ? offer : best;
  }

  private Placement place(PodFact pod, Offer offer) {
    long mib = offer.node().gpus().mib();
    return new Placement(
        offer.node().name(),
        offer.groups(pod.demand(), groupIds),
        mib,
        usages.charges(pod.demand(), offer.node().name()));
  }
}
