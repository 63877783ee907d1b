package dev.berth.core.explain;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.fairness.Fairness;
import dev.berth.core.fairness.RankedUnit;
import dev.berth.core.gangs.Gang;
import dev.berth.core.gangs.GangCache;
import dev.berth.core.model.Change;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Stored;
import dev.berth.core.model.Tier;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.preemption.PreemptionFact;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.pods.IgnoredRequests;
import dev.berth.core.pods.PodState;
import dev.berth.core.report.Eviction;
import dev.berth.core.report.Forecast;
import dev.berth.core.scheduler.Scheduler;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Runs a scheduler on a snapshot's facts until it has nothing to do, with every write taken to
 * succeed at once.
 */
public final class DryRun {

  private static final Duration PAUSE = GangCache.BRIEF.plusSeconds(1);

  /** Each round decides something or ends, unless the input is at odds with itself. */
  private static final int MAX_ROUNDS = 10_000;

  private final ClusterSnapshot snapshot;
  private final Scheduler scheduler;
  private final Set<Ref> waitingNow;
  private Instant now;
  private long version = Long.MAX_VALUE / 2;

  private final Map<Ref, String> placed = new LinkedHashMap<>();
  private final Map<Ref, WaitingCondition> conditions = new HashMap<>();
  private final Map<Ref, String> deleted = new LinkedHashMap<>();
  private final Map<String, ClaimFact> claims = new LinkedHashMap<>();

  /** Runs, for as long as this much time takes to pass. */
  public DryRun(ClusterSnapshot snapshot, Duration span) {
    this.snapshot = snapshot;
    now = snapshot.now;
    scheduler = snapshot.newScheduler(() -> now);
    scheduler.autoscaling().skipDelay();
    snapshot.facts.forEach(fact -> scheduler.apply(Change.seen(fact)));
    snapshot.all(ClaimFact.class).forEach(this::note);
    snapshot
        .all(PodSeen.class)
        .filter(seen -> seen.waiting() != null)
        .forEach(seen -> conditions.put(seen.pod().ref(), seen.waiting()));
    waitingNow = Set.copyOf(conditions.keySet());
    for (Duration step : List.of(Duration.ZERO, PAUSE, span, PAUSE)) {
      now = now.plus(step);
      settle();
    }
  }

  /**
   * Where a pod would be released to, or a claim be bound. A pod of another scheduler has no node.
   */
  Optional<String> node(Ref subject) {
    ClaimFact claim = claims.get(subject.uid());
    return Optional.ofNullable(claim != null ? claim.status().boundTo() : placed.get(subject));
  }

  @Nullable WaitingCondition condition(Ref subject) {
    return conditions.get(subject);
  }

  /** That of a waiter, or of a pod or a claim that would be placed. */
  Tier tier(String uid) {
    Fairness fairness = scheduler.planners().cluster().fairness();
    RankedUnit placedAs = fairness.units().ofEntry(uid);
    PodState pod = scheduler.pods().get(uid);
    Gang gang = pod == null ? null : scheduler.gangs().of(pod);
    return placedAs != null
        ? placedAs.tier()
        : fairness.rank(gang == null ? uid : gang.id()).tier();
  }

  /** Those that would only begin here are shown as planned. */
  List<Eviction> evictions(Predicate<PreemptionRecord> which) {
    Set<String> begun =
        snapshot
            .all(PreemptionFact.class)
            .map(PreemptionFact::record)
            .filter(PreemptionRecord::evicting)
            .map(PreemptionRecord::name)
            .collect(Collectors.toSet());
    return scheduler.preemptions().stream()
        .filter(which)
        .map(record -> record.with(record.room(), record.victims(), begun.contains(record.name())))
        .flatMap(record -> Eviction.of(record, scheduler.ledger()))
        .toList();
  }

  /** The waiters ahead of one that keep its budgets. */
  List<String> keepingBudgetsFrom(Holder waiter) {
    return scheduler.planners().cluster().quota(waiter).keptFor().stream()
        .map(other -> other.ref().kind().noun() + " " + other.ref())
        .toList();
  }

  /** Each message once for a namespace, since the pods of one owner all have the same. */
  private List<Forecast.Item> warnings() {
    IgnoredRequests ignored = snapshot.scheduler.ignored();
    List<PodFact> pods =
        snapshot
            .all(PodSeen.class)
            .map(PodSeen::pod)
            .filter(pod -> pod.scheduling().node() == null && !ignored.of(pod.uid()).isEmpty())
            .sorted(PodFact.OLDEST_FIRST)
            .toList();
    Map<List<String>, Forecast.Item> found = new LinkedHashMap<>();
    for (PodFact pod : pods) {
      for (String message : ignored.of(pod.uid())) {
        WaitingCondition why = new WaitingCondition(IgnoredRequests.REASON, message);
        found.putIfAbsent(List.of(pod.ref().namespace(), message), item(pod.ref(), "", "", why));
      }
    }
    return List.copyOf(found.values());
  }

