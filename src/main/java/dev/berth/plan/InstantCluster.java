package dev.berth.plan;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.explain.DryRun;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.GpuReport;
import dev.berth.core.model.pod.Phase;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.model.pod.SharedMaps;
import dev.berth.core.model.pod.Sharing;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.pods.ReleaseMarks;
import dev.berth.core.scheduler.Scheduler;
import dev.berth.core.score.Policy;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The real scheduler in a cluster where every write succeeds at once, and a released pod runs at
 * once.
 */
final class InstantCluster {
  /** Hears what the scheduler does to pods. */
  interface Listener {
    void started(String uid);

    void evicted(String uid);
  }

  private final SchedulerConfig rules;
  private final InstantSource clock;
  private final Listener listener;
  private final Scheduler scheduler;
  private final Map<String, PodFact> pods = new HashMap<>();
  private long version;

  InstantCluster(SchedulerConfig rules, Policy policy, InstantSource clock, Listener listener) {
    this.rules = rules;
    this.clock = clock;
    this.listener = listener;
    scheduler = new Scheduler(rules, policy, clock, () -> "g" + ++version);
  }

  void add(Fact fact) {
    scheduler.apply(Change.seen(fact));
  }

  /** Makes a gated pod. */
  void create(Key key, int priority, Demand demand) {
    Sharing sharing =
        demand.share() == null
            ? Sharing.NONE
            : new Sharing(
                List.of(), new SharedMaps(key.name(), true, "main"), GpuReport.NONE, null);
    put(
        pod(
            new Holder(
                new Ref(ObjectKind.POD, key.name(), key),
                priority,
                clock.instant(),
                RunPolicy.USUAL),
            demand,
            sharing,
            null,
            null,
            null));
  }

  void terminate(String uid, Instant due) {
    PodFact pod = requireNonNull(pods.get(uid));
    put(
        pod(
            pod.holder(),
            pod.demand(),
            pod.sharing(),
            pod.scheduling().node(),
            pod.scheduling().release(),
            due));
  }

  void delete(String uid) {
    scheduler.apply(Change.gone(seen(requireNonNull(pods.remove(uid)))));
  }

  Optional<Instant> nextDeadline() {
    return scheduler.nextDeadline();
  }

  /** Runs until nothing is left to do at this time. */
  void settle() {
    for (boolean again = true; again; ) {
      scheduler.work(Integer.MAX_VALUE);
      again = false;
      for (Command command : scheduler.drain()) {
        again |= carryOut(command);
      }
    }
  }

  /** Returns whether the scheduler has heard anything of it. */
  private boolean carryOut(Command command) {
    if (command instanceof Command.Prepare prepare) {
      prepare
          .attempt()
          .placement()
          .groups()
          .forEach(group -> reserve(group, prepare.attempt().placement().node()));
      scheduler.apply(new Outcome.Prepared(prepare.attempt().id()));
    } else if (command instanceof Command.Release release) {
      release(release.attempt());
    } else if (command instanceof Command.RollBack undo) {
      scheduler.apply(new Outcome.RolledBack(undo.attempt()));
    } else if (command instanceof Command.RosterChanged changed && !changed.roster().inUse()) {
      changed.roster().spareReservations().stream()
          .map(Ref::uid)
          .filter(pods::containsKey)
          .forEach(this::delete);
      scheduler.apply(new Outcome.GroupRetired(changed.roster().group()));
    } else if (command instanceof Command.WritePreemption write) {
      scheduler.apply(DryRun.written(write, clock.instant(), ++version));
    } else if (command instanceof Command.EndVictims victims) {
      Set<String> uids =
          victims.pods().keySet().stream()
              .map(Ref::uid)
              .collect(Collectors.toCollection(TreeSet::new));
      uids.forEach(listener::evicted);
      scheduler.apply(new Outcome.VictimsEnded(victims.preemption(), uids, Map.of()));
    } else {
      return false;
    }
    return true;
  }

  private void reserve(String group, @Nullable String node) {
    if (!pods.containsKey(group)) {
      Holder holder =
          Holder.of(new Ref(ObjectKind.POD, group, new Key(rules.reservationNamespace(), group)));
      put(
          pod(
              holder,
              Demand.taking(rules.reservationCost(), null, List.of()),
              new Sharing(List.of(group), null, new GpuReport(group, true, null), null),
              node,
              null,
              null));
    }
  }

  private void release(Attempt attempt) {
    PodFact pod = ReleaseMarks.decided(attempt.pod(), attempt);
    scheduler.apply(new Outcome.Released(attempt.id()));
    put(
        pod(
            pod.holder(),
            pod.demand(),
            pod.sharing(),
            attempt.placement().node(),
            attempt.release(),
            null));
    listener.started(pod.uid());
  }

  private void put(PodFact pod) {
    pods.put(pod.uid(), pod);
    add(seen(pod));
  }

  private static PodSeen seen(PodFact pod) {
    return new PodSeen(pod, "", null, null, List.of(), false);
  }

  /** It is gated unless it has a node. */
  private static PodFact pod(
      Holder holder,
      Demand demand,
      Sharing sharing,
      @Nullable String node,
      Scheduling.@Nullable Release release,
      @Nullable Instant deletionDue) {
    return new PodFact(
        holder.ref(),
        holder.created(),
        holder.priority(),
        Map.of(),
        null,
        node == null ? Phase.PENDING : Phase.RUNNING,
        "",
        deletionDue,
        new Scheduling(
            Scheduling.DEFAULT_SCHEDULER,
            node == null,
            List.of(),
            node,
            release,
            false,
            null,
            RunPolicy.USUAL),
        demand,
        sharing,
        ClaimUse.NONE,
        null,
        null,
        null,
        null,
        Map.of());
  }
}
