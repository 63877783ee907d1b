package dev.berth.core.pods;

import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Neighbours;
import dev.berth.core.filter.Volumes;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Change;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.cluster.HistogramFact;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.BindFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.PodPlanner;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps the ledger, the rosters, the queue and each {@link PodOwner} in step with each pod. */
public final class Pods {
  /**
   * Most pods get their ResourceClaims within this time, and are not told that they wait for them.
   */
  private static final Duration CLAIMS_TAKE = Duration.ofSeconds(1);

  private final SchedulerConfig config;
  private final SchedulingQueue queue;
  private final Timers timers;
  private final Outbox outbox;
  private final Cluster cluster;
  private final PodUsages usages;
  private final Attempts attempts;
  private final Reservations reservations;
  private final PendingPods pending;
  private final List<PodOwner> lifecycles = new ArrayList<>();
  private final Owners owners = new Owners();
  private final Successors successors;
  private final Rollouts rollouts;
  private final Prepaid prepaid = new Prepaid(lifecycles);
  private final SchedulerRefusals refusals;
  private final Index<String, PodState> chargedByNode = new Index<>();
  private final Map<String, PodState> pods = new HashMap<>();

  /** Those of other schedulers, for a BindRequest that names its pod and is not owned by it. */
  private final Index<Key, PodState> foreign = new Index<>();

  private final BindRequests binds;
  private final ReleaseMarks marks;
  private final PodDevices devices;

  public Pods(
      SchedulerConfig config,
      Planners planners,
      SchedulingQueue queue,
      Timers timers,
      Outbox outbox) {
    this.config = config;
    this.queue = queue;
    this.timers = timers;
    this.outbox = outbox;
    cluster = planners.cluster();
    usages = new PodUsages(config, cluster.pricing());
    reservations = new Reservations(config, cluster, timers);
    refusals =
        new SchedulerRefusals(
            config.refusedAfter(), lifecycles, reservations.backoff(), timers, outbox);
    marks = new ReleaseMarks(outbox);
    devices = new PodDevices(config, cluster, outbox, pods::get);
    attempts =
        new Attempts(
            cluster,
            reservations,
            marks,
            devices.holders().charges(),
            timers,
            outbox,
            this::reconcile);
    successors = new Successors(cluster, timers, config.successorFor());
    rollouts = new Rollouts(cluster, owners, successors);
    pending =
        new PendingPods(
            planners,
            queue,
            attempts,
            new HistogramUpdates(planners.packer(), timers, outbox),
            new ReplicaPlanner(planners, rollouts, successors),
            outbox);
    binds =
        new BindRequests(
            config.role() != SchedulerConfig.Role.NO_BINDING,
            cluster,
            reservations,
            timers,
            outbox,
            this);
  }

  public void addOwner(PodOwner owner) {
    lifecycles.add(owner);
  }

  public @Nullable PodState get(String uid) {
    return pods.get(uid);
  }

  public Stream<PodState> all() {
    return pods.values().stream();
  }

  public Reservations reservations() {
    return reservations;
  }

  public PodDevices devices() {
    return devices;
  }

  /** Looks again at the pods whose ResourceClaims have changed. */
  public void followClaims() {
    for (List<PodState> stale = devices.takeStale();
        !stale.isEmpty();
        stale = devices.takeStale()) {
      for (PodState pod : stale) {
        pod.fact = devices.resolve(pod, pod.fact);
        reconcile(pod);
      }
    }
  }

  public Prepaid prepaid() {
    return prepaid;
  }

  public void apply(Change change, HistogramFact stored) {
    pending.histogram().apply(change, stored);
  }

  public void apply(Change change, OwnerFact owner) {
    owners.apply(change, owner);
    rollouts.ownerChanged(owner);
  }

  /** Applies what follows for Deployments and StatefulSets from the changes so far. */
  public void catchUp() {
    rollouts.catchUp().forEach(pod -> queue.retry(pod.fact.uid()));
  }

  public Owners owners() {
    return owners;
  }

  public Successors successors() {
    return successors;
  }

  public Rollouts rollouts() {
    return rollouts;
  }

