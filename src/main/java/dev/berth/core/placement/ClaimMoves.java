package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.NodeLosses;
import dev.berth.core.claims.Relocation;
import dev.berth.core.claims.Relocation.Move;
import dev.berth.core.facts.ClaimPhase;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.VmFact;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.placement.Waiter.Rank;
import dev.berth.core.placement.Waiter.Turn;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/** Takes held and lost claims off nodes that are cordoned, lost or gone. */
final class ClaimMoves {
  private final ClaimParts claims;
  private final Parts parts;
  private final ClaimWrites writes;
  private final NodeLosses losses;
  private final Relocation relocation;
  private final Consumer<Claim> review;

  ClaimMoves(ClaimParts claims, Consumer<Claim> review) {
    this.claims = claims;
    this.parts = claims.parts();
    this.writes = claims.writes();
    this.losses = claims.losses();
    this.relocation = new Relocation(losses, claims.picker(), parts.users()::unscheduled);
    this.review = review;
  }

  void queue(Claim claim) {
    forget(claim);
    if (claim.status().phase().charged() && claim.status().user() != null) {
      parts.waiters().put(new Task(rank(Turn.RELOCATION, claim), () -> moveAttached(claim)));
    }
    List<Claim> idle = Relocation.idle(setOf(claim));
    if (!idle.isEmpty()) {
      long lost = idle.stream().filter(member -> !member.status().phase().bound()).count();
      Turn turn = lost == 0 ? Turn.RELOCATION : lost < idle.size() ? Turn.REPAIR : Turn.REBIND;
      Claim oldest = Collections.min(idle, Claim.OLDEST_FIRST);
      parts.waiters().put(new Task(rank(turn, oldest), () -> moveIdle(oldest)));
    }
  }

  void forget(Claim claim) {
    parts.waiters().remove(rank(Turn.RELOCATION, claim).id());
  }

  private boolean moveIdle(Claim oldest) {
    List<Claim> set = setOf(oldest);
    List<Claim> idle = Relocation.idle(set);
    if (!idle.contains(oldest) || idle.stream().anyMatch(Claim::busy)) {
      return true;
    }
    Move move = relocation.decide(set);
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

  /** A user that runs keeps its claim, and one whose pod is still gated is left to the gate. */
  private boolean moveAttached(Claim claim) {
    ClaimUser user = parts.users().get(claim.status().user());
    String node = claim.status().node();
    if (!writes.known(claim) || claim.busy() || claim.fact().terminating() || node == null) {
      return true;
    }
    boolean held = claim.status().phase().bound();
    List<PodFact> pinned = user != null && user.unscheduled() ? user.pinnedPods() : List.of();
    if (user != null
        && !pinned.isEmpty()
        && (held ? losses.mustLeave(claim, parts.users()::unscheduled) : losses.goneOrDown(node))) {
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
    VmFact vm = parts.users().vmOf(user);
    List<Claim> members = claims.attachedTo(user);
    boolean restarts =
        user.isVmi() ? vm != null && vm.replacesDeletedVmi() : pod.controller() != null;
    if (!restarts || members.isEmpty() || !losses.stayPins(members).isEmpty()) {
      return true;
    }
    if (!claims.gate(user, pod, members).couldMove()) {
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
    NodeState node = parts.cluster().ledger().node(name);
    EvictionCause grounds =
        new EvictionCause.NodeUnusable(
            name,
            node == null ? null : node.node(),
            parts.cluster().classes().spec(claim.className()),
            onlyIfRestarted);
    String why =
        "it is pinned to the node of claim %s and has not started, and %s"
            .formatted(claim.ref().name(), cause);
    claims
        .repeats()
        .give(
            user.ref.uid(), new Command.Evict(user.ref, grounds, why), () -> review.accept(claim));
  }

  private List<Claim> setOf(Claim claim) {
    return parts.users().setOf(claim.ref().key()).stream()
        .map(parts.cache()::get)
        .filter(Objects::nonNull)
        .toList();
  }

  /** A claim has one move queued at most, whatever its turn. */
  private static Rank rank(Turn turn, Claim claim) {
    return new Rank(
        turn, 0, claim.fact().created(), claim.ref().key(), "move/" + claim.ref().uid());
  }
}
