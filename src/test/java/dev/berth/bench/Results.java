package dev.berth.bench;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The figures of one case, by measure and contestant. Times are in milliseconds. */
final class Results {
  private final Bench.Case name;
  private final Map<String, Map<String, List<Double>>> figures = new TreeMap<>();

  Results(Bench.Case name) {
    this.name = name;
  }

  void add(String contestant, boolean counts, Map<String, Double> measured) {
    System.err.printf(
        "%s %s%s: %s%n", name, contestant, counts ? "" : " (warming up)", new TreeMap<>(measured));
    if (counts) {
      measured.forEach(
          (measure, value) ->
              figures
                  .computeIfAbsent(measure, key -> new LinkedHashMap<>())
                  .computeIfAbsent(contestant, key -> new ArrayList<>())
                  .add(value));
    }
  }

  /** A ratio is the median of the rounds' own ratios. */
  void print() {
    figures.forEach(
        (measure, contestants) ->
            contestants.forEach(
                (contestant, values) -> {
                  String ratio =
                      Stream.of(Plane.FLOOR, Plane.GUARDED_FLOOR)
                          .filter(contestants::containsKey)
                          .map(
                              floor ->
                                  "%6.2f x %s"
                                      .formatted(
                                          median(
                                              IntStream.range(0, values.size())
                                                  .mapToObj(
                                                      i ->
                                                          values.get(i)
                                                              / contestants.get(floor).get(i))
                                                  .toList()),
                                          floor))
                          .collect(Collectors.joining());
                  System.out.printf(
                      "%-8s %-12s %-8s %9.2f %s   %s%n",
                      name,
                      measure,
                      contestant,
                      median(values),
                      ratio,
                      values.stream().map("%.1f"::formatted).toList());
                }));
  }

  private static double median(List<Double> values) {
    return values.stream().sorted().toList().get(values.size() / 2);
  }
}
