package dev.berth.kube.convert;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;

import dev.berth.core.model.gang.Assignment;
import dev.berth.kube.json.Trees;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads a topology assignment, as a list of domains or in the compact form of slices. */
final class Assignments {
  /** The compact form could otherwise unfold into billions. */
  private static final int MAX_DOMAINS = 150_000;

  private Assignments() {}

  /**
   * Reads either form.
   *
   * @throws IllegalArgumentException with the cause, if its parts do not agree
   */
  static Assignment read(Object json) {
    List<String> levels = strings(at(json, "levels"));
    List<Assignment.Domain> domains = new ArrayList<>();
    for (Object domain : items(at(json, "domains"))) {
      domains.add(new Assignment.Domain(strings(at(domain, "values")), count(at(domain, "count"))));
    }
    items(at(json, "slices")).forEach(slice -> unfold(slice, domains));
    require(!levels.isEmpty() && !domains.isEmpty(), "its assignment has no levels or no domains");
    require(
        domains.stream().allMatch(domain -> domain.values().size() == levels.size()),
        "a domain of its assignment does not have one value per level");
    return new Assignment(levels, domains.stream().filter(domain -> domain.count() > 0).toList());
  }

  private static void unfold(@Nullable Object slice, List<Assignment.Domain> domains) {
    int size = count(at(slice, "domainCount"));
    require(
        size <= MAX_DOMAINS - domains.size(),
        "its assignment has more than the limit of " + MAX_DOMAINS + " domains");
    List<IntFunction<String>> levels =
        items(at(slice, "valuesPerLevel")).stream().map(level -> values(level, size)).toList();
    Object universal = at(slice, "podCounts", "universal");
    List<?> counts =
        universal != null
            ? Collections.nCopies(size, universal)
            : items(at(slice, "podCounts", "individual"));
    require(
        counts.size() == size,
        "a slice of its assignment has %d domains and %d pod counts"
            .formatted(size, counts.size()));
    IntStream.range(0, size)
        .forEach(
            i ->
                domains.add(
                    new Assignment.Domain(
                        levels.stream().map(level -> level.apply(i)).toList(),
                        count(counts.get(i)))));
  }

  private static IntFunction<String> values(@Nullable Object level, int size) {
    if (at(level, "universal") instanceof String value) {
      return i -> value;
    }
    Object individual = at(level, "individual");
    List<String> roots = strings(at(individual, "roots"));
    require(
        roots.size() == size,
        "a slice of its assignment has %d domains and %d values".formatted(size, roots.size()));
    return i -> string(individual, "prefix") + roots.get(i) + string(individual, "suffix");
  }

  private static List<String> strings(@Nullable Object list) {
    return items(list).stream().map(String::valueOf).toList();
  }

  private static int count(@Nullable Object number) {
    int count = Trees.integer(number).orElse(-1);
    require(count >= 0, "its assignment has a count that is missing or negative");
    return count;
  }

  private static void require(boolean condition, String problem) {
    if (!condition) {
      throw new IllegalArgumentException(problem);
    }
  }
}