  public BindRequests binds() {
    return binds;
  }

  public int altered() {
    return marks.size();
  }

  public Attempts attempts() {
    return attempts;
  }

  public void apply(Change change, PodSeen pod) {
    if (change.gone()) {
      gone(pod);
    } else {
      seen(pod);
    }
  }

  /** Works out anew what the pods on a node cost, after a change to its labels or classes. */
  public void recharge(String node) {
    chargedByNode.get(node).forEach(this::account);
  }

  /** The pods with GPUs that are bound or released to a node, without reservation pods. */
  public List<PodState> chargedOn(String node) {
    return chargedByNode.get(node);
  }

  /** Looks at every pod again, after a system that some may belong to has come or gone. */
  public void reconcileAll() {
    List.copyOf(pods.values()).forEach(this::reconcile);
  }

  @Nullable PodState of(BindFact request) {
    String uid = request.podUid();
    return (uid == null ? foreign.get(request.pod()).stream() : Stream.ofNullable(pods.get(uid)))
        .filter(pod -> request.isFor(pod.fact))
        .reduce((older, newer) -> newer)
        .orElse(null);
  }

  private void seen(PodSeen seen) {
    PodState pod = pods.get(seen.uid());
    PodFact shown = pod == null ? seen.pod() : marks.correct(pod, seen.pod());
    boolean isNew = pod == null;
    pod = pod == null ? new PodState(shown, timers.now()) : pod;
    DeviceDemand named = pod.devices;
    pods.put(shown.uid(), pod);
    devices.name(pod, shown.demand().devices());
    PodFact fact = devices.resolve(pod, shown);
    boolean changed = isNew || !pod.fact.equals(fact) || !named.equals(pod.devices);
    if (isNew) {
      pod.fact = fact;
      // One that already says why it waits was seen by an earlier process.
      pod.learnt = seen.waiting() != null;
      if (fact.awaitsRelease() && Reason.WRITE_FAILED.isOf(seen.waiting())) {
        pod.writeFailed(seen.waiting(), timers.now());
      }
      foreign.set(fact.scheduling().isNative() ? null : fact.ref().key(), pod, true);
      if (seen.hold() != null && queue.holds().restoring()) {
        queue.holds().restore(pending.waiter(pod), List.of(seen.hold()));
      }
    }
    pod.version = seen.version();
    pod.preempted = seen.preempted();
    outbox.conditions().observe(fact.ref(), seen.waiting());
    if (changed) {
      pod.fact = fact;
      attempts.observe(pod);
      reconcile(pod);
    } else {
      clearNoticeIfDone(fact);
    }
    String hold = queue.holds().nodes(fact.uid()).stream().findFirst().orElse(null);
    if (!Objects.equals(hold, seen.hold())) {
      outbox.send(new Command.StoreHold(fact.ref(), hold));
    }
  }

  private void gone(PodSeen last) {
    PodFact fact = last.pod();
    if (config.isReservation(fact)) {
      // It may have come and gone unseen, while someone waits for it.
      seen(last);
    }
    PodState pod = pods.remove(fact.uid());
    if (pod != null) {
      pod.gone = true;
      pod.preempted |= last.preempted();
      attempts.end(pod);
      marks.forget(pod);
      foreign.set(fact.ref().key(), pod, false);
      binds.podGone(fact);
      queue.remove(fact.uid());
      refusals.close(fact.uid());
      outbox.conditions().forget(fact.ref());
      reservations.rosters().remove(fact.uid());
      count(pod, null);
      devices.name(pod, DeviceDemand.NONE);
      queue.holds().forget(fact.uid());
      cluster.neighbours().put(fact.uid(), null);
      cluster.volumes().mount(fact.uid(), null);
      cluster.backoff().setScalingPod(fact.uid(), false);
    }
  }

  /** Ends a gated pod's back-off, and has it tried again. */
  public void retry(PodState pod) {
    attempts.observe(pod);
    reconcile(pod);
  }

  public void reconcile(PodState pod) {
    PodFact fact = pod.fact;
    account(pod);
    enqueue(pod);
    if (fact.refusal() != null) {
      refusals.observe(fact);
    } else {
      refusals.close(fact.uid());
    }
    clearNoticeIfDone(fact);
  }

