package dev.berth.core.placement;

import dev.berth.core.facts.Notice;
import dev.berth.core.facts.Reason;
import dev.berth.core.fit.Misfit;
import dev.berth.core.fit.Misfit.Kind;
import dev.berth.core.ledger.Changes;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Counts why nodes turned a pod down, and puts that into words. */
final class Tally {
  private static final int MAX_CAUSES = 8;

  private final Map<Misfit, Integer> counts = new HashMap<>();
  private boolean roomOutOfReach;
  private @Nullable Notice overBudget;

  void add(Misfit misfit) {
    counts.merge(misfit, 1, Integer::sum);
  }

  /** Counts a node that has room, and on which the pod would cost more than it may. */
  void overBudget(Notice refusal) {
    add(new Misfit(Kind.OVER_BUDGET, ""));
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
    counts.keySet().stream().map(Misfit::curedBy).filter(Objects::nonNull).forEach(awaits::add);
    Notice notice =
        overBudget == null
            ? reason().because(message())
            : new Notice(overBudget.reason(), overBudget.message() + "; " + message());
    return new Decision.Waits(notice, awaits);
  }

  private Reason reason() {
    if (roomOutOfReach || has(Kind.VOLUME, Kind.AFFINITY, Kind.ANTI_AFFINITY, Kind.SPREAD)) {
      return Reason.NODE_AFFINITY;
    }
    return has(Kind.REFUSED, Kind.RESERVATION_FAILED) ? Reason.NODE_REJECTED : Reason.CAPACITY;
  }

  private boolean has(Kind... kinds) {
    return counts.keySet().stream().anyMatch(misfit -> List.of(kinds).contains(misfit.kind()));
  }

  private String message() {
    int nodes = counts.values().stream().mapToInt(Integer::intValue).sum();
    if (nodes == 0) {
      return "0 of 0 nodes fit: the cluster has no nodes";
    }
    List<Map.Entry<Misfit, Integer>> causes = new ArrayList<>(counts.entrySet());
    causes.sort(
        Map.Entry.<Misfit, Integer>comparingByValue()
            .reversed()
            .thenComparing(cause -> cause.getKey().kind())
            .thenComparing(cause -> cause.getKey().detail()));
    StringJoiner message = new StringJoiner(", ", "0 of " + nodes + " nodes fit: ", "");
    int rest = nodes;
    for (Map.Entry<Misfit, Integer> cause :
        causes.subList(0, Math.min(MAX_CAUSES, causes.size()))) {
      message.add(cause.getKey().phrase(cause.getValue()));
      rest -= cause.getValue();
    }
    return (rest == 0 ? message : message.add(rest + " for other reasons")).toString();
  }
}
