package dev.berth.core.claims;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.EvictionCause;
import dev.berth.core.commands.Outbox;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.queue.QueueOrder;
import dev.berth.core.queue.QueueOrder.Stage;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.Task;
import java.util.List;
import java.util.function.Consumer;

/** Brings one claim's own status up to date, and queues whatever else is due for it. */
record ClaimReconciler(
    ClaimCache cache,
    ClaimUsers users,
    ClaimPlanners planners,
    ClaimWrites writes,
    NodeLosses losses,
    NodeRejections rejections,
    ClaimMoves moves,
    SchedulingQueue queue,
    Outbox outbox,
    Consumer<Claim> review) {

  /**
   * Takes a pending claim out of the queue, as its needs may have changed, and queues this work.
   */
  void enqueue(Claim claim) {
    queue.remove(QueueOrder.of(Stage.NEW_DEMAND, claim.fact()).id());
    queue.put(Task.once(QueueOrder.of(Stage.CLAIM_STATUS, claim.fact()), () -> run(claim)));
  }

  private void run(Claim claim) {
    if (!cache.has(claim) || !claim.isPending()) {
      queue.holds().budgets().forget(claim.ref().uid());
    }
    if (!cache.has(claim)) {
      moves.forget(claim);
      // The rest of its set may have been waiting for it, or staying because of it.
      users.setOf(claim).forEach(review);
      return;
    }
    if (claim.busy()) {
      return;
    }
    ClaimStatus status = updated(claim);
    if (status.user() == null
        && claim.status().user() != null
        && !Reason.NODE_REJECTED.isOf(claim.condition())) {
      writes.explain(claim, null);
    }
    // A new claim's first write is left to its turn, so that it takes one and not two.
    if (!claim.isPending() || !status.equals(claim.status())) {
      writes.decide(claim, status);
    }
    explainAttached(claim);
    explainOrphan(claim);
    if (claim.isPending()) {
      queue.put(ClaimWaiter.of(claim, planners, writes, queue));
    }
    moves.enqueue(claim);
    if (claim.fact().terminating() || claim.fact().template()) {
      queue.put(Task.once(QueueOrder.of(Stage.DELETION, claim.fact()), () -> delete(claim)));
    }
  }

  private ClaimStatus updated(Claim claim) {
    ClaimStatus status = claim.status();
    Ref user = status.user();
    status = status.usedBy(user != null && users.live(user) ? user : null);
    if (status.phase() == ClaimPhase.LOST && status.user() != null && recovered(claim)) {
      status = status.in(ClaimPhase.ATTACHED);
    }
    return status
        .withShortSince(losses.shortSince(claim))
        .withRejections(
            rejections.current(claim.ref(), status.rejections(), () -> review.accept(claim)));
  }

  /**
   * A lost claim takes back only the units that its user's pod is still counted for, and only once
   * the node has them again.
   */
  private boolean recovered(Claim claim) {
    Cluster cluster = planners.cluster();
    NodeState node = cluster.node(claim.status().node());
    ClassSpec gpuClass = cluster.classes().spec(claim.className());
    ClaimUser user = users.get(claim.status().user());
    if (node == null
        || gpuClass == null
        || user == null
        || !node.node().ready()
        || node.free(gpuClass.resource()) < 0) {
      return false;
    }
    List<Usage> there =
        cache.coverage().usages(user.ref.uid()).stream()
            .filter(pod -> node.name().equals(pod.node()))
            .toList();
    boolean runsThere =
        !there.isEmpty() || (user.vmi != null && node.name().equals(user.vmi.node()));
    long used = there.stream().mapToLong(pod -> pod.resources().get(gpuClass.resource())).sum();
    long covered =
        users.attachedTo(user).stream()
            .filter(
                other ->
                    other.className().equals(claim.className())
                        && node.name().equals(other.status().boundTo()))
            .mapToLong(Claim::count)
            .sum();
    return runsThere
        && claim.count() <= Math.max(0, used - covered) + node.free(gpuClass.resource());
  }

  /** While its user has a gated pod, {@link ClaimPods} explains. */
  private void explainAttached(Claim claim) {
    ClaimStatus status = claim.status();
    Ref userRef = status.user();
    ClaimUser user = users.get(userRef);
    if (userRef == null || (user != null && user.hasGatedPod() && claim.condition() != null)) {
      return;
    }
    if (status.phase().bound()) {
      writes.settle(claim);
    } else if (claim.condition() == null) {
      boolean started = status.phase() == ClaimPhase.LOST && !users.unscheduled(userRef);
      writes.explain(
          claim,
          started
              ? Reason.CAPACITY.because(
                  "it was lost on node %s, and can move only once %s has ended"
                      .formatted(status.node(), userRef.phrase()))
              : Reason.WAITING_FOR_POD.because(
                  "it is placed when %s has a pod that is ready to be released"
                      .formatted(userRef.phrase())));
    }
  }

  /** A tenant can take a template claim's owner reference away, or point it elsewhere. */
  private void explainOrphan(Claim claim) {
    Ref owner = claim.fact().owner();
    if (claim.fact().template()
        && claim.status().user() == null
        && !claim.status().phase().charged()
        && (owner == null || users.live(owner))
        && users.naming(claim.ref().key()).stream().noneMatch(user -> user.ref.equals(owner))) {
      writes.explain(
          claim,
          Reason.VMI_NOT_FOUND.because(
              "it was made from a VMI's template, and that VMI no longer owns it; delete it"));
    }
  }

  private void delete(Claim claim) {
    if (!cache.has(claim) || claim.busy()) {
      return;
    }
    Ref owner = claim.fact().owner();
    if (claim.fact().terminating()) {
      if (claim.protect() && claim.status().user() == null) {
        writes.unprotect(claim);
      }
    } else if (owner != null && !users.live(owner)) {
      Command evict =
          new Command.Evict(
              claim.ref(),
              new EvictionCause.OwnerEnded(owner),
              owner.phrase() + ", for which it was made, has ended");
      outbox.sendPaced("ended/" + claim.ref().uid(), evict, () -> review.accept(claim));
    }
  }
}