  void account(PodState pod) {
    PodFact fact = pod.fact;
    Attempt assumed = pod.assumed();
    Usage usage;
    BindFact request = binds.underWay(fact);
    if (assumed == null && request != null) {
      usage = usages.requested(fact, request);
      // The request keeps its shared GPUs. Labels that the pod has already do not make it a sharer.
      reservations.rosters().remove(fact.uid());
    } else if (assumed == null) {
      usage = usages.of(fact);
      reservations.rosters().enrol(fact);
    } else {
      usage = usages.assumed(assumed);
      reservations.rosters().enrol(assumed);
    }
    count(pod, usage);
    String node = usage == null ? null : usage.node();
    cluster.neighbours().put(fact.uid(), node == null ? null : Neighbours.Resident.of(fact, node));
    cluster.volumes().mount(fact.uid(), node == null ? null : Volumes.Mounts.of(fact, node, false));
    if (fact.ref().namespace().equals(config.scaleAdjustNamespace())) {
      cluster.backoff().setScalingPod(fact.uid(), fact.scheduling().unscheduled());
    }
  }

  private void count(PodState pod, @Nullable Usage bare) {
    Usage whole = devices.holders().hold(pod, bare);
    pod.writtenOff = whole != null && !whole.charges().isEmpty() && isDead(pod, whole.node());
    Usage usage =
        whole != null && pod.writtenOff ? whole.with(whole.resources(), List.of()) : whole;
    if (lifecycles.stream().noneMatch(owner -> owner.counts(pod, usage))) {
      cluster.ledger().replace(pod.fact.uid(), usage);
    }
    chargedByNode.set(pod.chargedOn, pod, false);
    pod.chargedOn = whole == null || whole.charges().isEmpty() ? null : whole.node();
    chargedByNode.set(pod.chargedOn, pod, true);
    prepaid.podChanged(pod);
    rollouts.podChanged(pod, usage);
    lifecycles.forEach(owner -> owner.podChanged(pod));
  }

  /**
   * No kubelet confirms the end of a pod on a node that is down, so it stays until someone removes
   * it.
   */
  private boolean isDead(PodState pod, @Nullable String name) {
    Instant due = pod.fact.deletionDue();
    if (due == null || name == null) {
      return false;
    }
    NodeFact node = cluster.nodeFact(name);
    boolean down = node == null || !node.ready();
    boolean inGrace = timers.now().isBefore(due);
    timers.at(
        "grace/" + pod.fact.uid(),
        Optional.of(due).filter(time -> down && inGrace),
        () -> recharge(name));
    return down && !inGrace;
  }

  private void enqueue(PodState pod) {
    PodFact fact = pod.fact;
    queue.remove(fact.uid());
    if (fact.awaitsRelease() && pod.idle()) {
      WaitingCondition obstacle = PodPlanner.obstacle(fact);
      if (fact.scheduling().isNative() && !fact.sharing().groups().isEmpty()) {
        attempts.cleanUp(pod);
      } else if (obstacle != null && obstacle.equals(fact.demand().devices().problem())) {
        timers.at(
            "devices/" + fact.uid(), timers.now().plus(CLAIMS_TAKE), () -> showDeviceProblem(pod));
      } else if (obstacle != null) {
        outbox.conditions().show(fact.ref(), obstacle);
      } else if (lifecycles.stream().noneMatch(owner -> owner.releases(pod))) {
        queue.put(pending.waiter(pod));
        return;
      }
    }
    queue.holds().forget(fact.uid());
  }

  private void showDeviceProblem(PodState pod) {
    WaitingCondition problem = pod.fact.demand().devices().problem();
    if (problem != null && !pod.gone && problem.equals(PodPlanner.obstacle(pod.fact))) {
      outbox.conditions().show(pod.ref(), problem);
    }
  }

  private void clearNoticeIfDone(PodFact fact) {
    if (!fact.awaitsRelease() && !refusals.isOverdue(fact.uid())) {
      outbox.conditions().clear(fact.ref());
    }
  }
}
