package dev.berth.core.placement;

import dev.berth.core.claims.ClaimCoverage;
import dev.berth.core.claims.Index;
import dev.berth.core.facts.BindFact;
import dev.berth.core.facts.Change;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.PodSeen;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.Neighbours;
import dev.berth.core.ledger.Usage;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps the ledger, the rosters and the waiters in step with each pod. */
final class Pods {
  private final Parts parts;
  private final Cluster cluster;
  private final PodUsages usages;
  private final Attempts attempts;
  private final SchedulerRefusals refusals;
  private final SchedulingQueue waiters;
  private final Index<String, PodState> chargedByNode = new Index<>();
  private final Map<String, PodState> pods = new HashMap<>();

  /** Those of other schedulers, for a BindRequest that names its pod and is not owned by it. */
  private final Index<Key, PodState> foreign = new Index<>();

  private final BindRequests binds;
  private final ReleaseMarks marks;

  Pods(Parts parts) {
    this.parts = parts;
    cluster = parts.cluster();
    usages = parts.usages();
    refusals = new SchedulerRefusals(parts);
    waiters = parts.waiters();
    marks = new ReleaseMarks(parts);
    attempts = new Attempts(parts, marks, this::reconcile);
    binds = new BindRequests(parts, attempts, this::podOf, this::account);
  }

  Map<String, PodState> byUid() {
    return pods;
  }

  BindRequests binds() {
    return binds;
  }

  int altered() {
    return marks.size();
  }

  Attempts attempts() {
    return attempts;
  }

  void apply(Change change, PodSeen pod) {
    if (change.gone()) {
      gone(pod);
    } else {
      seen(pod);
    }
  }

  /** Works out anew what the pods on a node cost, after a change to its labels or classes. */
  void recharge(String node) {
    chargedByNode.get(node).forEach(this::account);
  }

  /** Looks at every pod again, after a system that some may belong to has come or gone. */
  void reconcileAll() {
    List.copyOf(pods.values()).forEach(this::reconcile);
  }

  private @Nullable PodState podOf(BindFact request) {
    String uid = request.podUid();
    return (uid == null ? foreign.get(request.pod()).stream() : Stream.ofNullable(pods.get(uid)))
        .filter(pod -> request.isFor(pod.fact))
        .reduce((older, newer) -> newer)
        .orElse(null);
  }

  private void seen(PodSeen seen) {
    PodState pod = pods.get(seen.uid());
    PodFact fact = pod == null ? seen.pod() : marks.correct(pod, seen.pod());
    boolean changed = pod == null || !pod.fact.equals(fact);
    if (pod == null) {
      pod = new PodState(fact, parts.timers().now());
      pods.put(fact.uid(), pod);
      // One that already says why it waits was seen by an earlier process.
      pod.learnt = seen.waiting() != null;
      if (fact.awaitsRelease() && Reason.WRITE_FAILED.isOf(seen.waiting())) {
        pod.writeFailed(seen.waiting(), parts.timers().now());
      }
      foreign.set(fact.scheduling().isNative() ? null : fact.ref().key(), pod, true);
      if (seen.hold() != null && parts.holds().restoring()) {
        parts
            .holds()
            .restore(
                new StarvingPod(parts, PodWaiter.of(pod, parts, attempts)), List.of(seen.hold()));
      }
    }
    pod.version = seen.version();
    parts.conditions().observe(fact.ref(), seen.waiting());
    if (changed) {
      pod.fact = fact;
      attempts.observe(pod);
      reconcile(pod);
    } else {
      clearNoticeIfDone(fact);
    }
    String hold = parts.holds().nodes(fact.uid()).stream().findFirst().orElse(null);
    if (!Objects.equals(hold, seen.hold())) {
      parts.out().accept(new Command.StoreHold(fact.ref(), hold));
    }
  }

