package dev.berth.core.placement;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.ClaimPodPlanner;
import dev.berth.core.claims.NodeProblem;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Rejection;
import dev.berth.core.facts.VmFact;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.placement.Waiter.Rank;
import dev.berth.core.placement.Waiter.Turn;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Releases the pods of claims' users, and acts when the scheduler refuses one. */
final class ClaimPods {
  private final ClaimParts claims;
  private final Parts parts;
  private final ClaimWrites writes;
  private final Attachments attachments;
  private final Attempts attempts;

  ClaimPods(ClaimParts claims, Attachments attachments, Attempts attempts) {
    this.claims = claims;
    this.parts = claims.parts();
    this.writes = claims.writes();
    this.attachments = attachments;
    this.attempts = attempts;
  }

  void queue(ClaimUser user) {
    if (user.vmi != null && !user.keys.isEmpty()) {
      parts
          .waiters()
          .put(
              Task.once(
                  Rank.of(Turn.ATTACHMENT, user.ref, user.vmi.created()),
                  () -> attachments.attach(user)));
    }
    for (PodState pod : user.pods.values()) {
      PodFact fact = pod.fact;
      if (fact.awaitsRelease()
          && pod.idle()
          && parts.users().hasClaims(fact)
          && PodPlanner.obstacle(fact) == null) {
        // Under the pod's uid, so that it leaves the queue as any other pod does.
        Rank rank = Rank.of(fact, true);
        parts.waiters().put(new Task(rank, () -> serve(user, pod)));
      }
      if (fact.uid().equals(user.refusedPod)) {
        parts
            .waiters()
            .put(
                Task.once(
                    Rank.of(Turn.REFUSAL, fact.ref(), fact.created()),
                    () -> refused(user, pod.fact)));
      }
    }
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
    List<Claim> members = claims.attachedTo(user);
    if (obstacle != null) {
      tell(user, pod.fact, members, obstacle);
      return true;
    }
    List<Claim> busy =
        user.keys.stream()
            .map(parts.cache()::get)
            .filter(claim -> claim != null && claim.busy())
            .toList();
    if (!busy.isEmpty() || members.size() < user.keys.size()) {
      busy.stream()
          .map(Claim::condition)
          .filter(Reason.WRITE_FAILED::isOf)
          .findFirst()
          .ifPresent(failure -> tell(user, pod.fact, List.of(), failure));
      return true;
    }
    ClaimPodPlanner.Ruling ruling = claims.gate(user, pod.fact, members).decide();
    if (ruling instanceof ClaimPodPlanner.Ruling.Wait wait) {
      tell(user, pod.fact, members, wait.condition());
      return false;
    }
    String node = ((ClaimPodPlanner.Ruling.Go) ruling).node();
    writes.place(members, node);
    // The claims are written first. When that is confirmed, the pod is decided again.
    if (members.stream().noneMatch(Claim::unwritten)) {
      attempts.begin(
          pod, new Placement(node, List.of(), 1, parts.usages().charges(pod.fact.demand(), node)));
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
        parts.conditions().show(pod.ref(), condition) && !Reason.VMI_NOT_FOUND.isOf(condition);
    if (news && user.isVmi()) {
      parts.out().accept(new Command.Announce(user.ref, condition.reason(), condition.message()));
    }
    members.stream()
        .filter(claim -> !claim.busy() || claim.unwritten())
        .forEach(claim -> writes.explain(claim, condition));
  }

  /**
   * The rejection is stored before the pod is deleted, or its successor would come straight back.
   */
  private void refused(ClaimUser user, PodFact pod) {
    List<Claim> members = claims.attachedTo(user);
    String pin = pod.scheduling().pin();
    NodeState node = pin == null ? null : parts.cluster().ledger().node(pin);
    String refusal = pod.refusal();
    if (node == null
        || refusal == null
        || members.isEmpty()
        || !members.stream()
            .allMatch(
                claim ->
                    node.name().equals(claim.status().boundTo())
                        && claims.losses().problem(claim) == NodeProblem.NONE)) {
      user.refusedPod = null;
      return;
    }
    if (members.stream().anyMatch(Claim::busy)
        || (pod.demand().nodeRules().selects(node.node())
            && !storeRejection(user, members, node.name(), refusal))) {
      return;
    }
    user.refusedPod = null;
    VmFact vm = parts.users().vmOf(user);
    if (user.isVmi() ? vm != null && vm.replacesFailedVmi() : pod.controller() != null) {
      parts
          .out()
          .accept(
              new Command.Evict(
                  pod.ref(), new EvictionCause.Refused(), SchedulerRefusals.describe(pod)));
    }
  }

  /** Returns whether the API server has the rejection wherever it belongs. */
  private boolean storeRejection(ClaimUser user, List<Claim> members, String node, String refusal) {
    Rejection rejection =
        members.stream()
            .flatMap(claim -> claims.rejections().current(claim.status().rejections()).stream())
            .filter(earlier -> earlier.node().equals(node))
            .findFirst()
            .orElse(claims.rejections().create(node, refusal));
    writes.decide(
        members,
        status ->
            status.rejects(node)
                ? status
                : status.withRejections(plus(status.rejections(), rejection)));
    members.forEach(
        claim ->
            writes.explain(
                claim, Reason.NODE_REJECTED.because(ClaimPodPlanner.describe(rejection))));
    // Template claims end with their VMI, so the VM remembers for the next ones.
    VmFact vm =
        members.stream().anyMatch(claim -> claim.fact().template())
            ? parts.users().vmOf(user)
            : null;
    if (vm != null && !vm.rejections().contains(rejection)) {
      List<Rejection> others =
          claims.rejections().current(vm.rejections()).stream()
              .filter(other -> !other.node().equals(node))
              .toList();
      parts.out().accept(new Command.RecordRejections(vm.ref(), plus(others, rejection)));
      return false;
    }
    return members.stream().noneMatch(Claim::unwritten);
  }

  private static List<Rejection> plus(List<Rejection> rejections, Rejection added) {
    return Stream.concat(rejections.stream(), Stream.of(added)).toList();
  }
}
