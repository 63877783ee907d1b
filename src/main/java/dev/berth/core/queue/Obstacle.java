package dev.berth.core.queue;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Limits;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Blocker;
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
   * That of the limit which a blocker names, if it is one. It stands until enough has been freed
   * under that limit. A limit with surge is none, since a waiter may come to be let past it.
   */
  static @Nullable Obstacle ofLimit(Cluster cluster, String tenant, Blocker blocker) {
    if (!(blocker instanceof Blocker.OverLimit over)) {
      return null;
    }
    for (BudgetAccount budget : cluster.budgets().chain(tenant).budgets()) {
      Limits.Limit limit = budget.limits().on(Limits.counterOf(over.key()));
      if (limit != null
          && budget.limits().surge() == 0
          && budget.spec().name().equals(over.budget())) {
        return new FullLimit(budget, limit, budget.used(limit) - (over.needed() - over.limit()));
      }
    }
    return null;
  }

  /**
   * Whether what it is charged depends on nothing that other pods do. Only then is a limit an
   * obstacle.
   */
  static boolean hasFixedPrice(Demand demand) {
    return demand.share() == null && demand.devices().equals(DeviceDemand.NONE);
  }

  /**
   * More than this much is used under a limit. An edit of any budget has all waiters tried again.
   */
  record FullLimit(BudgetAccount budget, Limits.Limit limit, long most) implements Obstacle {
    @Override
    public boolean stands(Cluster cluster, long since) {
      return budget.used(limit) > most;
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
      return !hasFixedPrice(demand)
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

  /**
   * A pod's rules about other pods, or theirs about it, keep it off every node that has room.
   *
   * @param alone whether no pod anywhere meets its affinity, so that room does not matter
   */
  record OtherPods(PodFact pod, boolean alone) implements Obstacle {
    @Override
    public boolean stands(Cluster cluster, long since) {
      if (cluster.neighbours().concernSince(pod, since)) {
        return false;
      }
      List<NodeState> opened = alone ? List.of() : cluster.ledger().openedSince(since);
      NodeFilter filter = opened.isEmpty() ? null : new NodeFilter(pod, cluster);
      return filter == null
          || opened.stream()
              .allMatch(
                  node ->
                      filter.check(node) instanceof FilterFailure failure
                          && failure.kind() != FilterFailure.Kind.HELD);
    }
  }
}
