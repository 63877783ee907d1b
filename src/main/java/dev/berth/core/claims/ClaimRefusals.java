package dev.berth.core.claims;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.EvictionCause;
import dev.berth.core.commands.Outbox;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.claim.Rejection;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.pods.SchedulerRefusals;
import java.util.List;
import java.util.stream.Stream;

/** Acts when the scheduler will not bind a pod to the node of its claims. */
record ClaimRefusals(
    Cluster cluster,
    ClaimUsers users,
    ClaimWrites writes,
    NodeLosses losses,
    NodeRejections rejections,
    Outbox outbox) {
  /**
   * The rejection is stored before the pod is deleted, or its successor would come straight back.
   */
  void act(ClaimUser user, PodFact pod) {
    List<Claim> members = users.attachedTo(user);
    NodeState node = cluster.node(pod.scheduling().pin());
    String refusal = pod.refusal();
    if (node == null
        || refusal == null
        || members.isEmpty()
        || !members.stream()
            .allMatch(
                claim ->
                    node.name().equals(claim.status().boundTo())
                        && losses.problem(claim) == NodeLosses.Problem.NONE)) {
      user.refusedPod = null;
      return;
    }
    if (members.stream().anyMatch(Claim::busy)
        || (pod.demand().nodeRules().selects(node.node())
            && !storeRejection(user, members, node.name(), refusal))) {
      return;
    }
    user.refusedPod = null;
    VmFact vm = users.vmOf(user);
    if (user.isVmi() ? vm != null && vm.replacesFailedVmi() : pod.controller() != null) {
      outbox.send(
          new Command.Evict(
              pod.ref(), new EvictionCause.Refused(), SchedulerRefusals.describe(pod)));
    }
  }

  /** Returns whether the API server has the rejection wherever it belongs. */
  private boolean storeRejection(ClaimUser user, List<Claim> members, String node, String refusal) {
    Rejection rejection =
        members.stream()
            .flatMap(claim -> rejections.current(claim.status().rejections()).stream())
            .filter(earlier -> earlier.node().equals(node))
            .findFirst()
            .orElse(rejections.create(node, refusal));
    writes.decide(
        members,
        status ->
            status.rejects(node)
                ? status
                : status.withRejections(plus(status.rejections(), rejection)));
    members.forEach(claim -> writes.explain(claim, NodeRejections.describe(rejection)));
    // Template claims end with their VMI, so the VM remembers for the next ones.
    VmFact vm =
        members.stream().anyMatch(claim -> claim.fact().template()) ? users.vmOf(user) : null;
    if (vm != null && !vm.rejections().contains(rejection)) {
      List<Rejection> others =
          rejections.current(vm.rejections()).stream()
              .filter(other -> !other.node().equals(node))
              .toList();
      outbox.send(new Command.RecordRejections(vm.ref(), plus(others, rejection)));
      return false;
    }
    return members.stream().noneMatch(Claim::unwritten);
  }

  private static List<Rejection> plus(List<Rejection> rejections, Rejection added) {
    return Stream.concat(rejections.stream(), Stream.of(added)).toList();
  }
}
