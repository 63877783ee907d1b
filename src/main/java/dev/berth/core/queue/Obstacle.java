package dev.berth.core.queue;

import dev.berth.core.fairness.Fairness;
import dev.berth.core.fairness.Shares;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.HeldCapacity;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Blocked;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One fact that alone keeps a waiter from fitting, and that costs little to check again. Waiters
 * with equal obstacles share the check.
 */
public interface Obstacle {
  /**
   * Whether it certainly still holds.
   *
   * @param since when it was last known to, on the change counter
   */
  boolean stands(Cluster cluster, long since);

  /**
   * The keys of which one must be {@linkplain Changes#touched touched} for it to end, unless a
   * node, a namespace, a class or the tree of budgets changes. Null if any change can end it.
   */
  default @Nullable List<String> keys() {
    return null;
  }

  /**
   * Whether a waiter names it only when it stands, so that it takes no first check of all nodes.
   */
  default boolean isKnownToStand() {
    return false;
  }

  /** A pod's selector and node affinity match no node. */
  record NoneSelected(NodeRules rules) implements Obstacle {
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
   * No domain has enough free GPUs for some pods, on the nodes that they could use.
   *
   * @param domain the node label whose value all pods must share; null if they need not
   */
  record TooFewGpus(
      String resource,
      long each,
      int pods,
      NodeRules rules,
      @Nullable String className,
      @Nullable String domain)
      implements Obstacle {
    /** Null unless the demand is for whole GPUs, with no ResourceClaim. */
    public static @Nullable Obstacle of(
        Cluster cluster, Demand demand, int pods, @Nullable String domain) {
      return demand.share() != null || !demand.devices().equals(DeviceDemand.NONE)
          ? null
          : demand.requests().amounts().keySet().stream()
              .filter(cluster.pricing()::isGpu)
              .min(Comparator.naturalOrder())
              .map(
                  resource ->
                      new TooFewGpus(
                          resource,
                          demand.requests().get(resource),
                          pods,
                          demand.nodeRules(),
                          demand.className(),
                          domain))
              .orElse(null);
    }

    @Override
    public boolean stands(Cluster cluster, long since) {
      boolean gained = false;
      for (NodeState node : cluster.ledger().openedSince(since)) {
        gained |= room(cluster, node) > 0;
      }
      if (!gained) {
        return true;
      }
      Map<String, Long> byDomain = new HashMap<>();
      for (NodeState node : cluster.nodes()) {
        long room = room(cluster, node);
        if (room > 0
            && byDomain.merge(
                    domain == null ? "" : node.node().labels().getOrDefault(domain, ""),
                    room,
                    Long::sum)
                >= pods) {
          return false;
        }
      }
      return true;
    }

    /** At most how many of the pods a node takes. */
    private long room(Cluster cluster, NodeState node) {
      long room = node.free(resource) / each;
      ClassSpec gpuClass =
          room <= 0 || className == null ? null : cluster.classes().spec(className);
      return room > 0
              && node.node().ready()
              && rules.selects(node.node())
              && rules.tolerates(node.node())
              && (gpuClass == null || cluster.classes().matches(gpuClass, node.name()))
          ? room
          : 0;
    }
  }

  /**
   * No node would take a pod even with no other pod's rules and no hold in its way. The pod has
   * only what {@link Demand#ofNodeAlone} keeps.
   */
  record NoNode(PodFact pod) implements Obstacle {
    /** Null if more than a change to a node could give it room. */
    public static @Nullable Obstacle of(Demand demand, Blocked blocked) {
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
  record NoCompany(PodFact pod) implements Obstacle {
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
  record OtherPods(PodFact pod) implements Obstacle {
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
  record HeldNodes(PodFact pod, long tiers) implements Obstacle {
    @Override
    public boolean isKnownToStand() {
      return true;
    }

    public static HeldNodes of(Cluster cluster, PodFact pod) {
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
}
