package dev.berth.plan;

import dev.berth.core.pods.IgnoredRequests;
import dev.berth.core.report.Eviction;
import dev.berth.core.report.Explanation;
import dev.berth.core.report.Forecast;
import dev.berth.core.report.Overview;
import dev.berth.core.report.Totals;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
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
        budgets.isEmpty()
            ? "There are no budgets.\n"
            : budgets + shares(overview) + evictions(overview.evictions(), "\n"),
        overview.waiting().isEmpty()
            ? "Nothing waits."
            : waiters(overview.waiting(), now)
                + (more > 0 ? "and " + more + " more, which -o json lists" : ""));
  }

  public static String of(Explanation why, Instant now) {
    StringBuilder text =
        new StringBuilder(
                Table.printable(
                    why.subject()
                        + " "
                        + why.state()
                        + (why.tier().isEmpty() ? "" : ", in the tier " + why.tier())))
            .append('\n');
    if (!why.reason().isEmpty()) {
      text.append("  ").append(Table.printable(why.reason() + ": " + why.message())).append('\n');
    }
    why.ignoredRequests()
        .forEach(
            request ->
                text.append("  ")
                    .append(Table.printable(IgnoredRequests.REASON + ": " + request))
                    .append('\n'));
    if (!why.evictions().isEmpty()) {
      text.append(
              why.reason().isEmpty()
                  ? "\nIt makes way for another:\n"
                  : "\nWho makes way for it:\n")
          .append(evictions(why.evictions(), "").indent(2));
    }
    if (!why.holders().isEmpty()) {
      Table holders = new Table("HOLDER", "GPUS", "NODE", "TIER").optional("TIER");
      why.holders()
          .forEach(
              use ->
                  holders.add(
                      use.phrase(),
                      Totals.written(Totals.gpus(use.milli())),
                      use.node(),
                      use.tier()));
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
    Table table = new Table("OBJECT", "WOULD", "NODE", "TIER", "WHY").optional("TIER");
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
                        item.tier(),
                        item.reason().isEmpty()
                            ? item.message()
                            : item.reason() + ": " + item.message()));
    add.accept("be placed", forecast.placed());
    add.accept("move", forecast.moved());
    add.accept("be lost", forecast.lost());
    forecast
        .evicted()
        .forEach(
            pod ->
                table.add(
                    "pod " + pod.namespace() + "/" + pod.name(),
                    "be evicted",
                    pod.node(),
                    pod.tier(),
                    "%s: for %s, from %s".formatted(pod.cause(), pod.waiter(), pod.notBefore())));
    add.accept("wait", forecast.waiting());
    add.accept("be left alone", forecast.ignored());
    add.accept("be warned", forecast.warnings());
    return table.isEmpty()
        ? "Nothing would change, and nothing would wait."
        : table
            + "\n%d placed, %d moved, %d lost, %s%d waiting. Nothing was changed."
                .formatted(
                    forecast.placed().size(),
                    forecast.moved().size(),
                    forecast.lost().size(),
                    forecast.evicted().isEmpty() ? "" : forecast.evicted().size() + " evicted, ",
                    forecast.waiting().size());
  }

  /** Nothing unless some budget has a fair share or an allowance. */
  private static String shares(Overview overview) {
    Table shares =
        new Table("BUDGET", "POOL", "GUARANTEE", "SHARE", "GUARANTEED", "FAIR", "SPARE", "");
    Table hours = new Table("BUDGET", "GPU-HOURS", "ALLOWANCE").optional("ALLOWANCE");
    for (Overview.Budget budget : overview.budgets()) {
      String name = "  ".repeat(budget.depth()) + budget.name();
      if (!budget.shares().isEmpty() || budget.allowance() != null) {
        hours.add(
            name,
            String.format(Locale.ROOT, "%.1f", budget.gpuHours()),
            budget.allowance() == null ? null : Totals.written(budget.allowance()));
      }
      for (Overview.Share share : budget.shares()) {
        shares.add(
            name,
            share.pool(),
            Totals.written(share.guarantee()),
            Totals.written(share.share()),
            Totals.written(share.guaranteed()),
            Totals.written(share.fair()),
            Totals.written(share.spare()),
            name.isEmpty() || budget.overcommitted() == null
                ? null
                : "Overcommitted: " + budget.overcommitted());
        name = "";
      }
    }
    return (shares.isEmpty() ? "" : "\n" + shares) + (hours.isEmpty() ? "" : "\n" + hours);
  }

  private static String evictions(List<Eviction> evictions, String before) {
    Table table =
        new Table("VICTIM", "NODE", "TIER", "CAUSE", "FOR", "PHASE", "NOT BEFORE").optional("TIER");
    evictions.stream()
        .limit(MAX_WAITERS)
        .forEach(
            pod ->
                table.add(
                    "pod " + pod.namespace() + "/" + pod.name(),
                    pod.node(),
                    pod.tier(),
                    pod.cause(),
                    pod.waiter(),
                    pod.phase(),
                    pod.notBefore()));
    int more = evictions.size() - MAX_WAITERS;
    return table.isEmpty()
        ? ""
        : before + table + (more > 0 ? "and " + more + " more, which -o json lists\n" : "");
  }

  private static String unhealthy(Overview overview) {
    Table table = new Table("NODE", "UNHEALTHY GPUS", "HEALTHY");
    overview.nodes().stream()
        .filter(node -> node.unhealthyGpus() > 0)
        .forEach(node -> table.add(node.name(), node.unhealthyGpus(), node.gpus()));
    return table.isEmpty() ? "" : "\n" + table;
  }

  private static String waiters(List<Overview.Wait> waiting, Instant now) {
    Table table = new Table("WAITING", "AGE", "TIER", "REASON", "MESSAGE").optional("TIER");
    waiting.stream()
        .limit(MAX_WAITERS)
        .forEach(
            wait ->
                table.add(
                    wait.kind() + " " + wait.namespace() + "/" + wait.name(),
                    age(Duration.between(Instant.parse(wait.created()), now)),
                    wait.tier(),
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
