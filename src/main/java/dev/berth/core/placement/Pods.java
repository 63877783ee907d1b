package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Notice;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.PodSeen;
import dev.berth.core.fit.Cluster;
import dev.berth.core.fit.Neighbours;
import dev.berth.core.ledger.Holding;
import java.util.HashMap;
import java.util.Map;

/** Keeps the ledger, the rosters and the waiters in step with each pod. */
final class Pods {
  private final Parts parts;
  private final Cluster cluster;
  private final Holdings holdings;
  private final Attempts attempts;
  private final Refusals refusals;
  private final Waiters waiters;
  private final Map<String, Tracked> pods = new HashMap<>();

  Pods(Parts parts) {
    this.parts = parts;
    cluster = parts.cluster();
    holdings = new Holdings(parts.rules());
    refusals =
        new Refusals(
            parts.rules(), parts.timers(), parts.avoidance(), parts.notices(), parts.out());
    waiters = new Waiters(cluster, parts.chooser(), this::decided);
    attempts = new Attempts(parts, this::reconcile);
  }

  Waiters waiters() {
    return waiters;
  }

  Attempts attempts() {
    return attempts;
  }

  void seen(PodSeen seen) {
    PodFact fact = seen.pod();
    Tracked pod = pods.get(fact.uid());
    boolean changed = pod == null || !pod.fact.equals(fact);
    if (pod == null) {
      pod = new Tracked(fact);
      pods.put(fact.uid(), pod);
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
  }

  void gone(PodSeen last) {
    PodFact fact = last.pod();
    if (parts.rules().isReservation(fact)) {
      // It may have come and gone unseen, while someone waits for it.
      seen(last);
    }
    Tracked pod = pods.remove(fact.uid());
    if (pod != null) {
      attempts.end(pod);
      waiters.remove(fact.uid());
      refusals.close(fact.uid());
      parts.notices().forget(fact.ref());
      parts.rosters().remove(fact.uid());
      cluster.ledger().hold(fact.uid(), null);
      cluster.neighbours().put(fact.uid(), null);
      cluster.bars().setScalingPod(fact.uid(), false);
    }
  }

  private void decided(PodFact fact, Decision decision) {
    if (decision instanceof Decision.Placed placed) {
      attempts.begin(requireNonNull(pods.get(fact.uid())), placed);
    } else if (decision instanceof Decision.Waits waits) {
      parts.notices().show(fact.ref(), waits.notice());
    }
  }

  private void reconcile(Tracked pod) {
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
    if (assumed == null) {
      holding = holdings.of(fact);
      parts.rosters().enrol(fact);
    } else {
      holding = holdings.assumed(assumed.pod(), assumed.placed());
      parts.rosters().enrol(assumed);
    }
    cluster.ledger().hold(fact.uid(), holding);
    String node = holding == null ? null : holding.node();
    cluster.neighbours().put(fact.uid(), node == null ? null : Neighbours.Resident.of(fact, node));
    if (fact.ref().namespace().equals(parts.rules().scaleAdjustNamespace())) {
      cluster.bars().setScalingPod(fact.uid(), fact.scheduling().unscheduled());
    }
  }

  private void queue(Tracked pod) {
    PodFact fact = pod.fact;
    if (!fact.awaitsRelease() || !pod.idle()) {
      waiters.remove(fact.uid());
      return;
    }
    Notice obstacle = Chooser.obstacle(fact);
    if (fact.scheduling().isNative() && !fact.sharing().groups().isEmpty()) {
      waiters.remove(fact.uid());
      attempts.cleanUp(pod);
    } else if (obstacle != null) {
      waiters.remove(fact.uid());
      parts.notices().show(fact.ref(), obstacle);
    } else {
      waiters.add(fact);
    }
  }

  private void clearNoticeIfDone(PodFact fact) {
    if (!fact.awaitsRelease() && !refusals.isOverdue(fact.uid())) {
      parts.notices().clear(fact.ref());
    }
  }
}