  /**
   * What has come of it.
   *
   * @param before by pod, the node of the one that it stands in for
   */
  public Forecast forecast(Map<Key, String> before) {
    Forecast forecast = Forecast.empty();
    forecast.warnings().addAll(warnings());
    forecast.evicted().addAll(evictions(any -> true));
    placed.forEach(
        (pod, node) -> {
          String from = before.getOrDefault(pod.key(), "");
          (from.isEmpty() ? forecast.placed() : forecast.moved())
              .add(item(pod, node, from, WaitingCondition.NONE));
        });
    for (PodFact pod :
        snapshot.all(PodSeen.class).map(PodSeen::pod).sorted(PodFact.OLDEST_FIRST).toList()) {
      if (pod.awaitsRelease() && !placed.containsKey(pod.ref())) {
        WaitingCondition why = conditions.getOrDefault(pod.ref(), WaitingCondition.NONE);
        forecast.waiting().add(item(pod.ref(), "", before.getOrDefault(pod.ref().key(), ""), why));
      }
    }
    Map<String, ClaimFact> earlier =
        snapshot.all(ClaimFact.class).collect(Collectors.toMap(ClaimFact::uid, claim -> claim));
    for (ClaimFact claim : claims.values()) {
      ClaimFact old = earlier.get(claim.uid());
      String from = old == null ? "" : requireNonNullElse(old.status().boundTo(), "");
      String node = requireNonNullElse(claim.status().boundTo(), "");
      Forecast.Item item =
          item(
              claim.ref(), node, from, conditions.getOrDefault(claim.ref(), WaitingCondition.NONE));
      if (node.isEmpty() && !from.isEmpty()) {
        forecast.lost().add(item);
      } else if (!node.equals(from)) {
        (from.isEmpty() ? forecast.placed() : forecast.moved()).add(item);
      } else if (!item.reason().isEmpty()) {
        forecast.waiting().add(item);
      }
    }
    deleted.forEach(
        (subject, why) ->
            forecast.lost().add(item(subject, "", "", new WaitingCondition("Deleted", why))));
    return forecast;
  }

  private void settle() {
    for (int round = 0; round < MAX_ROUNDS; round++) {
      while (scheduler.work(1)) {
        snapshot.checkpoint.run();
      }
      List<Command> commands = scheduler.drain();
      if (commands.isEmpty()) {
        return;
      }
      commands.forEach(this::carryOut);
    }
  }

  private void carryOut(Command command) {
    if (command instanceof Command.Prepare prepare) {
      scheduler.apply(new Outcome.Prepared(prepare.attempt().id()));
    } else if (command instanceof Command.Reserve reserve) {
      scheduler.apply(new Outcome.Prepared(reserve.attempt()));
    } else if (command instanceof Command.RollBack undo) {
      scheduler.apply(new Outcome.RolledBack(undo.attempt()));
    } else if (command instanceof Command.Release release) {
      Attempt attempt = release.attempt();
      placed.put(attempt.pod().ref(), requireNonNullElse(attempt.placement().node(), ""));
      scheduler.apply(new Outcome.Released(attempt.id()));
    } else if (command instanceof Command.Explain explain) {
      conditions.compute(explain.subject(), (subject, old) -> explain.condition());
    } else if (command instanceof Command.Evict evict) {
      deleted.put(evict.subject(), evict.why());
    } else if (command instanceof Command.CreateClaim create) {
      ClaimFact claim =
          new ClaimFact(
              new Ref(
                  ObjectKind.CLAIM,
                  create.vmi().uid() + "/" + create.claim().name(),
                  create.claim()),
              now,
              create.template().className(),
              create.template().count(),
              true,
              create.vmi(),
              false,
              stored(List.of(ClaimFact.FINALIZER)),
              ClaimStatus.NEW,
              null);
      note(claim);
      scheduler.apply(Change.seen(claim));
    } else if (command instanceof Command.WriteClaims write) {
      List<ClaimFact> written = write.writes().stream().map(this::written).toList();
      scheduler.apply(new Outcome.ClaimsWritten(write.id(), written, Set.of(), null));
    } else if (command instanceof Command.WritePreemption write && write.grounds() == null) {
      // The write that lets evictions begin is left unanswered, so the plan stays to be shown.
      scheduler.apply(written(write, now, ++version));
    } else if (command instanceof Command.WriteGang write) {
      GangRecord record = write.record();
      Ref ref = new Ref(ObjectKind.GANG, write.gang().toString(), write.gang());
      scheduler.apply(
          new Outcome.GangWritten(
              write.gang(),
              record == null
                  ? null
                  : new GangFact(
                      ref,
                      write.base() == null ? Instant.MAX : write.base().created(),
                      stored(List.of()),
                      true,
                      record),
              null));
    }
  }

  /** How a write ends that succeeds. */
  public static Outcome written(Command.WritePreemption write, Instant now, long version) {
    PreemptionRecord record = write.record();
    Ref ref = new Ref(ObjectKind.PREEMPTION, write.name(), new Key("", write.name()));
    return Outcome.PreemptionWritten.as(
        write.name(),
        record == null
            ? null
            : new PreemptionFact(
                ref, now, new Stored(Long.toString(version), 1, List.of()), record));
  }

  private ClaimFact written(Command.ClaimWrite write) {
    ClaimFact base = write.base();
    ClaimFact claim =
        new ClaimFact(
            base.ref(),
            base.created(),
            base.className(),
            base.count(),
            base.template(),
            base.owner(),
            base.terminating(),
            stored(base.stored().finalizersWith(ClaimFact.FINALIZER, write.protect())),
            write.status(),
            write.condition());
    note(claim);
    return claim;
  }

  private void note(ClaimFact claim) {
    claims.put(claim.uid(), claim);
    conditions.compute(claim.ref(), (subject, old) -> claim.waiting());
  }

  private Stored stored(List<String> finalizers) {
    return new Stored(Long.toString(++version), 1, finalizers);
  }

  private Forecast.Item item(Ref subject, String node, String from, WaitingCondition condition) {
    return new Forecast.Item(
        subject.kind().noun(),
        subject.namespace(),
        subject.name(),
        node,
        from,
        condition.reason(),
        condition.message(),
        tier(subject.uid()).label(),
        waitingNow.contains(subject));
  }
}
