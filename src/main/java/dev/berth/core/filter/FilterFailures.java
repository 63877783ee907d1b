package dev.berth.core.filter;

import dev.berth.core.filter.FilterFailure.Kind;
import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Reason;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.StringJoiner;

/** Counts why nodes are of no use, and puts that into words. */
public final class FilterFailures {
  private static final int MAX_CAUSES = 8;

  private final Map<FilterFailure, Integer> counts = new HashMap<>();

  public void add(FilterFailure failure) {
    counts.merge(failure, 1, Integer::sum);
  }

  public int nodes() {
    return counts.values().stream().mapToInt(Integer::intValue).sum();
  }

  public boolean has(FilterFailure.Kind... kinds) {
    return nodes(kinds) > 0;
  }

  /** How many nodes failed in one of these ways. */
  public int nodes(FilterFailure.Kind... kinds) {
    return counts.entrySet().stream()
        .filter(each -> List.of(kinds).contains(each.getKey().kind()))
        .mapToInt(Map.Entry::getValue)
        .sum();
  }

  /** The reason to give, if DRA is why no node is left. */
  public Optional<Reason> deviceReason() {
    if (has(Kind.DEVICES_PENDING)) {
      return Optional.of(Reason.DEVICES_PENDING);
    }
    if (has(
        Kind.DEVICES_IN_USE, Kind.DEVICES_PROMISED, Kind.SHORT, Kind.FULL, Kind.HELD, Kind.KEPT)) {
      return Optional.empty();
    }
    return has(Kind.SELECTOR_UNSUPPORTED)
        ? Optional.of(Reason.DEVICE_UNSUPPORTED)
        : Optional.of(Reason.SELECTOR_ERROR).filter(reason -> has(Kind.SELECTOR_ERROR));
  }

  /** The changes, other than to a node, that could end any of these failures. */
  public List<Changes.Topic> cures() {
    return counts.keySet().stream().map(FilterFailure::curedBy).filter(Objects::nonNull).toList();
  }

  /** For example, "8 have no GPU with 0.5 free, 4 are tainted". */
  public String phrase() {
    List<Map.Entry<FilterFailure, Integer>> causes = new ArrayList<>(counts.entrySet());
    causes.sort(
        Map.Entry.<FilterFailure, Integer>comparingByValue()
            .reversed()
            .thenComparing(cause -> cause.getKey().kind())
            .thenComparing(cause -> cause.getKey().detail()));
    StringJoiner phrase = new StringJoiner(", ");
    int rest = nodes();
    for (Map.Entry<FilterFailure, Integer> cause :
        causes.subList(0, Math.min(MAX_CAUSES, causes.size()))) {
      phrase.add(cause.getKey().phrase(cause.getValue()));
      rest -= cause.getValue();
    }
    return (rest == 0 ? phrase : phrase.add(rest + " for other reasons")).toString();
  }
}
