package dev.berth.core.placement;

import dev.berth.core.claims.Covers;
import dev.berth.core.claims.Index;
import dev.berth.core.facts.BindFact;
import dev.berth.core.facts.Change;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.Notice;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.PodSeen;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Ref;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.Neighbours;
import dev.berth.core.ledger.Holding;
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
  private final Holdings holdings;
  private final Attempts attempts;
  private final Refusals refusals;
  private final Waiters waiters;
  private final Index<String, Tracked> chargedByNode = new Index<>();
  private final Map<String, Tracked> pods = new HashMap<>();

  /** Those of other schedulers, for a BindRequest that names its pod and is not owned by it. */
  private final Index<Key, Tracked> foreign = new Index<>();

  private final Binds binds;
  private final ReleaseMarks marks;

  Pods(Parts parts) {
    this.parts = parts;
    cluster = parts.cluster();
    holdings = parts.holdings();
    refusals = new Refusals(parts);
    waiters = parts.waiters();
    marks = new ReleaseMarks(parts);
    attempts = new Attempts(parts, marks, this::reconcile);
    binds = new Binds(parts, attempts, this::podOf, this::account);
  }

  Map<String, Tracked> byUid() {
    return pods;
  }

  Binds binds() {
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

  private @Nullable Tracked podOf(BindFact request) {
    String uid = request.podUid();
    return (uid == null ? foreign.get(request.pod()).stream() : Stream.ofNullable(pods.get(uid)))
        .filter(pod -> request.isFor(pod.fact))
        .reduce((older, newer) -> newer)
        .orElse(null);
  }

  private void seen(PodSeen seen) {
    Tracked pod = pods.get(seen.uid());
    PodFact fact = pod == null ? seen.pod() : marks.correct(pod, seen.pod());
    boolean changed = pod == null || !pod.fact.equals(fact);
    if (pod == null) {
      pod = new Tracked(fact, parts.timers().now());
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
    parts.notices().observe(fact.ref(), seen.waiting());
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
    Tracked pod = pods.remove(fact.uid());
    if (pod != null) {
      attempts.end(pod);
      marks.forget(pod);
      foreign.set(fact.ref().key(), pod, false);
      binds.podGone(fact);
      waiters.remove(fact.uid());
      refusals.close(fact.uid());
      parts.notices().forget(fact.ref());
      parts.rosters().remove(fact.uid());
      hold(pod, null, null);
      parts.workloads().setPod(pod, false);
      parts.gangs().setPod(pod, false);
      parts.prepaid().setPod(pod, false);
      parts.holds().forget(fact.uid());
      cluster.neighbours().put(fact.uid(), null);
      cluster.bars().setScalingPod(fact.uid(), false);
    }
  }

  void reconcile(Tracked pod) {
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

  private void account(Tracked pod) {
    PodFact fact = pod.fact;
    Attempt assumed = pod.assumed();
    Holding holding;
    BindFact request = binds.underWay(fact);
    if (assumed == null && request != null) {
      holding = holdings.requested(fact, request);
      // The request keeps its groups. Labels that the pod has already do not make it a sharer.
      parts.rosters().remove(fact.uid());
    } else if (assumed == null) {
      holding = holdings.of(fact);
      parts.rosters().enrol(fact);
    } else {
      holding = holdings.assumed(assumed.pod(), assumed.placed());
      parts.rosters().enrol(assumed);
    }
    hold(pod, pod.decidedOn().user(), holding);
    parts.workloads().setPod(pod, true);
    parts.gangs().setPod(pod, true);
    parts.prepaid().setPod(pod, true);
    String node = holding == null ? null : holding.node();
    cluster.neighbours().put(fact.uid(), node == null ? null : Neighbours.Resident.of(fact, node));
    if (fact.ref().namespace().equals(parts.rules().scaleAdjustNamespace())) {
      cluster.bars().setScalingPod(fact.uid(), fact.scheduling().unscheduled());
    }
  }

  /** The pod of a user goes into the ledger by way of its claims' cover. */
  private void hold(Tracked pod, @Nullable Ref user, @Nullable Holding holding) {
    String uid = pod.fact.uid();
    Covers covers = parts.book().covers();
    if (pod.user != null && !pod.user.equals(user)) {
      covers.hold(pod.user.uid(), uid, null);
      parts.users().setPod(pod.user, pod, false);
    }
    pod.user = user;
    if (user == null) {
      cluster.ledger().hold(uid, holding);
    } else {
      covers.hold(user.uid(), uid, holding);
      parts.users().setPod(user, pod, true);
    }
    chargedByNode.set(pod.chargedOn, pod, false);
    pod.chargedOn = holding == null || holding.charges().isEmpty() ? null : holding.node();
    chargedByNode.set(pod.chargedOn, pod, true);
  }

  private void queue(Tracked pod) {
    PodFact fact = pod.fact;
    waiters.remove(fact.uid());
    if (fact.awaitsRelease() && pod.idle()) {
      Notice obstacle = Chooser.obstacle(fact);
      if (fact.scheduling().isNative() && !fact.sharing().groups().isEmpty()) {
        attempts.cleanUp(pod);
      } else if (obstacle != null) {
        parts.notices().show(fact.ref(), obstacle);
      } else if (pod.marks == null && !parts.users().hasClaims(fact)) {
        waiters.put(PodWaiter.of(pod, parts, attempts));
        return;
      }
    }
    parts.holds().forget(fact.uid());
  }

  private void clearNoticeIfDone(PodFact fact) {
    if (!fact.awaitsRelease() && !refusals.isOverdue(fact.uid())) {
      parts.notices().clear(fact.ref());
    }
  }
}
