package dev.berth.core.explain;

import dev.berth.core.report.Use;
import java.util.List;
import java.util.stream.Stream;

/** Who is in a waiter's way, and what to do. All changes are needed. */
record Advice(List<Use> holders, List<String> changes) {
  static final Advice NONE = new Advice(List.of(), List.of());

  private static final int MAX_NAMED = 8;

  static Advice to(String change) {
    return new Advice(List.of(), List.of(change));
  }

  Advice and(Advice other) {
    return new Advice(
        Stream.concat(holders.stream(), other.holders.stream()).distinct().toList(),
        Stream.concat(changes.stream(), other.changes.stream()).toList());
  }

  /** For example, "nodes a, b". */
  static String nodes(List<String> names) {
    return (names.size() == 1 ? "node " : "nodes ") + some(names);
  }

  static String some(List<String> names) {
    List<String> sorted = names.stream().distinct().sorted().toList();
    return String.join(", ", sorted.subList(0, Math.min(sorted.size(), MAX_NAMED)))
        + (sorted.size() > MAX_NAMED ? " and " + (sorted.size() - MAX_NAMED) + " more" : "");
  }
}
