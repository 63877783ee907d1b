package dev.berth.core.scheduler;

import dev.berth.core.autoscaling.Autoscaling;
import dev.berth.core.claims.AdmissionView;
import dev.berth.core.claims.Claim;
import dev.berth.core.claims.ClaimLifecycle;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Conditions;
import dev.berth.core.commands.OperatorRequest;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.filter.Cluster;
import dev.berth.core.gangs.Gang;
import dev.berth.core.gangs.GangCache;
import dev.berth.core.gangs.GangLifecycle;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.model.Change;
import dev.berth.core.model.CrdInstalled;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.claim.VmisKnown;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.BudgetsMissing;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.core.model.cluster.ClusterPolicyFact;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.model.cluster.HistogramFact;
import dev.berth.core.model.cluster.KubeVirtFact;
import dev.berth.core.model.cluster.LeaseFact;
import dev.berth.core.model.cluster.NamespaceFact;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.ResourceQuotaFact;
import dev.berth.core.model.device.ClaimTemplateFact;
import dev.berth.core.model.device.DeviceClassFact;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.device.SliceFact;
import dev.berth.core.model.device.TaintRuleFact;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.WorkloadFact;
import dev.berth.core.model.pod.BindFact;
import dev.berth.core.model.pod.ObservedPod;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.preemption.PreemptionFact;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.model.template.LimitRangeFact;
import dev.berth.core.model.template.RuntimeClassFact;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.pods.IgnoredRequests;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import dev.berth.core.preemption.Preemptions;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.Timers;
import dev.berth.core.report.Summary;
import dev.berth.core.report.TenantView;
import dev.berth.core.report.Totals;
import dev.berth.core.report.Use;
import dev.berth.core.score.Packer;
import dev.berth.core.score.Policy;
import dev.berth.core.workloads.WorkloadCache;
import dev.berth.core.workloads.WorkloadCharges;
import dev.berth.core.workloads.WorkloadUngater;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Berth's decisions, as a state machine with no I/O and no threads. Facts and outcomes go in,
 * {@link #work} decides, and {@link #drain} hands out what is to be done.
 */
public final class Scheduler {
  private final SchedulerConfig.Role role;
  private final Cluster cluster;
  private final Timers timers;
  private final Outbox outbox;
  private final SchedulingQueue queue;
  private final Planners planners;
  private final Pods pods;
  private final ClaimLifecycle claims;
  private final GangLifecycle gangs;
  private final WorkloadCache workloads = new WorkloadCache();
  private final WorkloadCharges workloadCharges;
  private final WorkloadUngater ungater;
  private final StatusReports reports;
  private final IgnoredRequests ignored;
  private final Preemptions preemptions;
  private final Autoscaling autoscaling;
  private final UsageRecorder usage;
  private final DeviceUpdates devices;
  private final Map<Class<?>, Consumer<Change>> handlers = new HashMap<>();
  private boolean counting;

  public Scheduler(
      SchedulerConfig config, Policy policy, InstantSource clock, Supplier<String> groupIds) {
    role = config.role();
    cluster = config.newCluster(clock);
    timers = new Timers(clock);
    outbox = new Outbox(timers);
    queue = new SchedulingQueue(cluster, timers, config.holdAfter());
    workloadCharges = new WorkloadCharges(workloads, cluster);
    planners =
        new Planners(
            cluster, new Packer(policy, cluster), workloadCharges, config.topology(), groupIds);
    pods = new Pods(config, planners, queue, timers, outbox);
    claims = new ClaimLifecycle(config, cluster, pods, queue, timers, outbox);
    pods.addOwner(workloads);
    ungater = new WorkloadUngater(config.ungateDelay(), cluster, workloads, queue, timers, outbox);
    gangs = new GangLifecycle(config, planners, pods, queue, timers, outbox);
    reports = new StatusReports(cluster, claims, timers, outbox);
    ignored = new IgnoredRequests(config, pods.owners(), outbox);
    preemptions =
        new Preemptions(config, planners, pods, claims, gangs.cache(), queue, timers, outbox);
    autoscaling = new Autoscaling(config, planners, pods, claims, gangs, timers, outbox);
    usage = new UsageRecorder(cluster, pods, claims, timers);
    devices = new DeviceUpdates(cluster, pods, gangs.cache(), reports, this::devicesChanged);
    addHandlers();
  }

  /** Any other fact is about storage. */
  private void addHandlers() {
    on(
        PodSeen.class,
        (change, pod) -> {
          // A placeholder takes nothing, unless something has bound it.
          if (!autoscaling.apply(change, pod)
              || pod.pod().scheduling().node() != null
              || pods.get(pod.uid()) != null) {
            pods.apply(change, pod);
            ignored.apply(change, pod);
          }
        });
    on(ObservedPod.class, (change, pod) -> {});
    on(TenantView.Stored.class, (change, quota) -> {});
    on(NodeFact.class, this::applyNode);
    on(ClaimFact.class, claims::apply);
    on(VmiFact.class, claims::apply);
    on(VmFact.class, claims::apply);
    on(VmisKnown.class, claims::apply);
    on(WorkloadFact.class, workloads::apply);
    on(
        OwnerFact.class,
        (change, owner) -> {
          boolean isNew =
              !change.gone() && pods.owners().withUid(owner.namespace(), owner.uid()) == null;
          pods.apply(change, owner);
          gangs.cache().ownerChanged(change, owner, isNew);
          ignored.apply(change, owner);
        });
    on(GangFact.class, gangs.writes()::apply);
    on(ResourceQuotaFact.class, gangs::apply);
    on(PreemptionFact.class, preemptions::apply);
    handlers.put(LimitRangeFact.class, gangs.cache()::applyDefaults);
    handlers.put(RuntimeClassFact.class, gangs.cache()::applyDefaults);
    Stream.of(
            SliceFact.class,
            DeviceClassFact.class,
            TaintRuleFact.class,
            ResourceClaimFact.class,
            ClaimTemplateFact.class)
        .forEach(kind -> handlers.put(kind, devices::apply));
    on(BindFact.class, pods.binds()::apply);
    on(LeaseFact.class, pods.binds()::apply);
    on(HistogramFact.class, pods::apply);
    on(ClusterPolicyFact.class, pods.reservations()::apply);
    on(CrdInstalled.class, this::applyCrd);
    on(ClassFact.class, reports::apply);
    on(BudgetFact.class, reports::apply);
    on(NamespaceFact.class, reports::apply);
    on(KubeVirtFact.class, reports::apply);
    on(BudgetsMissing.class, (change, marker) -> cluster.budgets().setMissing(!change.gone()));
  }

  private <F extends Fact> void on(Class<F> kind, BiConsumer<Change, F> handler) {
    handlers.put(kind, change -> handler.accept(change, kind.cast(change.fact())));
  }

  public Ledger ledger() {
    return cluster.ledger();
  }

  public IgnoredRequests ignored() {
    return ignored;
  }

  public Planners planners() {
    return planners;
  }

  public Conditions conditions() {
    return outbox.conditions();
  }

  public DeviceUpdates devices() {
    return devices;
  }

  public Pods pods() {
    return pods;
  }

  public ClaimLifecycle claims() {
    return claims;
  }

  public UsageRecorder usage() {
    return usage;
  }

  public Autoscaling autoscaling() {
    return autoscaling;
  }

  public GangCache gangs() {
    return gangs.cache();
  }

  /** The preemptions that are planned or under way, oldest first. */
  public List<PreemptionRecord> preemptions() {
    return preemptions.records();
  }

  public void apply(Change change) {
    Consumer<Change> handler = handlers.get(change.fact().getClass());
    if (handler != null) {
      handler.accept(change);
    } else {
      cluster.apply(change);
      pods.binds().storageChanged(change.fact());
    }
  }

  public void apply(Outcome outcome) {
    if (outcome instanceof Outcome.OfAttempt ofAttempt) {
      if (!gangs.reservations().apply(ofAttempt)) {
        pods.attempts().apply(ofAttempt);
      }
    } else if (outcome instanceof Outcome.BindEnded ended) {
      pods.binds().apply(ended);
    } else if (outcome instanceof Outcome.GangWritten written) {
      gangs.writes().apply(written);
    } else if (outcome instanceof Outcome.GroupRetired retired) {
      pods.reservations().retire(retired.group());
    } else if (outcome instanceof Outcome.DomainAssigned assigned) {
      ungater.apply(assigned);
    } else if (outcome instanceof Outcome.ClaimsWritten written) {
      claims.writes().apply(written);
    } else if (outcome instanceof Outcome.ClaimNotCreated notCreated) {
      claims.notCreated(notCreated);
    } else if (outcome instanceof Outcome.PreemptionWritten written) {
      preemptions.apply(written);
    } else if (outcome instanceof Outcome.VictimsEnded ended) {
      preemptions.apply(ended);
    } else if (outcome instanceof Outcome.AutoscalingWritten written) {
      autoscaling.apply(written);
    }
  }

  /** Returns whether there is such a thing. */
  public boolean apply(OperatorRequest request) {
    if (request instanceof OperatorRequest.Retry retry) {
      return retry(retry.kind(), retry.key());
    }
    return request instanceof OperatorRequest.SyncGroup sync
        ? pods.reservations().rosters().resend(sync.group())
        : pods.reservations().syncNode(((OperatorRequest.SyncNode) request).node());
  }

  /**
   * Does what is due, and tries at most {@code steps} waiters. Returns whether more may be left.
   */
  public boolean work(int steps) {
    if (!devices.catchUp()) {
      return false;
    }
    timers.runDue();
    pods.binds().catchUp(true);
    if (role == SchedulerConfig.Role.ONLY_BINDING) {
      return false;
    }
    boolean more = true;
    for (int step = 0; more && step < steps; step++) {
      catchUp();
      // A placement can let an older pod in, by sharing a GPU or meeting its affinity.
      queue.activate();
      more = queue.serveNext() || preemptions.beginNext();
    }
    autoscaling.catchUp(!more);
    usage.follow();
    queue.planRecount();
    return more;
  }

  /** Brings the ledger up to date with what the leader has stored, in place of {@link #work}. */
  public void follow() {
    if (!devices.catchUp()) {
      return;
    }
    cluster.classes().takeReassigned().forEach(this::recharge);
    workloads.takeChanged().forEach(workload -> workloadCharges.update(workload, pod -> {}));
    pods.binds().catchUp(false);
    claims.follow();
    pods.catchUp();
    gangs.follow();
    preemptions.follow();

    pods.reservations().rosters().drain();
    outbox.drain();
  }

  /** The commands since the last call, each after the rosters that it rests on. */
  public List<Command> drain() {
    claims.writes().flush();
    gangs.writes().flush();
    preemptions.flush();
    reports.publish(
        cluster.revision()
            + claims.revision()
            + cluster.fairness().shares().revision()
            + cluster.fairness().meters().revision());
    List<Command> drained = new ArrayList<>(autoscaling.drain());
    pods.reservations()
        .rosters()
        .drain()
        .forEach(roster -> drained.add(new Command.RosterChanged(roster)));
    // A binder alone leaves Berth's own pods to the Berth that may run beside it.
    boolean all = role != SchedulerConfig.Role.ONLY_BINDING;
    outbox.drain().stream()
        .filter(command -> all || command instanceof Command.ForBinding)
        .forEach(drained::add);
    return drained;
  }

  /**
   * The writes that store each budget's GPU-hours up to now, for a leader that is about to stop.
   */
  public List<Command.Publish> lastReports() {
    usage.record();
    return reports.ofAllBudgets();
  }

  /** When {@link #work} next has something to do, if nothing else happens. */
  public Optional<Instant> nextDeadline() {
    return timers.next();
  }

  public AdmissionView admissionView(AdmissionView.Inquiry inquiry) {
    return AdmissionView.of(
        inquiry, cluster, reports.permitted(), gangs().kueueInstalled(), autoscaling.enabled());
  }

  /** How NVIDIA's GPU Operator has set the nodes up. */
  public DeviceInjection operatorInjection() {
    return pods.reservations().injection();
  }

  public Summary summary() {
    int writes =
        claims.writes().size()
            + ungater.size()
            + gangs.writes().size()
            + preemptions.writesInFlight();
    Optional<Instant> oldest =
        outbox
            .conditions()
            .waiting()
            .flatMap(uid -> Stream.ofNullable(created(uid)))
            .min(Comparator.naturalOrder());
    return new Summary(
        outbox.conditions().countByReason(),
        pods.attempts().size() + pods.binds().size() + writes,
        pods.binds().open(),
        pods.altered(),
        reports.suspicions().size(),
        ignored.pods(),
        Map.of(
            "room",
            queue.holds().size(),
            "budget",
            (long) cluster.heldBudgets().size(),
            "successor",
            (long) pods.successors().size()),
        claims.cache().unitsByClass(),
        Totals.pools(cluster),
        Totals.budgets(cluster),
        preemptions.records().stream()
            .collect(Collectors.groupingBy(PreemptionRecord::phase, Collectors.counting())),
        Totals.unhealthyGpus(cluster),
        Duration.between(oldest.orElse(timers.now()), timers.now()),
        autoscaling.summary());
  }

  private @Nullable Instant created(String uid) {
    PodState pod = pods.get(uid);
    Claim claim = claims.cache().get(uid);
    return pod != null ? pod.fact().created() : claim == null ? null : claim.fact().created();
  }

  /** Applies what follows from the changes so far, once for all of them. */
  private void catchUp() {
    devices.catchUp();
    gangs.restoreOnce();
    cluster.classes().takeReassigned().forEach(this::recharge);
    pods.catchUp();
    claims.queueWork();
    for (Key workload : workloads.takeChanged()) {
      workloadCharges.update(workload, pod -> queue.retry(pod.fact().uid()));
      ungater.enqueue(workload);
    }
    do {
      gangs.queueWork();
    } while (preemptions.catchUp());
    if (!counting) {
      counting = true;
      usage.follow();
    }
    if (queue.holds().catchUp()) {
      gangs.queueWork();
    }
  }

  private boolean retry(String kind, Key key) {
    if (kind.equals(Use.CLAIM)) {
      claims.cache().all().stream()
          .filter(claim -> claim.fact().ref().key().equals(key))
          .forEach(claim -> autoscaling.retry(claim.fact().uid()));
      return claims.retry(key);
    }
    Gang gang = kind.equals(Use.GANG) ? gangs().get(key) : null;
    Stream<PodState> named =
        gang != null
            ? gangs.retry(gang).stream()
            : pods.all().filter(pod -> kind.equals(Use.POD) && pod.ref().key().equals(key));
    List<PodState> waiting = named.filter(pod -> pod.fact().awaitsRelease()).toList();
    waiting.forEach(pods::retry);
    waiting.forEach(pod -> autoscaling.retry(pod.fact().uid()));
    return gang != null || !waiting.isEmpty();
  }

  private void applyCrd(Change change, CrdInstalled crd) {
    if (crd.kind() == ObjectKind.WORKLOAD) {
      gangs().setKueueInstalled(!change.gone());
    } else {
      workloads.setPodGroupsServed(!change.gone());
    }
    pods.reconcileAll();
  }

  private void applyNode(Change change, NodeFact node) {
    String name = node.name();
    NodeFact before = cluster.nodeFact(name);
    cluster.apply(change);
    NodeFact after = cluster.nodeFact(name);
    boolean healthChanged = before != null && (after == null || before.differsInHealth(after));
    if (healthChanged) {
      pods.reservations().backoff().forgive(name);
    }
    if (after != null) {
      reports.announceUnhealthyGpus(before, after);
    }
    claims.nodeChanged(name, healthChanged);
    workloads.nodeChanged(name);
    // What a request for memory costs depends on the node's labels.
    recharge(name);
  }

  private void devicesChanged(String node) {
    claims.nodeChanged(node, false);
    recharge(node);
  }

  private void recharge(String node) {
    pods.recharge(node);
    gangs().nodeChanged(node);
  }
}
