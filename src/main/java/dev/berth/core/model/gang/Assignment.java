package dev.berth.core.model.gang;

import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The topology domains that one set of pods was given.
 *
 * @param levels node label keys, widest first
 */
public record Assignment(List<String> levels, List<Domain> domains) {
  /** Orders lists of label values level by level, as strings. */
  public static final Comparator<List<String>> VALUE_ORDER =
      (a, b) -> Arrays.compare(a.toArray(String[]::new), b.toArray(String[]::new));

  /** Room for some pods on the nodes that have these values, one per level. */
  public record Domain(List<String> values, int count) {}

  /** The node selector that keeps a pod in a domain. */
  public Map<String, String> selector(List<String> values) {
    Map<String, String> selector = new LinkedHashMap<>();
    IntStream.range(0, levels.size())
        .forEach(level -> selector.put(levels.get(level), values.get(level)));
    return selector;
  }

  /** The values that a node selector has at these levels. One that it lacks is null. */
  public List<@Nullable String> valuesIn(Map<String, String> selector) {
    return levels.stream().<@Nullable String>map(selector::get).toList();
  }
}
