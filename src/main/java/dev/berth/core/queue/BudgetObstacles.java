package dev.berth.core.queue;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fairness.Units;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.HeldBudgets;
import dev.berth.core.ledger.Limits;
import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.planning.Candidate;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The obstacles that lie in a waiter's budgets. A limit with surge is none, since a waiter may come
 * to be let past it.
 */
public final class BudgetObstacles {
  /** More than this much is used under a limit. */
  private record FullLimit(BudgetAccount budget, Limits.Limit limit, long most)
      implements Obstacle {
    @Override
    public boolean stands(Cluster cluster, long since) {
      return budget.used(limit) > most;
    }

    @Override
    public List<String> keys() {
      return List.of(budget.spec().name());
    }
  }

  /**
   * Holds leave too little under a limit. It takes {@link Behind} to keep them ahead of the waiter.
   */
  private record KeptLimit(Quota.Kept kept) implements Obstacle {
    @Override
    public boolean stands(Cluster cluster, long since) {
      for (HeldBudgets.Hold hold : kept.holds()) {
        if (!cluster.heldBudgets().has(hold)) {
          return false;
        }
      }
      return kept.isTooMuch();
    }

    @Override
    public List<String> keys() {
      return kept.holds().stream()
          .flatMap(hold -> hold.chain().budgets().stream())
          .map(budget -> budget.spec().name())
          .toList();
    }
  }

  /**
   * Nothing has changed in a namespace's guarantee, share, allowance, tiers or place in the order.
   */
  private record SameTiers(String namespace, long revision) implements Obstacle {
    @Override
    public boolean stands(Cluster cluster, long since) {
      return cluster.fairness().shares().revision(namespace) == revision;
    }

    @Override
    public List<String> keys() {
      return List.of(namespace);
    }
  }

  /**
   * A namespace's waiters that ask for this are served after one that has a hold.
   *
   * @param inOneRank whether that is so when both have the same rank
   */
  private record Behind(Holder first, String namespace, Map<Demand, Long> asks, boolean inOneRank)
      implements Obstacle {
    @Override
    public boolean stands(Cluster cluster, long since) {
      int order =
          cluster.fairness().rank(first.uid()).compareTo(cluster.fairness().rank(namespace, asks));
      return order < 0 || (order == 0 && inOneRank);
    }

    @Override
    public List<String> keys() {
      return List.of(namespace, first.tenant());
    }
  }

  /** No node has changed, and so no price. */
  private record SameNodes(long revision) implements Obstacle {
    @Override
    public boolean stands(Cluster cluster, long since) {
      return cluster.ledger().nodeFacts() == revision;
    }

    @Override
    public List<String> keys() {
      return List.of();
    }
  }

  private record AllOf(List<Obstacle> parts) implements Obstacle {
    @Override
    public boolean stands(Cluster cluster, long since) {
      for (Obstacle part : parts) {
        if (!part.stands(cluster, since)) {
          return false;
        }
      }
      return true;
    }

    @Override
    public List<String> keys() {
      return parts.stream()
          .flatMap(part -> requireNonNull(part.keys()).stream())
          .distinct()
          .toList();
    }
  }

  private BudgetObstacles() {}

  /** The one that explains why a candidate waits, or null. */
  public static @Nullable Obstacle of(Cluster cluster, Candidate candidate, WaitingCondition why) {
    Holder waiter = candidate.holder();
    if (Reason.NO_GUARANTEE.isOf(why) || Reason.ALLOWANCE_SPENT.isOf(why)) {
      return cluster.fairness().checkFor(waiter).checkAnywhere() == null
          ? null
          : new SameTiers(waiter.tenant(), cluster.fairness().shares().revision(waiter.tenant()));
    }
    boolean held = Reason.HELD_FOR_OTHER.isOf(why) && cluster.heldBudgets().size() > 0;
    if (!held && !Reason.BUDGET.isOf(why)) {
      return null;
    }
    Quota quota = cluster.quota(waiter);
    Obstacle anywhere = against(cluster, waiter, quota, candidate.leastCharges(cluster), held);
    Obstacle sameNodes = new SameNodes(cluster.ledger().nodeFacts());
    if (anywhere != null) {
      // The cheapest DRA device is the cheapest that some node has.
      return cluster.devices().enabled() ? new AllOf(List.of(sameNodes, anywhere)) : anywhere;
    }
    if (held && quota.keptFor().isEmpty()) {
      return null;
    }
    Set<List<Charge>> possible = candidate.possibleCharges(cluster);
    List<Obstacle> each =
        possible.stream()
            .flatMap(charges -> Stream.ofNullable(against(cluster, waiter, quota, charges, held)))
            .toList();
    return each.isEmpty() || each.size() < possible.size()
        ? null
        : new AllOf(Stream.concat(Stream.of(sameNodes), each.stream()).toList());
  }

  private static @Nullable Obstacle against(
      Cluster cluster, Holder waiter, Quota quota, List<Charge> charges, boolean held) {
    for (BudgetAccount budget : quota.chain().budgets()) {
      for (Limits.Limit limit : budget.limits().all()) {
        long asked = limit.of(charges);
        if (asked > 0
            && budget.limits().surge() == 0
            && budget.used(limit) + asked > limit.milli()) {
          return new FullLimit(budget, limit, limit.milli() - asked);
        }
      }
    }
    Quota.Kept all = held ? quota.kept(charges, List.of()) : null;
    if (all == null || all.budget().limits().surge() > 0) {
      return null;
    }
    Quota.Kept kept = all.least();
    Units.Waiting waiting = cluster.fairness().units().waiting(waiter.uid());
    Stream<Obstacle> order =
        kept.holds().stream()
            .map(
                hold ->
                    new Behind(
                        hold.waiter(),
                        waiter.tenant(),
                        waiting == null ? Map.of() : waiting.least(),
                        Holder.SERVING.compare(hold.waiter(), waiter) < 0));
    return new AllOf(Stream.concat(order, Stream.of(new KeptLimit(kept))).toList());
  }
}
