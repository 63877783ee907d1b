package dev.berth.core.placement;

import dev.berth.core.claims.AdmissionView;
import dev.berth.core.claims.Claim;
import dev.berth.core.claims.ClaimCache;
import dev.berth.core.facts.BindFact;
import dev.berth.core.facts.BudgetFact;
import dev.berth.core.facts.BudgetsMissing;
import dev.berth.core.facts.Change;
import dev.berth.core.facts.ClaimFact;
import dev.berth.core.facts.ClaimPhase;
import dev.berth.core.facts.ClassFact;
import dev.berth.core.facts.ClusterPolicyFact;
import dev.berth.core.facts.CrdInstalled;
import dev.berth.core.facts.DeviceInjection;
import dev.berth.core.facts.Fact;
import dev.berth.core.facts.GangFact;
import dev.berth.core.facts.HistogramFact;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.KubeVirtFact;
import dev.berth.core.facts.LeaseFact;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.ObservedPod;
import dev.berth.core.facts.OwnerFact;
import dev.berth.core.facts.PodSeen;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.ResourceQuotaFact;
import dev.berth.core.facts.VmFact;
import dev.berth.core.facts.VmiFact;
import dev.berth.core.facts.VmisKnown;
import dev.berth.core.facts.WorkloadFact;
import dev.berth.core.insight.Totals;
import dev.berth.core.ledger.ClassAccount;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.packing.Policy;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Berth's decisions, as a state machine with no I/O and no threads. Facts and outcomes go in,
 * {@link #work} decides, and {@link #drain} hands out what is to be done.
 */
public final class Scheduler {
  /** The least time between two recounts of the numbers in the waiters' messages. */
  private static final Duration REFRESH = Duration.ofSeconds(2);

  /** Each recount may rewrite every waiter, so many waiters are recounted less often. */
  private static final Duration REFRESH_PER_WAITER = Duration.ofMillis(20);

  private final List<Command> commands = new ArrayList<>();
  private final Parts parts;
  private final Pods pods;
  private final ClaimLifecycle claims;
  private final StatusReports reports;
  private final WorkloadUngater ungater;
  private final GangLifecycle gangs;
  private boolean refreshArmed;
  private long refreshedAt;

  public Scheduler(
      SchedulerConfig rules, Policy policy, InstantSource clock, Supplier<String> groupIds) {
    parts = Parts.of(rules, policy, clock, groupIds, commands::add);
    pods = new Pods(parts);
    claims = new ClaimLifecycle(parts, pods.attempts());
    reports = new StatusReports(parts, claims.losses());
    ungater = new WorkloadUngater(parts);
    gangs = new GangLifecycle(parts, pods.attempts());
  }

  public Ledger ledger() {
    return parts.cluster().ledger();
  }

  Parts parts() {
    return parts;
  }

  Map<String, PodState> pods() {
    return pods.byUid();
  }

  public void apply(Change change) {
    Fact fact = change.fact();
    if (fact instanceof PodSeen pod) {
      pods.apply(change, pod);
    } else if (fact instanceof NodeFact node) {
      applyNode(change, node.name());
    } else if (fact instanceof ClaimFact claim) {
      claims.apply(change, claim);
    } else if (fact instanceof VmiFact vmi) {
      List.copyOf(parts.users().setVmi(vmi.ref(), change.gone() ? null : vmi).pods.values())
          .forEach(pods::reconcile);
    } else if (fact instanceof VmFact vm) {
      claims.apply(change, vm);
    } else if (fact instanceof WorkloadFact workload) {
      parts.workloads().apply(change, workload);
    } else if (fact instanceof OwnerFact owner) {
      parts.gangs().apply(change, owner);
    } else if (fact instanceof GangFact gang) {
      gangs.writes().apply(change, gang);
    } else if (fact instanceof BindFact request) {
      pods.binds().apply(change, request);
    } else if (fact instanceof LeaseFact lease) {
      pods.binds().apply(change, lease);
    } else if (fact instanceof HistogramFact histogram) {
      parts.learning().apply(change, histogram);
    } else if (fact instanceof CrdInstalled served) {
      applyServed(served.kind(), !change.gone());
    } else if (fact instanceof VmisKnown) {
      parts.users().setVmisKnown(!change.gone());
      claims.allChanged();
    } else if (fact instanceof ClassFact gpuClass) {
      if (reports.apply(change, gpuClass)) {
        claims.allChanged();
      }
    } else if (fact instanceof BudgetFact budget) {
      reports.apply(change, budget);
    } else if (fact instanceof BudgetsMissing) {
      ledger().budgets().setMissing(!change.gone());
    } else if (fact instanceof ResourceQuotaFact quota) {
      parts.quotas().apply(change, quota);
      parts.gangs().in(quota.key().namespace()).forEach(parts.gangs()::touch);
    } else if (fact instanceof KubeVirtFact kubeVirt) {
      reports.apply(change, kubeVirt);
    } else if (fact instanceof ClusterPolicyFact policy) {
      parts.gpuOperator().apply(change, policy);
    } else if (!(fact instanceof ObservedPod)) {
      parts.cluster().apply(change);
      pods.binds().storageChanged(fact);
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
      pods.attempts().retired(retired.group());
    } else if (outcome instanceof Outcome.DomainAssigned seated) {
      ungater.apply(seated);
    } else if (outcome instanceof Outcome.ClaimsWritten written) {
      claims.writes().apply(written);
    } else if (outcome instanceof Outcome.ClaimNotCreated notCreated) {
      claims.notCreated(notCreated);
    }
  }

  /** Returns whether there is such a thing. */
  public boolean apply(OperatorRequest request) {
    return OperatorRequests.apply(request, parts, pods, claims);
  }

  /**
   * Does what is due, and tries at most {@code steps} waiters. Returns whether more may be left.
   */
  public boolean work(int steps) {
    parts.timers().runDue();
    pods.binds().catchUp(true);
    if (parts.rules().role() == SchedulerConfig.Role.ONLY_BINDING) {
      return false;
    }
    boolean more = true;
    for (int step = 0; more && step < steps; step++) {
      catchUp();
      // A placement can let an older pod in, by opening a group or meeting its affinity.
      parts.waiters().wake();
      more = parts.waiters().serveNext();
    }
    armRefresh();
    return more;
  }

  /** Brings the ledger up to date with what the leader has stored, in place of {@link #work}. */
  public void follow() {
    parts.cluster().classes().takeReassigned().forEach(this::recharge);
    parts.workloads().takeChanged().forEach(parts.workloadCharges()::update);
    pods.binds().catchUp(false);
    claims.follow();
    gangs.follow();
    ledger().budgets().takeChangedTenants();
    parts.rosters().drain();
    commands.clear();
  }

  /** The commands since the last call, each after the rosters that it rests on. */
  public List<Command> drain() {
    claims.writes().flush();
    gangs.writes().flush();
    reports.publish(revision() + claims.revision());
    List<Command> drained = new ArrayList<>();
    parts.rosters().drain().forEach(roster -> drained.add(new Command.RosterChanged(roster)));
    // A binder alone leaves Berth's own pods to the Berth that may run beside it.
    boolean all = parts.rules().role() != SchedulerConfig.Role.ONLY_BINDING;
    commands.stream()
        .filter(command -> all || command instanceof Command.ForBinding)
        .forEach(drained::add);
    commands.clear();
    return drained;
  }

  /** When {@link #work} next has something to do, if nothing else happens. */
  public Optional<Instant> nextDeadline() {
    return parts.timers().next();
  }

  public AdmissionView outlook(AdmissionView.Inquiry inquiry) {
    return AdmissionView.of(
        inquiry,
        parts.cluster(),
        parts.usages().gpuResources(),
        reports.permitted(),
        parts.gangs().kueueInstalled());
  }

  /** How NVIDIA's GPU Operator has set the nodes up. */
  public DeviceInjection operatorInjection() {
    return parts.gpuOperator().injection();
  }

  public Summary summary() {
    ClaimCache cache = parts.cache();
    Map<String, Summary.ClassUnits> classes = new TreeMap<>();
    for (ClassAccount account : parts.cluster().classes().accounts()) {
      String name = account.spec().name();
      classes.put(
          name,
          new Summary.ClassUnits(
              account.capacity(),
              cache.units(name, ClaimPhase.BOUND, ClaimPhase.ATTACHED),
              cache.units(name, ClaimPhase.LOST),
              cache.units(name, ClaimPhase.NEW, ClaimPhase.PENDING, ClaimPhase.LOST)));
    }
    return new Summary(
        parts.conditions().countByReason(),
        pods.attempts().size()
            + claims.writes().size()
            + ungater.size()
            + gangs.writes().size()
            + pods.binds().size(),
        pods.binds().open(),
        pods.altered(),
        classes,
        Totals.pools(parts.cluster(), parts.usages().gpuResources()),
        Totals.budgets(ledger().budgets()),
        Totals.unhealthyGpus(ledger(), parts.usages().gpuResources()),
        parts
            .conditions()
            .waiting()
            .flatMap(uid -> Stream.ofNullable(created(uid)))
            .min(Comparator.naturalOrder())
            .map(oldest -> Duration.between(oldest, parts.timers().now()))
            .orElse(Duration.ZERO));
  }

  private @Nullable Instant created(String uid) {
    PodState pod = pods.byUid().get(uid);
    Claim claim = parts.cache().get(uid);
    return pod != null ? pod.fact.created() : claim == null ? null : claim.fact().created();
  }

  /** Applies what follows from the changes so far, once for all of them. */
  private void catchUp() {
    gangs.restoreOnce();
    parts.cluster().classes().takeReassigned().forEach(this::recharge);
    claims.queueWork();
    for (Key workload : parts.workloads().takeChanged()) {
      parts.workloadCharges().update(workload);
      ungater.queue(workload);
    }
    gangs.queueWork();
    if (parts.holds().catchUp()) {
      gangs.queueWork();
    }
  }

  private void applyServed(ObjectKind kind, boolean served) {
    if (kind == ObjectKind.WORKLOAD) {
      parts.gangs().setKueueInstalled(served);
    } else {
      parts.workloads().setPodGroupsServed(served);
    }
    pods.reconcileAll();
  }

  private void recharge(String node) {
    pods.recharge(node);
    parts.gangs().nodeChanged(node);
  }

  private void applyNode(Change change, String name) {
    NodeFact before = node(name);
    parts.cluster().apply(change);
    NodeFact after = node(name);
    boolean healthChanged = before != null && (after == null || before.differsInHealth(after));
    if (healthChanged) {
      parts.backoffTimers().forgive(name);
    }
    if (after != null) {
      announceUnhealthyGpus(before, after);
    }
    claims.nodeChanged(name, healthChanged);
    parts.workloads().nodeChanged(name);
    // What a request for memory costs depends on the node's labels.
    recharge(name);
  }

  private void announceUnhealthyGpus(@Nullable NodeFact before, NodeFact node) {
    if (node.unhealthy().amounts().isEmpty()) {
      return;
    }
    Set<String> resources = parts.usages().gpuResources();
    long unhealthy = node.unhealthy(resources);
    if (unhealthy > (before == null ? 0 : before.unhealthy(resources))) {
      commands.add(
          new Command.Announce(
              new Ref(ObjectKind.NODE, node.uid(), new Key("", node.name())),
              "GPUUnhealthy",
              "Unhealthy GPUs on node %s: %d. Its device plugin reports a fault, or is not running. Running pods stay, and no pod joins a GPU that is already shared there"
                  .formatted(node.name(), unhealthy)));
    }
  }

  private @Nullable NodeFact node(String name) {
    NodeState account = ledger().node(name);
    return account == null ? null : account.node();
  }

  private long revision() {
    return parts.cluster().changes().now() + ledger().revision();
  }

  private void armRefresh() {
    int waiting = parts.waiters().size();
    if (refreshArmed || waiting == 0 || revision() == refreshedAt) {
      return;
    }
    refreshArmed = true;
    Duration delay = Collections.max(List.of(REFRESH, REFRESH_PER_WAITER.multipliedBy(waiting)));
    parts
        .timers()
        .after(
            delay,
            () -> {
              refreshArmed = false;
              refreshedAt = revision();
              parts.waiters().refresh();
            });
  }
}
