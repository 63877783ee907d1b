package dev.berth.core.model;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Sets of things by a key. A key with nothing under it takes no room. */
public final class Index<K, V> {
  private final Map<K, Set<V>> sets = new HashMap<>();

  /** Adds the value if {@code present}, else removes it. A null key is no key. */
  public void set(@Nullable K key, V value, boolean present) {
    if (key != null && present) {
      sets.computeIfAbsent(key, unused -> new LinkedHashSet<>()).add(value);
    } else if (key != null) {
      sets.computeIfPresent(key, (unused, set) -> set.remove(value) && set.isEmpty() ? null : set);
    }
  }

  /** A copy, so that the caller may change the index while it goes through them. */
  public List<V> get(K key) {
    return List.copyOf(sets.getOrDefault(key, Set.of()));
  }

  public boolean has(K key) {
    return sets.containsKey(key);
  }
}
