package dev.berth.core.placement;

import dev.berth.core.facts.Key;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.NodeState;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/** A piece of work that takes its turn, and may have to wait for room. */
interface Waiter {
  /** The order in which kinds of work are done, so that each sees what the earlier ones decided. */
  enum Turn {
    UPKEEP,
    ATTACHMENT,
    REPAIR,
    GATE,
    REFUSAL,
    RELOCATION,
    REBIND,
    /** New demand: orders, and pods that name no claim. */
    ORDER,
    DELETION
  }

  /** A place in the queue. A waiter replaces any other with its id. */
  record Rank(Turn turn, int priority, Instant created, Key key, String id) {
    static final Comparator<Rank> ORDER =
        Comparator.comparing(Rank::turn)
            .thenComparing(Comparator.comparingInt(Rank::priority).reversed())
            .thenComparing(Rank::created)
            .thenComparing(Rank::key)
            .thenComparing(Rank::id);

    /** The pods of claims go oldest first, since claims have no priority. */
    static Rank of(PodFact pod, boolean hasClaims) {
      return new Rank(
          hasClaims ? Turn.GATE : Turn.ORDER,
          hasClaims ? 0 : pod.priority(),
          pod.created(),
          pod.ref().key(),
          pod.uid());
    }

    static Rank of(Turn turn, Ref subject, Instant created) {
      return new Rank(turn, 0, created, subject.key(), turn + "/" + subject.uid());
    }
  }

  Rank rank();

  /** Waiters with equal lines have the same needs: when one is turned down, all are. */
  Object line();

  /** Waiters with equal values here fit nowhere that {@link #attemptLeast} does not. */
  default Object leastNeed() {
    return line();
  }

  /**
   * Why not even that much could be had on these nodes; null if it could, or if that is not known.
   * It changes nothing.
   */
  default Decision.@Nullable Waits attemptLeast(Collection<NodeState> nodes) {
    return null;
  }

  /**
   * Does the work, or says why it must wait.
   *
   * @param only the only nodes worth looking at, or null for all
   */
  Decision.@Nullable Waits attempt(@Nullable Collection<NodeState> only);

  /** Shows why it waits. */
  void tell(WaitingCondition condition);
}
