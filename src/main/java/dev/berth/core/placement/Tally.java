package dev.berth.core.placement;

import dev.berth.core.facts.Reason;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.fit.FilterFailure;
import dev.berth.core.fit.FilterFailures;
import dev.berth.core.ledger.Changes;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Counts why nodes turned a pod down, and makes a wait of that. */
final class Tally {
  private final FilterFailures causes = new FilterFailures();
  private boolean roomOutOfReach;
  private @Nullable WaitingCondition overBudget;

  void add(FilterFailure failure) {
    causes.add(failure);
  }

  /** Counts a node that has room, and on which the pod would cost more than it may. */
  void overBudget(WaitingCondition refusal) {
    add(new FilterFailure(FilterFailure.Kind.OVER_BUDGET, ""));
    if (overBudget == null || refusal.message().compareTo(overBudget.message()) < 0) {
      overBudget = refusal;
    }
  }

  /** Notes that the pod would fit a node that its own rules exclude. */
  void roomOutOfReach() {
    roomOutOfReach = true;
  }

  Decision.Waits waits() {
    Set<Changes.Topic> awaits = EnumSet.of(Changes.Topic.CLASSES);
    awaits.addAll(causes.cures());
    String message =
        "0 of %d nodes fit: %s"
            .formatted(
                causes.nodes(), causes.nodes() == 0 ? "the cluster has no nodes" : causes.phrase());
    WaitingCondition condition =
        overBudget == null
            ? reason().because(message)
            : new WaitingCondition(overBudget.reason(), overBudget.message() + "; " + message);
    return new Decision.Waits(condition, awaits);
  }

  private Reason reason() {
    if (causes.has(FilterFailure.Kind.KEPT)) {
      return Reason.HELD_FOR_OTHER;
    }
    if (roomOutOfReach
        || causes.has(
            FilterFailure.Kind.VOLUME,
            FilterFailure.Kind.AFFINITY,
            FilterFailure.Kind.ANTI_AFFINITY,
            FilterFailure.Kind.SPREAD)) {
      return Reason.NODE_AFFINITY;
    }
    return causes.has(FilterFailure.Kind.REFUSED, FilterFailure.Kind.RESERVATION_FAILED)
        ? Reason.NODE_REJECTED
        : Reason.CAPACITY;
  }
}
