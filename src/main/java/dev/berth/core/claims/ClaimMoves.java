package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.Relocation.Move;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.EvictionCause;
import dev.berth.core.commands.Outbox;
import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Reason;
import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.queue.QueueOrder.Place;
import dev.berth.core.queue.QueueOrder.Stage;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.Task;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/** Takes bound and lost claims off nodes that are cordoned, lost or gone. */
record ClaimMoves(
    ClaimCache cache,
    ClaimUsers users,
    ClaimPlanners planners,
    ClaimWrites writes,
    NodeLosses losses,
    SchedulingQueue queue,
    Outbox outbox,
    Consumer<Claim> review) {

  void enqueue(Claim claim) {
    forget(claim);
    if (claim.status().phase().charged() && claim.status().user() != null) {
      queue.put(Task.until(place(Stage.RELOCATION, claim), () -> moveAttached(claim)));
    }
    List<Claim> idle = Relocation.idle(users.setOf(claim));
    if (!idle.isEmpty()) {
      long lost = idle.stream().filter(member -> !member.status().phase().bound()).count();
      Stage stage = lost == 0 ? Stage.RELOCATION : lost < idle.size() ? Stage.REPAIR : Stage.REBIND;
      Claim oldest = Collections.min(idle, Claim.OLDEST_FIRST);
      queue.put(Task.until(place(stage, oldest), () -> moveIdle(oldest)));
    }
  }

  void forget(Claim claim) {
    queue.remove(place(Stage.RELOCATION, claim).id());
  }

  private boolean moveIdle(Claim oldest) {
    List<Claim> set = users.setOf(oldest);
    List<Claim> idle = Relocation.idle(set);
    if (!idle.contains(oldest) || idle.stream().anyMatch(Claim::busy)) {
      return true;
    }
    Move move = new Relocation(losses, planners.picker(), users::unscheduled).decide(set);
    if (move instanceof Move.Nowhere nowhere) {
      if (nowhere.lose()) {
        writes.decide(idle, status -> status.in(ClaimPhase.LOST));
      }
      idle.stream()
          .filter(nowhere.conditions()::containsKey)
          .forEach(claim -> writes.explain(claim, nowhere.conditions().get(claim)));
      return false;
    }
    if (move instanceof Move.To to) {
      writes.place(idle, to.node());
    } else {
      idle.forEach(writes::settle);
    }
    return true;
  }

  /**
   * A user that runs keeps its claim, and one whose pod is still gated is left to {@link
   * ClaimPods}.
   */
  private boolean moveAttached(Claim claim) {
    ClaimUser user = users.get(claim.status().user());
    String node = claim.status().node();
    if (!cache.has(claim) || claim.busy() || claim.fact().terminating() || node == null) {
      return true;
    }
    boolean held = claim.status().phase().bound();
    List<PodFact> pinned = user != null && user.unscheduled() ? user.pinnedPods() : List.of();
    if (user != null
        && !pinned.isEmpty()
        && (held ? losses.mustLeave(claim, users::unscheduled) : losses.goneOrDown(node))) {
      evict(user, claim, false, held ? losses.describe(claim) : "node " + node + " is lost");
      // A plain pod may have to be kept, and its claim is lost all the same.
      if (user.isVmi()) {
        return true;
      }
    }
    if (held && losses.goneOrDown(node)) {
      writes.explain(
          claim,
          Reason.CAPACITY.because(
              losses.describe(claim) + ", and the claim can move only with its user"));
      writes.decide(claim, claim.status().in(ClaimPhase.LOST));
      return true;
    }
    return user == null
        || pinned.isEmpty()
        || !losses.wantsToLeave(claim)
        || leaveCordon(user, claim, pinned.get(0));
  }

  /** Returns false while the user would be started again, and there is nowhere for it to go. */
  private boolean leaveCordon(ClaimUser user, Claim claim, PodFact pod) {
    VmFact vm = users.vmOf(user);
    List<Claim> members = users.attachedTo(user);
    boolean restarts =
        user.isVmi() ? vm != null && vm.replacesDeletedVmi() : pod.controller() != null;
    if (!restarts || members.isEmpty() || !losses.stayPins(members).isEmpty()) {
      return true;
    }
    if (!planners.forPod(user, pod).couldMove()) {
      return false;
    }
    evict(user, claim, true, losses.describe(claim));
    return true;
  }

  private void evict(ClaimUser user, Claim claim, boolean onlyIfRestarted, String cause) {
    if (user.vmi != null && user.vmi.terminating()) {
      return;
    }
    String name = requireNonNull(claim.status().node());
    Cluster cluster = planners.cluster();
    EvictionCause reason =
        new EvictionCause.NodeUnusable(
            name,
            cluster.nodeFact(name),
            cluster.classes().spec(claim.className()),
            onlyIfRestarted);
    String why =
        "it is pinned to the node of claim %s and has not started, and %s"
            .formatted(claim.ref().name(), cause);
    outbox.sendPaced(
        "pinned/" + user.ref.uid(),
        new Command.Evict(user.ref, reason, why),
        () -> review.accept(claim));
  }

  /** A claim has one move queued at most, whatever its stage. */
  private static Place place(Stage stage, Claim claim) {
    return new Place(
        stage,
        0,
        claim.fact().created(),
        claim.ref().key(),
        "move/" + claim.ref().uid(),
        claim.ref().uid());
  }
}
