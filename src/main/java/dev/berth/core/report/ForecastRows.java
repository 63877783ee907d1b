package dev.berth.core.report;

import dev.berth.core.model.Key;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A forecast for people: one line, and a row for each group of objects with the same fate.
 *
 * @param waitingAlready what waits now, and would go on waiting
 */
public record ForecastRows(String summary, List<Row> rows, List<Row> waitingAlready) {
  private static final int MAX_NODES = 4;

  /** {@code objects} is such as "pod team/a" or "14 pods team/web-*". */
  public record Row(
      String objects, String would, String nodes, String tier, String reason, String message) {}

  public static ForecastRows of(Forecast forecast) {
    Map<String, List<Forecast.Item>> fates = new LinkedHashMap<>();
    fates.put("be refused", forecast.refused());
    fates.put("be placed", forecast.placed());
    fates.put("wait", forecast.waiting().stream().filter(item -> !item.waitsNow()).toList());
    fates.put("move", forecast.moved());
    fates.put("stay", forecast.stays());
    fates.put("be lost", forecast.lost());
    fates.put("be deleted", forecast.deleted());
    fates.put(
        "be evicted",
        forecast.evicted().stream()
            .map(
                pod ->
                    new Forecast.Item(
                        Use.POD,
                        pod.namespace(),
                        pod.name(),
                        pod.node(),
                        "",
                        pod.cause(),
                        "for %s, from %s".formatted(pod.waiter(), pod.notBefore()),
                        pod.tier(),
                        false))
            .toList());
    List<String> counts = new ArrayList<>();
    fates.forEach(
        (would, items) -> {
          if (!items.isEmpty()) {
            counts.add(items.size() + " would " + would);
          }
        });
    if (!forecast.unknown().isEmpty()) {
      counts.add(forecast.unknown().size() + " unknown");
    }
    fates.put("unknown", forecast.unknown());
    fates.put("be left alone", forecast.ignored());
    fates.put("be warned", forecast.warnings());
    List<Forecast.Item> already =
        forecast.waiting().stream().filter(Forecast.Item::waitsNow).toList();
    return new ForecastRows(
        (counts.isEmpty() ? "Nothing would change" : String.join(", ", counts))
            + (already.isEmpty()
                ? "."
                : "; "
                    + already.size()
                    + " that "
                    + (already.size() == 1 ? "waits" : "wait")
                    + " already would go on waiting."),
        fates.entrySet().stream().flatMap(fate -> rows(fate.getKey(), fate.getValue())).toList(),
        rows("wait", already).toList());
  }

  private static Stream<Row> rows(String would, List<Forecast.Item> items) {
    Map<List<String>, List<Forecast.Item>> groups = new LinkedHashMap<>();
    items.forEach(
        item ->
            groups
                .computeIfAbsent(
                    List.of(
                        item.kind(),
                        new Key(item.namespace(), stem(item)).toString(),
                        item.tier(),
                        item.reason(),
                        message(item)),
                    unused -> new ArrayList<>())
                .add(item));
    return groups.values().stream()
        .map(
            group -> {
              Forecast.Item first = group.get(0);
              return new Row(
                  group.size() == 1
                      ? first.kind() + " " + new Key(first.namespace(), first.name())
                      : "%d %ss %s-*"
                          .formatted(
                              group.size(), first.kind(), new Key(first.namespace(), stem(first))),
                  would,
                  nodes(group),
                  first.tier(),
                  first.reason(),
                  message(first));
            });
  }

  /**
   * The pods of one owner have names that differ only in their numbers, or in five random letters.
   */
  private static String stem(Forecast.Item item) {
    return item.name().replaceFirst("(-\\d+)*-([b-df-hj-np-tv-xz2-9]{5}|\\d+)$", "");
  }

  /** Without the time and the placeholder of a scale-up, which a plan has made up. */
  private static String message(Forecast.Item item) {
    return item.message().replaceFirst(" since \\S+, with [^;]*placeholder[^;]*", "");
  }

  private static String nodes(List<Forecast.Item> group) {
    Map<String, Long> counts =
        group.stream()
            .map(
                item ->
                    item.from().isEmpty() || item.from().equals(item.node())
                        ? item.node()
                        : item.from() + " -> " + (item.node().isEmpty() ? "none" : item.node()))
            .filter(node -> !node.isEmpty())
            .collect(Collectors.groupingBy(node -> node, TreeMap::new, Collectors.counting()));
    return counts.entrySet().stream()
            .limit(MAX_NODES)
            .map(
                node ->
                    node.getKey()
                        + (counts.size() > 1 && node.getValue() > 1
                            ? " (" + node.getValue() + ")"
                            : ""))
            .collect(Collectors.joining(", "))
        + (counts.size() > MAX_NODES ? " and " + (counts.size() - MAX_NODES) + " more" : "");
  }
}
