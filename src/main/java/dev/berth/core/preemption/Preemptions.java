package dev.berth.core.preemption;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.ClaimLifecycle;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.filter.Cluster;
import dev.berth.core.gangs.GangCache;
import dev.berth.core.gangs.GangUnits;
import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Change;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.preemption.PreemptionFact;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.model.preemption.PreemptionRecord.Room;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.pods.Pods;
import dev.berth.core.queue.Preemptor;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans a preemption for each waiter that may have one, and works out what each change makes due.
 */
public final class Preemptions implements Preemptor {
  /** The waits that a victim could end. */
  private static final Set<Reason> CURABLE =
      EnumSet.of(
          Reason.CAPACITY,
          Reason.HELD_FOR_OTHER,
          Reason.NODE_AFFINITY,
          Reason.NODE_REJECTED,
          Reason.BUDGET,
          Reason.SHARED_GPU_LIMIT,
          Reason.ALLOWANCE_SPENT);

  private final Cluster cluster;
  private final Duration holdAfter;
  private final SchedulingQueue queue;
  private final Timers timers;
  private final UnitTracker tracker;
  private final PreemptionCache cache;
  private final PreemptionWrites writes;
  private final Backoffs backoffs;
  private final PreemptionPlanner planner;
  private final Records records;
  private final PlannedPhase planned;
  private final EvictingPhase evicting;
  private boolean restored;
  private long budgetEdits;

  public Preemptions(
      SchedulerConfig config,
      Planners planners,
      Pods pods,
      ClaimLifecycle claims,
      GangCache gangCache,
      SchedulingQueue queue,
      Timers timers,
      Outbox outbox) {
    this.queue = queue;
    this.timers = timers;
    cluster = planners.cluster();
    holdAfter = config.holdAfter();
    GangUnits gangs = new GangUnits(cluster, gangCache);
    tracker = new UnitTracker(cluster, pods, claims, gangs, timers);
    cache = new PreemptionCache(cluster, pods, tracker, gangs);
    writes = new PreemptionWrites(timers, outbox);
    backoffs = new Backoffs(config.avoidRefused(), pods, gangs, cluster.changes(), timers);
    planner =
        new PreemptionPlanner(
            planners, pods, tracker, gangs, cache, backoffs, new KnownBounds(cluster));
    records = new Records(cache, writes, queue, gangs, outbox);
    planned = new PlannedPhase(planner, records, timers);
    evicting = new EvictingPhase(planner, claims, records, timers);
    queue.setPreemptor(this);
  }

  /** Oldest first. */
  public List<PreemptionRecord> records() {
    return cache.all().stream().map(each -> each.record).toList();
  }

  public int writesInFlight() {
    return writes.size();
  }

  public void apply(Change change, PreemptionFact fact) {
    tracker.activate();
    writes.apply(change, fact);
    Stream.ofNullable(cache.named(fact.ref().name()))
        .filter(each -> !writes.isStored(each.name))
        .forEach(cache::touch);
  }

  public void apply(Outcome.PreemptionWritten outcome) {
    boolean begins = writes.apply(outcome);
    Preemption preemption = cache.named(outcome.name());
    if (preemption != null && begins) {
      planned.written(preemption, outcome);
    }
    if (preemption != null && preemption.planned() && outcome.failure() == null && !begins) {
      planned.schedule(preemption);
    } else if (preemption != null) {
      cache.touch(preemption);
    }
  }

  public void apply(Outcome.VictimsEnded outcome) {
    Preemption preemption = requireNonNull(cache.named(outcome.preemption()));
    evicting.ended(preemption, outcome);
    cache.touch(preemption);
  }

  /**
   * Applies what follows from the changes so far. Returns whether any preemption was looked at,
   * which can change more.
   */
  public boolean catchUp() {
    tracker.catchUp();
    if (!restored) {
      restored = true;
      writes
          .stored()
          .sorted(
              Comparator.comparing(PreemptionFact::created)
                  .thenComparing(fact -> fact.ref().name()))
          .toList()
          .forEach(this::restore);
    }
    if (budgetEdits != cluster.budgets().edits()) {
      budgetEdits = cluster.budgets().edits();
      cache.all().forEach(cache::touch);
    }
    List<Preemption> due = cache.takeDue();
    due.forEach(this::renameOpenedGpus);
    // What has ended keeps no room from those that are checked next.
    due.forEach(records::publish);
    for (Preemption preemption : due) {
      if (preemption.equals(cache.named(preemption.name))) {
        Consumer<Preemption> phase = preemption.planned() ? planned::review : evicting::review;
        phase.accept(preemption);
      }
    }
    return !due.isEmpty();
  }

