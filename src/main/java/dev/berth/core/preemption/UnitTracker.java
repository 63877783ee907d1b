package dev.berth.core.preemption;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.ClaimLifecycle;
import dev.berth.core.fairness.Fairness;
import dev.berth.core.fairness.Pools;
import dev.berth.core.fairness.Unit;
import dev.berth.core.fairness.Units;
import dev.berth.core.filter.Cluster;
import dev.berth.core.gangs.Gang;
import dev.berth.core.gangs.GangUnits;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Index;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Sums;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.PodPlanner;
import dev.berth.core.pods.PodOwner;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the units of fair sharing in step with the pods, gangs and claims. It does nothing until a
 * budget or a pod opts in.
 */
public final class UnitTracker implements PodOwner {
  /** A pod that is still there this long after its deletion was due is not counted on to go. */
  private static final Duration STUCK_AFTER = Duration.ofMinutes(1);

  private final Cluster cluster;
  private final Fairness fairness;
  private final Units units;
  private final Pods pods;
  private final ClaimLifecycle claims;
  private final GangUnits gangs;
  private final Timers timers;
  private final Set<Ref> changed = new LinkedHashSet<>();

  /** By gang, the ids of its units. */
  private final Map<String, List<String>> unitsOfGang = new HashMap<>();

  private final Index<String, PodState> waitingByController = new Index<>();
  private final Map<String, Runnable> unindex = new HashMap<>();
  private Consumer<String> listener = uid -> {};
  private boolean active;
  private boolean wanted;

  public UnitTracker(
      Cluster cluster, Pods pods, ClaimLifecycle claims, GangUnits gangs, Timers timers) {
    this.cluster = cluster;
    this.pods = pods;
    this.claims = claims;
    this.gangs = gangs;
    this.timers = timers;
    fairness = cluster.fairness();
    units = fairness.units();
    pods.addOwner(this);
    cluster.ledger().onHolderChange(holder -> touch(holder.ref()));
    claims.onChange(holder -> touch(holder.ref()));
    gangs.gangs().onChange(gang -> touch(Ref.ofGang(gang.key())));
  }

  boolean active() {
    return active;
  }

  void activate() {
    wanted = true;
  }

  /**
   * Tells a listener the uid of each pod, claim and gang that was looked at again, and of a waiting
   * pod's controller.
   */
  void onChange(Consumer<String> given) {
    listener = given;
  }

  List<String> unitsOf(Ref gang) {
    return unitsOfGang.getOrDefault(gang.uid(), List.of());
  }

  /** The gated pods of a controller that are placed by themselves. */
  List<PodState> waitingOf(String controller) {
    return waitingByController.get(controller);
  }

  @Override
  public void podChanged(PodState pod) {
    wanted |= pod.fact().scheduling().policy().optsIn();
    touch(pod.ref());
  }

  /** Whether a pod is due to go within the grace that a victim gets. */
  boolean isDueSoon(PodState pod) {
    Instant due = pod.fact().deletionDue();
    // The API has that time in whole seconds, and by another machine's clock.
    return due != null
        && !due.isAfter(timers.now().plus(fairness.config().maxGrace()).plusSeconds(2));
  }

  boolean isStuck(String uid) {
    PodState pod = pods.get(uid);
    Instant due = pod == null || !pod.active() ? null : pod.fact().deletionDue();
    return due != null && !timers.now().isBefore(due.plus(STUCK_AFTER));
  }

  /** Applies the changes since the last call, and what follows for the tiers. */
  public void catchUp() {
    if (!active) {
      fairness.shares().refresh();
      if (!wanted && !fairness.shares().inUse()) {
        return;
      }
      begin();
    }
    while (!changed.isEmpty()) {
      Sums.take(changed).forEach(this::update);
    }
    fairness.shares().refresh();
  }

  private void begin() {
    active = true;
    pods.all().forEach(pod -> touch(pod.ref()));
    claims.cache().all().forEach(claim -> touch(claim.fact().ref()));
    gangs.gangs().all().forEach(gang -> touch(Ref.ofGang(gang.key())));
    cluster.ledger().usages().forEach(usage -> touch(usage.holder().ref()));
    // Those that wait already do not watch for changes of tiers yet. All watch the classes.
    cluster.changes().changed(Changes.Topic.CLASSES);
  }

  private void touch(Ref ref) {
    if (active) {
      changed.add(ref);
    }
  }

  private void update(Ref ref) {
    switch (ref.kind()) {
      case POD -> updatePod(ref.uid());
      case GANG -> updateGang(ref);
      default -> updateOther(ref);
    }
    listener.accept(ref.uid());
  }

