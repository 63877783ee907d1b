package dev.berth.core.claims;

import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Decides where the members of a set that nobody is using should be. They go together. */
record Relocation(NodeLosses losses, ClaimNodePicker picker, Predicate<Ref> unscheduled) {
  /** What becomes of the members. */
  public sealed interface Move {
    /** They are well where they are. */
    record Stay() implements Move {}

    record To(String node) implements Move {}

    /**
     * There is no node for them.
     *
     * @param lose whether they give up their GPUs
     * @param conditions by claim; a claim without one keeps the wait that it has
     */
    record Nowhere(boolean lose, Map<Claim, WaitingCondition> conditions) implements Move {}
  }

  /** The members that this decides for: bound or lost, with no user, and not being deleted. */
  static List<Claim> idle(List<Claim> set) {
    return set.stream()
        .filter(
            claim ->
                claim.status().phase().charged()
                    && claim.status().user() == null
                    && !claim.fact().terminating())
        .toList();
  }

  Move decide(List<Claim> set) {
    List<Claim> idle = idle(set);
    Optional<Claim> lost =
        idle.stream().filter(claim -> !claim.status().phase().bound()).findFirst();
    Optional<Claim> forced =
        idle.stream().filter(claim -> losses.mustLeave(claim, unscheduled)).findFirst();
    Optional<Claim> drained =
        losses.stayPins(set).isEmpty()
            ? idle.stream().filter(losses::wantsToLeave).findFirst()
            : Optional.empty();
    if (lost.isEmpty() && forced.isEmpty() && drained.isEmpty()) {
      return new Move.Stay();
    }
    // No budget check: lost and bound claims are both charged already.
    Optional<String> node = picker.pick(idle);
    if (node.isPresent()) {
      return new Move.To(node.get());
    }
    String noRoom = picker.noRoom(idle);
    Map<Claim, WaitingCondition> conditions = new HashMap<>();
    Optional<Claim> culprit = forced.or(() -> lost);
    for (Claim claim : idle) {
      if (culprit.isEmpty()) {
        conditions.put(
            claim,
            Reason.CORDONED.because(losses.describe(drained.orElseThrow()) + ", and " + noRoom));
      } else if (claim.status().phase().bound()) {
        conditions.put(
            claim, Reason.CAPACITY.because(blame(claim, culprit.get()) + ", and " + noRoom));
      } else if (claim.condition() == null) {
        conditions.put(
            claim,
            Reason.CAPACITY.because(
                "it was lost on node " + claim.status().node() + ", and " + noRoom));
      }
    }
    return new Move.Nowhere(culprit.isPresent(), conditions);
  }

  private String blame(Claim claim, Claim culprit) {
    return losses.mustLeave(claim, unscheduled)
        ? losses.describe(claim)
        : "claim " + culprit.ref().name() + " of the same VM lost node " + culprit.status().node();
  }
}
