package dev.berth.plan;

import dev.berth.core.pods.IgnoredRequests;
import dev.berth.core.report.Explanation;
import dev.berth.core.report.Forecast;
import dev.berth.core.report.Overview;
import dev.berth.core.report.Totals;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.BiConsumer;

/** Overviews, explanations and forecasts as text for a terminal. */
public final class Printing {
  private static final int MAX_WAITERS = 50;

  private Printing() {}

  public static String of(Overview overview, Instant now) {
    Table classes = new Table("CLASS", "NODES", "GPUS", "USED", "FREE", "FRAGMENTED");
    overview
        .classes()
        .forEach(
            pool ->
                classes.add(
                    pool.name(),
                    pool.nodes(),
                    Totals.written(pool.capacity()),
                    Totals.written(pool.used()),
                    Totals.written(pool.free()),
                    Totals.written(pool.fragmented())));
    Table budgets = new Table("BUDGET", "KEY", "USED", "LIMIT", "");
    for (Overview.Budget budget : overview.budgets()) {
      String name = "  ".repeat(budget.depth()) + budget.name();
      if (budget.limits().isEmpty()) {
        budgets.add(name, "", "", "", budget.problem());
      }
      for (Overview.Limit limit : budget.limits()) {
        budgets.add(
            name,
            limit.key(),
            Totals.written(limit.used()),
            Totals.written(limit.limit()),
            name.isEmpty() ? null : budget.problem());
        name = "";
      }
    }
    int more = overview.waiting().size() - MAX_WAITERS;
    return String.join(
        "\n",
        (classes.isEmpty() ? "No node has a GPU.\n" : classes.toString()) + unhealthy(overview),
        budgets.isEmpty() ? "There are no budgets.\n" : budgets.toString(),
        overview.waiting().isEmpty()
            ? "Nothing waits."
            : waiters(overview.waiting(), now)
                + (more > 0 ? "and " + more + " more, which -o json lists" : ""));
  }

  public static String of(Explanation why, Instant now) {
    StringBuilder text =
        new StringBuilder(Table.printable(why.subject() + " " + why.state())).append('\n');
    if (!why.reason().isEmpty()) {
      text.append("  ").append(Table.printable(why.reason() + ": " + why.message())).append('\n');
    }
    why.ignoredRequests()
        .forEach(
            request ->
                text.append("  ")
                    .append(Table.printable(IgnoredRequests.REASON + ": " + request))
                    .append('\n'));
    if (!why.holders().isEmpty()) {
      Table holders = new Table("HOLDER", "GPUS", "NODE");
      why.holders()
          .forEach(
              use ->
                  holders.add(use.phrase(), Totals.written(Totals.gpus(use.milli())), use.node()));
      text.append("\nWho holds what it needs:\n").append(holders.toString().indent(2));
    }
    if (why.aheadCount() > 0) {
      text.append("\nAhead of it: ")
          .append(why.aheadCount())
          .append('\n')
          .append(waiters(why.ahead(), now).indent(2));
    } else if (!why.remedies().isEmpty()) {
      text.append("\nNothing is ahead of it.\n");
    }
    if (!why.remedies().isEmpty()) {
      text.append("\nThe smallest change that would let it in:\n");
      why.remedies()
          .forEach(remedy -> text.append("  - ").append(Table.printable(remedy)).append('\n'));
    }
    return text.toString();
  }

  public static String of(Forecast forecast) {
    Table table = new Table("OBJECT", "WOULD", "NODE", "WHY");
    BiConsumer<String, List<Forecast.Item>> add =
        (verb, items) ->
            items.forEach(
                item ->
                    table.add(
                        item.kind()
                            + " "
                            + (item.namespace().isEmpty() ? "" : item.namespace() + "/")
                            + item.name(),
                        verb,
                        item.from().isEmpty() || item.from().equals(item.node())
                            ? item.node()
                            : item.from() + " -> " + (item.node().isEmpty() ? "none" : item.node()),
                        item.reason().isEmpty()
                            ? item.message()
                            : item.reason() + ": " + item.message()));
    add.accept("be placed", forecast.placed());
    add.accept("move", forecast.moved());
    add.accept("be lost", forecast.lost());
    add.accept("wait", forecast.waiting());
    add.accept("be left alone", forecast.ignored());
    add.accept("be warned", forecast.warnings());
    return table.isEmpty()
        ? "Nothing would change, and nothing would wait."
        : table
            + "\n%d placed, %d moved, %d lost, %d waiting. Nothing was changed."
                .formatted(
                    forecast.placed().size(),
                    forecast.moved().size(),
                    forecast.lost().size(),
                    forecast.waiting().size());
  }

  private static String unhealthy(Overview overview) {
    Table table = new Table("NODE", "UNHEALTHY GPUS", "HEALTHY");
    overview.nodes().stream()
        .filter(node -> node.unhealthyGpus() > 0)
        .forEach(node -> table.add(node.name(), node.unhealthyGpus(), node.gpus()));
    return table.isEmpty() ? "" : "\n" + table;
  }

  private static String waiters(List<Overview.Wait> waiting, Instant now) {
    Table table = new Table("WAITING", "AGE", "REASON", "MESSAGE");
    waiting.stream()
        .limit(MAX_WAITERS)
        .forEach(
            wait ->
                table.add(
                    wait.kind() + " " + wait.namespace() + "/" + wait.name(),
                    age(Duration.between(Instant.parse(wait.created()), now)),
                    wait.reason(),
                    wait.message()));
    return table.toString();
  }

  private static String age(Duration age) {
    long seconds = Math.max(0, age.toSeconds());
    return seconds < 120
        ? seconds + "s"
        : seconds < 7200
            ? age.toMinutes() + "m"
            : age.toHours() < 48 ? age.toHours() + "h" : age.toDays() + "d";
  }
}
