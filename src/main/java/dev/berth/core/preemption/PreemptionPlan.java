package dev.berth.core.preemption;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Tier;
import dev.berth.core.planning.Plan;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Victims with whose room a waiter fits, none of which could be spared.
 *
 * @param room the ledger entries that the waiter will have
 * @param moves by moved pod, where its successor will go
 */
record PreemptionPlan(
    Tier tier, List<Target> victims, Plan room, Map<Ref, Usage> moves, Score score) {
  /**
   * What a plan costs, or the least that one in some place could.
   *
   * @param level that of the highest victim
   * @param last the victim that is last in the order in which they are taken
   */
  record Score(int level, Instant notBefore, long milli, @Nullable Target last, String place) {
    static final int NO_VICTIM = -2;

    /** The least harm is first. */
    static Comparator<Score> byHarm(Instant now) {
      return Comparator.comparingInt(Score::level)
          .thenComparing(score -> score.notBefore.isBefore(now) ? now : score.notBefore)
          .thenComparingLong(Score::milli);
    }

    /** The same, with no ties. */
    static Comparator<Score> order(Instant now) {
      return byHarm(now)
          .thenComparing(Score::last, Comparator.nullsFirst(Target.order(now)))
          .thenComparing(Score::place);
    }
  }

  Set<String> nodes() {
    return room.usages().stream()
        .map(usage -> requireNonNull(usage.node()))
        .collect(Collectors.toSet());
  }
}
