package dev.berth.core.queue;

import dev.berth.core.fairness.Fairness;
import dev.berth.core.fairness.Shares;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.HeldCapacity;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The obstacles of a pod that waits alone. */
public final class PodObstacles {
  /** A pod's selector and node affinity match no node. */
  private record NoneSelected(NodeRules rules) implements Obstacle {
    @Override
    public boolean stands(Cluster cluster, long since) {
      return cluster.ledger().openedSince(since).stream()
          .noneMatch(node -> rules.selects(node.node()));
    }

    @Override
    public List<String> keys() {
      return List.of();
    }
  }

  /**
   * No node would take a pod even with no other pod's rules and no hold in its way. The pod has
   * only what {@link Demand#ofNodeAlone} keeps.
   */
  private record NoNode(PodFact pod) implements Obstacle {
    /** Null if more than a change to a node could give it room. */
    static @Nullable Obstacle of(Demand demand, Blocked blocked) {
      return blocked.retryOn().contains(Changes.Topic.SCALING)
              || !demand.devices().equals(DeviceDemand.NONE)
          ? null
          : new NoNode(PodFact.asking("", demand.ofNodeAlone()));
    }

    @Override
    public boolean stands(Cluster cluster, long since) {
      NodeFilter filter = null;
      for (NodeState node : cluster.ledger().openedSince(since)) {
        if (pod.demand().nodeRules().selects(node.node())) {
          filter = filter != null ? filter : new NodeFilter(pod, cluster);
          if (!(filter.checkAlone(node) instanceof FilterFailure failure)
              || failure.kind() == FilterFailure.Kind.SCALING) {
            return false;
          }
        }
      }
      return true;
    }
  }

  /** No pod anywhere meets a pod's affinity. */
  private record NoCompany(PodFact pod) implements Obstacle {
    @Override
    public boolean isKnownToStand() {
      return true;
    }

    @Override
    public boolean stands(Cluster cluster, long since) {
      return !cluster.neighbours().concernSince(pod, since)
          || cluster.neighbours().lacksCompany(pod);
    }

    /** A pod that meets all terms has one of the values that any of them asks for. */
    @Override
    public @Nullable List<String> keys() {
      return pod.demand().podRules().affinity().stream()
          .flatMap(term -> term.pods().requirements().stream())
          .filter(requirement -> requirement.operator().equals("In"))
          .findFirst()
          .map(Requirement::values)
          .orElse(null);
    }
  }

  /** A pod's rules about other pods, or theirs about it, keep it off every node that has room. */
  private record OtherPods(PodFact pod) implements Obstacle {
    @Override
    public boolean isKnownToStand() {
      return true;
    }

    @Override
    public boolean stands(Cluster cluster, long since) {
      return !cluster.neighbours().concernSince(pod, since)
          && fitsNone(pod, cluster, since, failure -> failure.kind() != FilterFailure.Kind.HELD);
    }
  }

  /**
   * Holds leave a pod too little on every node that has room, while the tiers do not let it pass
   * them.
   */
  private record HeldNodes(PodFact pod, long tiers) implements Obstacle {
    @Override
    public boolean isKnownToStand() {
      return true;
    }

    static HeldNodes of(Cluster cluster, PodFact pod) {
      return new HeldNodes(pod, tiers(cluster, pod));
    }

    @Override
    public boolean stands(Cluster cluster, long since) {
      Fairness fairness = cluster.fairness();
      // Once the pod has gone it has no tier, and so no longer stands for those like it.
      return (!fairness.shares().hasMembers() || fairness.units().waiting(pod.uid()) != null)
          && tiers == tiers(cluster, pod)
          && fitsNone(pod, cluster, since, failure -> true);
    }

    private static long tiers(Cluster cluster, PodFact pod) {
      Shares shares = cluster.fairness().shares();
      long latest = shares.revision(pod.ref().namespace());
      for (HeldCapacity.Hold hold : cluster.held().all()) {
        latest = Math.max(latest, shares.revision(hold.waiter().tenant()));
      }
      return latest;
    }
  }

  /** Whether each node that has gained room still turns a pod down, in a way that lasts. */
  private static boolean fitsNone(
      PodFact pod, Cluster cluster, long since, Predicate<FilterFailure> lasts) {
    List<NodeState> opened = cluster.ledger().openedSince(since);
    NodeFilter filter = opened.isEmpty() ? null : new NodeFilter(pod, cluster);
    return filter == null
        || opened.stream()
            .allMatch(
                node -> filter.check(node) instanceof FilterFailure failure && lasts.test(failure));
  }

  private PodObstacles() {}

  /** Those that could explain why it is blocked, the cheapest to check first. */
  public static List<Obstacle> of(
      Cluster cluster, Candidate candidate, PodFact fact, Blocked blocked) {
    Obstacle ofBudgets = BudgetObstacles.of(cluster, candidate, blocked.condition());
    if (ofBudgets != null) {
      return List.of(ofBudgets);
    }
    if (Reason.HELD_FOR_OTHER.isOf(blocked.condition())) {
      return fact.scheduling().isNative()
              && cluster.kept().isEmpty()
              && Set.of(Changes.Topic.CLASSES, Changes.Topic.FAIRNESS)
                  .containsAll(blocked.retryOn())
          ? List.of(HeldNodes.of(cluster, fact))
          : List.of();
    }
    boolean ofPods = Reason.NODE_AFFINITY.isOf(blocked.condition());
    if (!fact.scheduling().isNative() || !(ofPods || Reason.CAPACITY.isOf(blocked.condition()))) {
      return List.of();
    }
    boolean onlyOfPods =
        ofPods
            && blocked.retryOn().contains(Changes.Topic.NEIGHBOURS)
            && fact.demand().volumeClaims().isEmpty()
            && Set.of(Changes.Topic.CLASSES, Changes.Topic.NEIGHBOURS, Changes.Topic.FAIRNESS)
                .containsAll(blocked.retryOn());
    return Stream.of(
            new NoneSelected(fact.demand().nodeRules()),
            ofPods && cluster.neighbours().lacksCompany(fact) ? new NoCompany(fact) : null,
            TooFewGpus.of(cluster, fact.demand(), 1, null),
            onlyOfPods ? new OtherPods(fact) : NoNode.of(fact.demand(), blocked))
        .filter(Objects::nonNull)
        .toList();
  }
}