  /** Takes each GPUPreemption as it is stored, in place of {@link #catchUp}. */
  public void follow() {
    tracker.catchUp();
    writes
        .takeChanged()
        .forEach(
            (name, stored) -> {
              Stream.ofNullable(cache.named(name)).forEach(cache::remove);
              Stream.ofNullable(stored)
                  .filter(Preemptions::isWellNamed)
                  .forEach(fact -> cache.publish(cache.add(fact.record(), timers.now())));
            });
    cache.takeDue().forEach(cache::publish);
    tracker.catchUp();
  }

  /**
   * Begins one preemption that is due. It comes after all waiters, since one of them may fit or
   * need its room. Returns false if none is due.
   */
  public boolean beginNext() {
    return planned.beginNext();
  }

  public void flush() {
    writes.flush();
  }

  @Override
  public Blocked blocked(List<Candidate> ways, Blocked blocked) {
    if (!tracker.active()) {
      return blocked;
    }
    Holder waiter = ways.get(0).holder();
    Preemption preemption = cache.of(waiter.uid());
    if (preemption == null
        && CURABLE.stream().anyMatch(reason -> reason.isOf(blocked.condition()))) {
      preemption = plan(ways);
    } else if (preemption != null && preemption.ways.isEmpty()) {
      cache.touch(preemption);
    }
    if (preemption == null || cache.waiting(preemption) == null) {
      Set<Changes.Topic> retryOn = EnumSet.of(Changes.Topic.FAIRNESS);
      retryOn.addAll(blocked.retryOn());
      return new Blocked(blocked.blocker(), retryOn);
    }
    preemption.ways = ways;
    String failure = writes.failure(preemption.name);
    return new Blocked(
        failure != null ? Reason.writeFailed(failure) : preemption.condition(timers.now()),
        blocked.retryOn());
  }

  @Override
  public boolean mayEvict(Holder waiter) {
    return mayPlan(waiter)
        && (planner.mayFindVictims(waiter) || cluster.fairness().units().anyMovable());
  }

  @Override
  public void forget(String gang) {
    Preemption preemption = cache.of(gang);
    if (preemption != null && !preemption.forgotten) {
      preemption.forgotten = true;
      cache.touch(preemption);
    }
  }

  private void renameOpenedGpus(Preemption started) {
    Map<String, String> opened = new PlannedGpus(cluster).openedFor(started);
    for (Room room : opened.isEmpty() ? List.<Room>of() : started.record.room()) {
      for (Preemption other : List.copyOf(cache.near(room.node()))) {
        records.set(
            other,
            other.record.with(
                PlannedGpus.renamed(other.record.room(), opened),
                other.record.victims(),
                other.record.evicting()));
      }
    }
  }

  /** One that asks for no GPU evicts nothing. */
  private boolean mayPlan(Holder waiter) {
    return tracker.active()
        && waiter.policy().evicts()
        && !waiter.replaces()
        && cache.of(waiter.uid()) == null
        && cluster.kept().of(waiter.uid()) == null
        && !backoffs.evictsNothing(waiter.uid())
        && !cluster.fairness().units().isVictim(waiter.uid())
        && !cluster.fairness().needs(waiter.uid()).isEmpty();
  }

  private @Nullable Preemption plan(List<Candidate> ways) {
    Holder waiter = ways.get(0).holder();
    if (!mayPlan(waiter)) {
      return null;
    }
    PreemptionPlanner.Found found =
        planner.mayFindVictims(waiter) ? first(ways, planner::evictFor) : null;
    if (found == null && cluster.fairness().units().anyMovable()) {
      Instant due = waiter.created().plus(holdAfter);
      timers.at(
          "move/" + waiter.uid(),
          Optional.of(due).filter(timers.now()::isBefore),
          () -> queue.retryHolder(waiter.uid()));
      found = timers.now().isBefore(due) ? null : first(ways, planner::moveFor);
    }
    if (found == null) {
      return null;
    }
    found.displaced().forEach(records::drop);
    Preemption preemption = cache.add(found.record(), timers.now());
    writes.want(preemption.name, preemption.record, null);
    cache.publish(preemption);
    planned.schedule(preemption);
    return preemption;
  }

  private static PreemptionPlanner.@Nullable Found first(
      List<Candidate> ways, Function<Candidate, PreemptionPlanner.@Nullable Found> search) {
    return ways.stream()
        .filter(way -> !way.holder().replaces())
        .map(search)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /**
   * Only at the start is a GPUPreemption believed. From then on it follows what is decided here.
   */
  private void restore(PreemptionFact stored) {
    if (isWellNamed(stored)) {
      Preemption preemption = cache.add(stored.record(), timers.now());
      preemption.confirmed = stored.record().evicting();
      writes.want(preemption.name, preemption.record, null);
      cache.publish(preemption);
      cache.touch(preemption);
    }
  }

  private static boolean isWellNamed(PreemptionFact stored) {
    return stored.ref().name().equals(stored.record().name());
  }
}
