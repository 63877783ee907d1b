package dev.berth.core.placement;

import dev.berth.core.facts.Notice;
import dev.berth.core.facts.Reason;
import dev.berth.core.fit.Causes;
import dev.berth.core.fit.Misfit;
import dev.berth.core.ledger.Changes;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Counts why nodes turned a pod down, and makes a wait of that. */
final class Tally {
  private final Causes causes = new Causes();
  private boolean roomOutOfReach;
  private @Nullable Notice overBudget;

  void add(Misfit misfit) {
    causes.add(misfit);
  }

  /** Counts a node that has room, and on which the pod would cost more than it may. */
  void overBudget(Notice refusal) {
    add(new Misfit(Misfit.Kind.OVER_BUDGET, ""));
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
    Notice notice =
        overBudget == null
            ? reason().because(message)
            : new Notice(overBudget.reason(), overBudget.message() + "; " + message);
    return new Decision.Waits(notice, awaits);
  }

  private Reason reason() {
    if (causes.has(Misfit.Kind.KEPT)) {
      return Reason.HELD_FOR_OTHER;
    }
    if (roomOutOfReach
        || causes.has(
            Misfit.Kind.VOLUME,
            Misfit.Kind.AFFINITY,
            Misfit.Kind.ANTI_AFFINITY,
            Misfit.Kind.SPREAD)) {
      return Reason.NODE_AFFINITY;
    }
    return causes.has(Misfit.Kind.REFUSED, Misfit.Kind.RESERVATION_FAILED)
        ? Reason.NODE_REJECTED
        : Reason.CAPACITY;
  }
}
