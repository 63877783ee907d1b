package dev.berth.core.queue;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.planning.Candidate;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Keeps smaller waiters from passing one for ever inside its own budget. Its age says whether it
 * has waited long enough, so nothing has to be stored.
 */
public final class BudgetHolds {
  /**
   * How long it is believed that a waiter could start, or could not. Finding out takes a look at
   * every node.
   */
  private static final Duration RECHECK = Duration.ofSeconds(10);

  private final Cluster cluster;
  private final Timers timers;
  private final Duration holdAfter;
  private final Recounts recounts;

  /** By the waiters' needs. They all end together, with the vacated cluster that they rest on. */
  private final Map<Object, List<Charge>> costs = new HashMap<>();

  /** Of waiters with equal needs only the first is tried, so only it may have a hold. */
  private final Map<Object, Holder> keepers = new HashMap<>();

  private final Map<String, Object> needsOfKeeper = new HashMap<>();

  private @Nullable Cluster vacated;
  private long nodeFacts;

  BudgetHolds(Cluster cluster, Timers timers, Duration holdAfter, Recounts recounts) {
    this.recounts = recounts;
    this.cluster = cluster;
    this.timers = timers;
    this.holdAfter = holdAfter;
  }

  /**
   * Gives a waiter that did not fit its hold, or takes it away. One of several GPUs also keeps its
   * budget while it waits for room, or it could lose each in turn.
   *
   * @param needs equal for waiters that ask for the same
   * @param retry has it tried again
   */
  public void blocked(Candidate candidate, Object needs, WaitingCondition why, Runnable retry) {
    Holder waiter = candidate.holder();
    boolean wanted =
        Reason.BUDGET.isOf(why)
            || (Holds.isForRoom(why)
                && !cluster.budgets().chain(waiter.tenant()).isEmpty()
                && candidate.resourceToHold().isPresent());
    Instant due = waiter.created().plus(holdAfter);
    if (!wanted || timers.now().isBefore(due)) {
      forget(waiter.uid());
      timers.at(timer(waiter.uid()), Optional.of(due).filter(time -> wanted), retry);
      return;
    }
    // It needs no hold while one ahead of it lets nobody in.

    List<Charge> cost =
        letsNobodyIn(waiter, candidate.leastCharges(cluster))
            ? List.of()
            : costs.computeIfAbsent(needs, unused -> judge(candidate));
    Holder twin = keepers.getOrDefault(needs, waiter);
    boolean other = !twin.uid().equals(waiter.uid());
    boolean behind = other && Holder.SERVING.compare(twin, waiter) < 0;
    if (other && !behind) {
      forget(twin.uid());
    }
    if (behind || cost.isEmpty() || letsNobodyIn(waiter, cost)) {
      forget(waiter.uid());
      return;
    }
    keepers.remove(needsOfKeeper.put(waiter.uid(), needs));
    keepers.put(needs, waiter);
    cluster.heldBudgets().put(waiter, cost);
  }

  /** Adds to why a waiter waits that it has a hold. */
  public WaitingCondition describe(String waiter, WaitingCondition why) {
    return Reason.BUDGET.isOf(why) && cluster.heldBudgets().has(waiter)
        ? why.saying(why.message() + "; what is freed in its budget is kept for it")
        : why;
  }

  public void forget(String waiter) {
    timers.at(timer(waiter), Optional.empty(), () -> {});
    keepers.remove(needsOfKeeper.remove(waiter));
    cluster.heldBudgets().remove(waiter);
  }

  private boolean letsNobodyIn(Holder waiter, List<Charge> charges) {
    return cluster
            .quota(waiter)
            .checkHolds(charges.stream().map(charge -> charge.withMilli(1)).toList(), List.of())
        != null;
  }

  private List<Charge> judge(Candidate candidate) {
    if (vacated == null) {
      long revision = cluster.revision();
      timers.after(RECHECK, () -> expire(revision));
    }
    if (vacated == null || nodeFacts != cluster.ledger().nodeFacts()) {
      vacated = cluster.vacated().withoutHolds();
      nodeFacts = cluster.ledger().nodeFacts();
    }
    try (Simulation simulation = Simulation.withVacatedBudgets(vacated)) {
      return candidate.cost(simulation);
    }
  }

  private void expire(long judgedAt) {
    costs.clear();
    vacated = null;
    if (cluster.revision() != judgedAt) {
      recounts.repeat();
    }
  }

  private static String timer(String waiter) {
    return "budget-hold/" + waiter;
  }
}
