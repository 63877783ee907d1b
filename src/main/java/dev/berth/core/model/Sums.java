package dev.berth.core.model;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Running sums in maps that keep no zeros, so that they shrink as things go. */
public final class Sums {
  private Sums() {}

  public static <K> void add(Map<K, Long> sums, K key, long amount) {
    if (amount != 0) {
      sums.merge(key, amount, (a, b) -> a + b == 0 ? null : a + b);
    }
  }

  public static <O, K> void add(Map<O, Map<K, Long>> sums, O outer, K key, long amount) {
    Map<K, Long> inner = sums.computeIfAbsent(outer, unused -> new HashMap<>());
    add(inner, key, amount);
    if (inner.isEmpty()) {
      sums.remove(outer);
    }
  }

  /** Empties a set of things that are due, at the cost of its size and not of its capacity. */
  public static <T> List<T> take(Set<T> due) {
    if (due.isEmpty()) {
      return List.of();
    }
    List<T> taken = List.copyOf(due);
    taken.forEach(due::remove);
    return taken;
  }
}
