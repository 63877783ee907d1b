package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Placement;
import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.PodPlanner;
import dev.berth.core.planning.Result;
import dev.berth.core.pods.Attempts;
import dev.berth.core.pods.PodState;
import dev.berth.core.queue.QueueOrder;
import dev.berth.core.queue.QueueOrder.Stage;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.Task;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Releases the pods that run on claims. */
record ClaimPods(
    ClaimUsers users,
    ClaimPlanners planners,
    ClaimWrites writes,
    Attachments attachments,
    ClaimRefusals refusals,
    SchedulingQueue queue,
    Attempts attempts,
    Outbox outbox) {

  void enqueue(ClaimUser user) {
    if (user.vmi != null && !user.keys.isEmpty()) {
      queue.put(
          Task.once(
              QueueOrder.of(Stage.ATTACHMENT, user.ref, user.vmi.created()),
              () -> attachments.attach(user)));
    }
    for (PodState pod : user.pods.values()) {
      PodFact fact = pod.fact();
      if (fact.awaitsRelease()
          && pod.idle()
          && users.hasClaims(fact)
          && PodPlanner.obstacle(fact) == null) {
        // Under the pod's uid, so that it leaves the queue as any other pod does.
        queue.put(
            Task.until(QueueOrder.of(fact, goesFirst(fact)), () -> serveOrHold(user, pod))
                .asking(() -> candidate(user, fact)));
      }
      if (fact.uid().equals(user.refusedPod)) {
        queue.put(
            Task.once(
                QueueOrder.of(Stage.REFUSAL, fact.ref(), fact.created()),
                () -> refusals.act(user, pod.fact())));
      }
    }
  }

  /**
   * Whether a pod has claims that cost its budget nothing more. Any other takes its turn, so that
   * it passes no hold.
   */
  boolean goesFirst(PodFact pod) {
    ClaimUser user = users.get(pod.user());
    if (user == null || !users.hasClaims(pod)) {
      return false;
    }
    return planners.cluster().budgets().chain(pod.ref().namespace()).isEmpty()
        || users.existing(user.keys).stream()
                .filter(claim -> claim.status().phase().charged())
                .count()
            == user.keys.size();
  }

  /** Null until all its claims exist and are its user's. */
  private @Nullable Candidate candidate(ClaimUser user, PodFact pod) {
    return user.keys.isEmpty() || users.attachedTo(user).size() < user.keys.size()
        ? null
        : planners.forPod(user, pod);
  }

  private boolean serveOrHold(ClaimUser user, PodState pod) {
    boolean done = serve(user, pod);
    if (done) {
      queue.holds().budgets().forget(pod.fact().uid());
    }
    return done;
  }

  /**
   * Returns false if it is the cluster that the pod waits for. A change to a claim brings it back
   * too.
   */
  private boolean serve(ClaimUser user, PodState pod) {
    WaitingCondition obstacle = obstacle(user);
    if (obstacle == null) {
      attachments.attach(user);
      boolean creating = attachments.createTemplates(user);
      obstacle = attachments.obstacle(user);
      if (obstacle == null && creating) {
        return true;
      }
    }
    List<Claim> members = users.attachedTo(user);
    if (obstacle != null) {
      tell(user, pod.fact(), members, obstacle);
      return true;
    }
    List<Claim> busy = users.existing(user.keys).stream().filter(Claim::busy).toList();
    if (!busy.isEmpty() || members.size() < user.keys.size()) {
      busy.stream()
          .map(Claim::condition)
          .filter(Reason.WRITE_FAILED::isOf)
          .findFirst()
          .ifPresent(failure -> tell(user, pod.fact(), List.of(), failure));
      return true;
    }
    Cluster cluster = planners.cluster();
    Candidate candidate = planners.forPod(user, pod.fact());
    Result result = candidate.plan(cluster, cluster.nodes());
    if (result instanceof Blocked blocked) {
      String id = pod.fact().uid();
      WaitingCondition why =
          queue
              .preemptor()
              .blocked(
                  List.of(candidate),
                  planners.successors().explain(candidate, blocked, cluster.nodes()))
              .condition();
      queue.holds().budgets().blocked(candidate, id, why, () -> queue.retry(id));
      tell(user, pod.fact(), members, queue.holds().budgets().describe(id, why));
      return false;
    }
    String node = requireNonNull(((Plan) result).only().node());
    writes.place(members, node);
    // The claims are written first. When that is confirmed, the pod is decided again.
    if (members.stream().noneMatch(Claim::unwritten)) {
      attempts.begin(
          pod,
          new Placement(
              node, List.of(), 1, cluster.pricing().onNode(pod.fact().demand(), node), true));
    }
    return true;
  }

  private static @Nullable WaitingCondition obstacle(ClaimUser user) {
    if (!user.starting()) {
      return Reason.VMI_NOT_FOUND.because(
          user.ref.phrase()
              + (user.vmi == null ? " cannot be found" : " has ended or is being deleted"));
    }
    String invalid = user.use().invalid();
    return invalid == null ? null : Reason.INVALID_REQUEST.because(invalid);
  }

  private void tell(ClaimUser user, PodFact pod, List<Claim> members, WaitingCondition condition) {
    // The watch on VMIs may be a moment behind that on pods, which is worth no Event.
    boolean news =
        outbox.conditions().show(pod.ref(), condition) && !Reason.VMI_NOT_FOUND.isOf(condition);
    if (news && user.isVmi()) {
      outbox.warn(user.ref, condition);
    }
    members.stream()
        .filter(claim -> !claim.busy() || claim.unwritten())
        .forEach(claim -> writes.explain(claim, condition));
  }
}