  private void gone(PodSeen last) {
    PodFact fact = last.pod();
    if (parts.rules().isReservation(fact)) {
      // It may have come and gone unseen, while someone waits for it.
      seen(last);
    }
    PodState pod = pods.remove(fact.uid());
    if (pod != null) {
      attempts.end(pod);
      marks.forget(pod);
      foreign.set(fact.ref().key(), pod, false);
      binds.podGone(fact);
      waiters.remove(fact.uid());
      refusals.close(fact.uid());
      parts.conditions().forget(fact.ref());
      parts.rosters().remove(fact.uid());
      hold(pod, null, null);
      parts.workloads().setPod(pod, false);
      parts.gangs().setPod(pod, false);
      parts.prepaid().setPod(pod, false);
      parts.holds().forget(fact.uid());
      cluster.neighbours().put(fact.uid(), null);
      cluster.backoff().setScalingPod(fact.uid(), false);
    }
  }

  void reconcile(PodState pod) {
    PodFact fact = pod.fact;
    account(pod);
    queue(pod);
    if (fact.refusal() != null) {
      refusals.observe(fact);
    } else {
      refusals.close(fact.uid());
    }
    clearNoticeIfDone(fact);
  }

  private void account(PodState pod) {
    PodFact fact = pod.fact;
    Attempt assumed = pod.assumed();
    Usage usage;
    BindFact request = binds.underWay(fact);
    if (assumed == null && request != null) {
      usage = usages.requested(fact, request);
      // The request keeps its groups. Labels that the pod has already do not make it a sharer.
      parts.rosters().remove(fact.uid());
    } else if (assumed == null) {
      usage = usages.of(fact);
      parts.rosters().enrol(fact);
    } else {
      usage = usages.assumed(assumed.pod(), assumed.placement());
      parts.rosters().enrol(assumed);
    }
    hold(pod, pod.decidedOn().user(), usage);
    parts.workloads().setPod(pod, true);
    parts.gangs().setPod(pod, true);
    parts.prepaid().setPod(pod, true);
    String node = usage == null ? null : usage.node();
    cluster.neighbours().put(fact.uid(), node == null ? null : Neighbours.Resident.of(fact, node));
    if (fact.ref().namespace().equals(parts.rules().scaleAdjustNamespace())) {
      cluster.backoff().setScalingPod(fact.uid(), fact.scheduling().unscheduled());
    }
  }

  /** The pod of a user goes into the ledger by way of its claims' cover. */
  private void hold(PodState pod, @Nullable Ref user, @Nullable Usage usage) {
    String uid = pod.fact.uid();
    ClaimCoverage covers = parts.cache().covers();
    if (pod.user != null && !pod.user.equals(user)) {
      covers.hold(pod.user.uid(), uid, null);
      parts.users().setPod(pod.user, pod, false);
    }
    pod.user = user;
    if (user == null) {
      cluster.ledger().hold(uid, usage);
    } else {
      covers.hold(user.uid(), uid, usage);
      parts.users().setPod(user, pod, true);
    }
    chargedByNode.set(pod.chargedOn, pod, false);
    pod.chargedOn = usage == null || usage.charges().isEmpty() ? null : usage.node();
    chargedByNode.set(pod.chargedOn, pod, true);
  }

  private void queue(PodState pod) {
    PodFact fact = pod.fact;
    waiters.remove(fact.uid());
    if (fact.awaitsRelease() && pod.idle()) {
      WaitingCondition obstacle = PodPlanner.obstacle(fact);
      if (fact.scheduling().isNative() && !fact.sharing().groups().isEmpty()) {
        attempts.cleanUp(pod);
      } else if (obstacle != null) {
        parts.conditions().show(fact.ref(), obstacle);
      } else if (pod.marks == null && !parts.users().hasClaims(fact)) {
        waiters.put(PodWaiter.of(pod, parts, attempts));
        return;
      }
    }
    parts.holds().forget(fact.uid());
  }

  private void clearNoticeIfDone(PodFact fact) {
    if (!fact.awaitsRelease() && !refusals.isOverdue(fact.uid())) {
      parts.conditions().clear(fact.ref());
    }
  }
}
