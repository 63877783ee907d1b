package dev.berth.core.placement;

import dev.berth.core.claims.Claim;
import dev.berth.core.facts.ClaimPhase;
import dev.berth.core.facts.ClaimStatus;
import dev.berth.core.facts.ClassSpec;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Ref;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.placement.Waiter.Rank;
import dev.berth.core.placement.Waiter.Turn;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/** Brings one claim's own status up to date, and queues whatever else is due for it. */
final class ClaimReconciler {
  private final ClaimParts claims;
  private final Parts parts;
  private final ClaimWrites writes;
  private final ClaimMoves moves;
  private final Consumer<Claim> review;

  ClaimReconciler(ClaimParts claims, Consumer<Claim> review) {
    this.claims = claims;
    this.parts = claims.parts();
    this.writes = claims.writes();
    this.moves = new ClaimMoves(claims, review);
    this.review = review;
  }

  /**
   * Drops the claim's place among the orders, which may no longer be right, and queues its upkeep.
   */
  void queue(Claim claim) {
    parts.waiters().remove(ClaimWaiter.rank(claim).id());
    parts.waiters().put(Task.once(rank(Turn.UPKEEP, claim), () -> run(claim)));
  }

  private void run(Claim claim) {
    if (!writes.known(claim)) {
      moves.forget(claim);
      // The rest of its set may have been waiting for it, or staying because of it.
      parts.users().setOf(claim.ref().key()).stream()
          .map(parts.cache()::get)
          .filter(Objects::nonNull)
          .forEach(review);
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
    // An order's first write is left to its turn, so that it takes one and not two.
    if (!claim.isOrder() || !status.equals(claim.status())) {
      writes.decide(claim, status);
    }
    explainAttached(claim);
    explainOrphan(claim);
    if (claim.isOrder()) {
      parts.waiters().put(ClaimWaiter.of(claim, claims));
    }
    moves.queue(claim);
    if (claim.fact().terminating() || claim.fact().template()) {
      parts.waiters().put(Task.once(rank(Turn.DELETION, claim), () -> delete(claim)));
    }
  }

  private ClaimStatus updated(Claim claim) {
    ClaimStatus status = claim.status();
    Ref user = status.user();
    status = status.usedBy(user != null && parts.users().live(user) ? user : null);
    if (status.phase() == ClaimPhase.LOST && status.user() != null && recovered(claim)) {
      status = status.in(ClaimPhase.ATTACHED);
    }
    return status
        .withShortSince(claims.losses().shortSince(claim))
        .withRejections(
            claims
                .rejections()
                .current(claim.ref(), status.rejections(), () -> review.accept(claim)));
  }

  /**
   * A lost claim takes back only the units that its user's pod is still counted for, and only once
   * the node has them again.
   */
  private boolean recovered(Claim claim) {
    String name = claim.status().node();
    NodeState node = name == null ? null : parts.cluster().ledger().node(name);
    ClassSpec gpuClass = parts.cluster().classes().spec(claim.className());
    ClaimUser user = parts.users().get(claim.status().user());
    if (node == null
        || gpuClass == null
        || user == null
        || !node.node().ready()
        || node.free(gpuClass.resource()) < 0) {
      return false;
    }
    List<Usage> there =
        parts.cache().covers().usages(user.ref.uid()).stream()
            .filter(pod -> node.name().equals(pod.node()))
            .toList();
    boolean runsThere =
        !there.isEmpty() || (user.vmi != null && node.name().equals(user.vmi.node()));
    long used = there.stream().mapToLong(pod -> pod.resources().get(gpuClass.resource())).sum();
    long covered =
        claims.attachedTo(user).stream()
            .filter(
                other ->
                    other.className().equals(claim.className())
                        && node.name().equals(other.status().boundTo()))
            .mapToLong(Claim::count)
            .sum();
    return runsThere
        && claim.count() <= Math.max(0, used - covered) + node.free(gpuClass.resource());
  }

  /** While its user has a gated pod, the gate explains. */
  private void explainAttached(Claim claim) {
    ClaimStatus status = claim.status();
    Ref userRef = status.user();
    ClaimUser user = parts.users().get(userRef);
    if (userRef == null || (user != null && user.hasGatedPod() && claim.condition() != null)) {
      return;
    }
    if (status.phase().bound()) {
      writes.settle(claim);
    } else if (claim.condition() == null) {
      boolean started = status.phase() == ClaimPhase.LOST && !parts.users().unscheduled(userRef);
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
        && (owner == null || parts.users().live(owner))
        && parts.users().naming(claim.ref().key()).stream()
            .noneMatch(user -> user.ref.equals(owner))) {
      writes.explain(
          claim,
          Reason.VMI_NOT_FOUND.because(
              "it was made from a VMI's template, and that VMI no longer owns it; delete it"));
    }
  }

  private void delete(Claim claim) {
    if (!writes.known(claim) || claim.busy()) {
      return;
    }
    Ref owner = claim.fact().owner();
    if (claim.fact().terminating()) {
      if (claim.protect() && claim.status().user() == null) {
        writes.unprotect(claim);
      }
    } else if (owner != null && !parts.users().live(owner)) {
      Command evict =
          new Command.Evict(
              claim.ref(),
              new EvictionCause.OwnerEnded(owner),
              owner.phrase() + ", for which it was made, has ended");
      claims.repeats().give(claim.ref().uid(), evict, () -> review.accept(claim));
    }
  }

  private static Rank rank(Turn turn, Claim claim) {
    return Rank.of(turn, claim.ref(), claim.fact().created());
  }
}
