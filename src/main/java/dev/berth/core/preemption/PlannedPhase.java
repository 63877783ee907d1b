package dev.berth.core.preemption;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.model.preemption.PreemptionRecord.Room;
import dev.berth.core.model.preemption.PreemptionRecord.Victim;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Looks after a preemption until its victims may be evicted. No pod is touched here. */
final class PlannedPhase {
  /**
   * How long after its time a preemption may still be waiting to be stored, beyond a victim's
   * grace.
   */
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private final Cluster cluster;
  private final Pods pods;
  private final PreemptionPlanner planner;
  private final Records records;
  private final Timers timers;
  private final NavigableSet<Preemption> ripe = new TreeSet<>(Preemption.OLDEST_FIRST);

  PlannedPhase(PreemptionPlanner planner, Records records, Timers timers) {
    this.planner = planner;
    this.records = records;
    this.timers = timers;
    cluster = planner.planners().cluster();
    pods = planner.pods();
  }

  void review(Preemption preemption) {
    PreemptionCache cache = records.cache();
    if (cache.waiting(preemption) == null) {
      records.drop(preemption);
      return;
    }
    List<Victim> victims =
        preemption.record.victims().stream()
            .filter(
                victim ->
                    cache.unitsOf(preemption, victim).stream()
                        .anyMatch(id -> cluster.fairness().units().get(id) != null))
            .map(
                victim ->
                    victim.isGang()
                        ? victim.with(
                            planner.gangs().podsOf(victim).stream().map(PodState::ref).toList())
                        : victim)
            .toList();
    List<Room> room =
        preemption.record.room().stream()
            .filter(
                each ->
                    each.move() == null
                        || victims.stream()
                            .anyMatch(victim -> victim.unit().equals(each.move().pod())))
            .toList();
    records.set(preemption, preemption.record.with(room, victims, false));
    List<Room> left = preemption.ways.isEmpty() ? preemption.room() : planner.roomLeft(preemption);
    if (left == null) {
      // Planning again at once could come to the same room, and never end.
      planner.backoffs().pause(preemption.waiter());
      records.drop(preemption);
      return;
    }
    if (!left.equals(preemption.room())) {
      records.set(preemption, Records.withRoom(preemption.record, left));
    }
    schedule(preemption);
  }

  /** Has a preemption begun when it is due, or given up when it is long overdue. */
  void schedule(Preemption preemption) {
    Instant notBefore = preemption.record.notBefore();
    Instant overdue =
        Collections.max(List.of(notBefore, preemption.since))
            .plus(cluster.fairness().config().maxGrace())
            .plus(PATIENCE.multipliedBy(2));
    Instant now = timers.now();
    if (!now.isBefore(overdue)) {
      planner.backoffs().pause(preemption.waiter());
      records.drop(preemption);
      return;
    }
    timers.at(
        "preemption/" + preemption.name,
        now.isBefore(notBefore) ? notBefore : overdue,
        () -> records.cache().touch(preemption));
    if (!now.isBefore(notBefore) && !preemption.record.victims().isEmpty()) {
      ripe.add(preemption);
    }
  }

  /**
   * Checks the oldest preemption that is due, and asks for the write that lets it begin. Returns
   * false if none is due.
   */
  boolean beginNext() {
    Preemption preemption = ripe.pollFirst();
    if (preemption == null) {
      return false;
    }
    // Whatever it waits for here has it looked at again.
    if (preemption.equals(records.cache().named(preemption.name))
        && preemption.planned()
        && !preemption.ways.isEmpty()
        && records.writes().isStored(preemption.name)
        && !waitsForOthers(preemption)) {
      begin(preemption, planner.verify(preemption));
    }
    return true;
  }

  /** Takes in the end of the write that was to let evictions begin. */
  void written(Preemption preemption, Outcome.PreemptionWritten outcome) {
    if (outcome.failure() != null) {
      preemption.record.victims().stream()
          .filter(Victim::isGang)
          .forEach(victim -> planner.gangs().setEvicting(victim, false));
      records.set(
          preemption,
          preemption.record.with(preemption.record.room(), preemption.record.victims(), false));
    } else if (!outcome.refused().isEmpty()) {
      outcome.refused().keySet().forEach(planner.backoffs()::leaveAlone);
      records.announceAbandoned(preemption, EvictingPhase.refusal(outcome.refused()));
      records.drop(preemption);
    } else if (outcome.outdated()) {
      planner.backoffs().pause(preemption.waiter());
      records.drop(preemption);
    } else {
      preemption.confirmed = true;
      preemption.since = timers.now();
    }
  }

  private void begin(Preemption preemption, @Nullable PreemptionRecord verified) {
    if (verified == null) {
      // Planning counts more on other preemptions than this check does, and could come to the same
      // again.
      planner.backoffs().pause(preemption.waiter());
      records.drop(preemption);
      return;
    }
    boolean evicts = !verified.victims().isEmpty();
    boolean changed = !verified.victims().equals(preemption.record.victims());
    records.set(
        preemption,
        verified.with(verified.room(), verified.victims(), evicts),
        evicts ? grounds(verified) : null);
    verified.victims().stream()
        .filter(Victim::isGang)
        .forEach(victim -> planner.gangs().setEvicting(victim, true));
    for (Preemption other :
        preemption.nodes().stream()
            .flatMap(node -> records.cache().near(node).stream())
            .distinct()
            .toList()) {
      if (other.planned() && changed) {
        records.cache().touch(other);
      } else if (other.planned() && !other.equals(preemption)) {
        schedule(other);
      }
    }
  }

  /**
   * For a victim's release to be seen, or for an older preemption that it may count on to begin.
   */
  private boolean waitsForOthers(Preemption preemption) {
    return preemption.record.victims().stream()
            .flatMap(victim -> victim.pods().stream())
            .map(pod -> pods.get(pod.uid()))
            .anyMatch(pod -> pod != null && pod.assumed() != null)
        || preemption.nodes().stream()
            .flatMap(node -> records.cache().near(node).stream())
            .anyMatch(
                other ->
                    other.order < preemption.order
                        && other.planned()
                        && !other.record.victims().isEmpty()
                        && !other.record.notBefore().isAfter(timers.now()));
  }

  private Command.Grounds grounds(PreemptionRecord record) {
    Ref waiter = record.waiter();
    List<BudgetSpec> budgets =
        Stream.concat(Stream.of(waiter), record.victims().stream().map(Victim::unit))
            .map(Ref::namespace)
            .distinct()
            .flatMap(namespace -> cluster.budgets().chain(namespace).budgets().stream())
            .filter(budget -> cluster.budgets().has(budget.spec()))
            .map(BudgetAccount::spec)
            .distinct()
            .toList();
    return new Command.Grounds(
        waiter.kind() == ObjectKind.GANG
            ? requireNonNull(planner.gangs().gangs().get(waiter.key())).waiting().get(0).ref()
            : waiter,
        budgets);
  }
}