  private void updatePod(String uid) {
    PodState pod = pods.get(uid);
    Usage usage = pod == null || gangs.inSlot(pod) ? null : cluster.ledger().usage(uid);
    Instant due =
        pod == null || usage == null || usage.charges().isEmpty() ? null : pod.fact().deletionDue();
    boolean soon = pod != null && due != null && isDueSoon(pod);
    boolean stuck = soon && isStuck(uid);
    boolean leaving = pod != null && soon && !stuck && !pods.rollouts().hasSuccessor(pod);
    timers.at(
        "leaving/" + uid,
        Optional.ofNullable(stuck ? null : due)
            .map(time -> soon ? time.plus(STUCK_AFTER) : time.minus(fairness.config().maxGrace())),
        () -> Stream.ofNullable(pod).forEach(this::podChanged));
    if (units.setLeaving(uid, leaving ? due : null)) {
      cluster.changes().changed(Changes.Topic.FAIRNESS);
    }
    put(uid, pod == null || usage == null || stuck || leaving ? null : unit(pod, usage, soon));
    Units.Waiting waiting = pod == null ? null : waiting(pod);
    units.putWaiting(uid, waiting);
    index(uid, waiting == null ? null : pod);
  }

  private @Nullable Unit unit(PodState pod, Usage usage, boolean dueSoon) {
    Map<String, Long> gpus = fairness.pools().heldBy(Stream.of(usage));
    boolean asks = usage.holder().policy().preemptible() && !pod.fact().terminating();
    return gpus.isEmpty()
        ? null
        : new Unit(
            usage.holder(),
            dueSoon ? Unit.State.TERMINATING : Unit.State.RUNNING,
            pod.started(),
            gpus,
            asks ? Map.of(Pools.ask(pod.decidedOn().demand()), 1L) : Map.of(),
            List.of(usage.id()),
            List.of());
  }

  private Units.@Nullable Waiting waiting(PodState pod) {
    PodFact fact = pod.fact();
    if (!fact.awaitsRelease()
        || pod.assumed() != null
        || PodPlanner.obstacle(fact) != null
        || gangs.gangs().releases(pod)) {
      return null;
    }
    return asking(
        fact.holder(), claims.hasClaims(fact) ? claims.ordered(fact) : List.of(fact.demand()));
  }

  private static Units.@Nullable Waiting asking(Holder holder, List<Demand> demands) {
    Map<Demand, Long> asks = new HashMap<>();
    demands.forEach(demand -> Sums.add(asks, Pools.ask(demand), 1));
    return asks.isEmpty() ? null : new Units.Waiting(holder, asks, asks);
  }

  private void index(String uid, @Nullable PodState waiting) {
    Stream.ofNullable(unindex.remove(uid)).forEach(Runnable::run);
    Owner controller = waiting == null ? null : waiting.fact().controller();
    if (waiting != null && controller != null) {
      waitingByController.set(controller.uid(), waiting, true);
      unindex.put(uid, () -> waitingByController.set(controller.uid(), waiting, false));
      listener.accept(controller.uid());
    }
  }

  /** A pod is a unit of its own whenever it is in no slot. */
  private void updateGang(Ref ref) {
    Gang gang = gangs.gangs().get(ref.key());
    List<Unit> now = gang == null ? List.of() : gangs.running(gang);
    Set<String> ids =
        now.stream().map(Unit::id).collect(Collectors.toCollection(LinkedHashSet::new));
    unitsOf(ref).stream().filter(id -> !ids.contains(id)).forEach(id -> put(id, null));
    unitsOfGang.compute(ref.uid(), (uid, old) -> ids.isEmpty() ? null : List.copyOf(ids));
    for (PodState pod : gang == null ? List.<PodState>of() : gangs.pods(gang)) {
      if (pod.node() != null) {
        updatePod(pod.fact().uid());
      }
    }
    now.forEach(unit -> put(unit.id(), unit));
    units.putWaiting(ref.uid(), gang == null ? null : gangs.waiting(gang));
  }

  /** A claim, or the part of a Workload that has no pods yet. */
  private void updateOther(Ref ref) {
    Usage charged = cluster.ledger().usage(ref.uid());
    Map<String, Long> gpus = fairness.pools().heldBy(Stream.ofNullable(charged));
    put(
        ref.uid(),
        charged == null || gpus.isEmpty()
            ? null
            : new Unit(
                charged.holder(),
                Unit.State.RUNNING,
                charged.holder().created(),
                gpus,
                Map.of(),
                cluster.ledger().usagesOf(charged.holder()).stream().map(Usage::id).toList(),
                List.of()));
    Claim claim = claims.cache().get(ref.uid());
    units.putWaiting(
        ref.uid(),
        claim == null ? null : asking(claim.holder(), claims.ordered(claim).stream().toList()));
  }

  /** The end of a unit's run time, and of its turn, can give a waiter a victim. */
  private void put(String id, @Nullable Unit unit) {
    units.put(id, unit);
    Duration turn = fairness.config().turn();
    wakeAt("end/" + id, Optional.ofNullable(unit).flatMap(Unit::end));
    wakeAt(
        "turn/" + id,
        Optional.ofNullable(turn.isZero() ? null : unit).map(each -> each.released().plus(turn)));
  }

  private void wakeAt(String timer, Optional<Instant> time) {
    timers.at(
        timer,
        time.filter(timers.now()::isBefore),
        () -> cluster.changes().changed(Changes.Topic.FAIRNESS));
  }
}
