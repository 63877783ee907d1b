package dev.berth.plan;

import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.pods.IgnoredRequests;
import dev.berth.core.report.Eviction;
import dev.berth.core.report.Explanation;
import dev.berth.core.report.ForecastRows;
import dev.berth.core.report.Overview;
import dev.berth.core.report.Totals;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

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
    Table budgets = new Table("BUDGET", "KEY", "USED", "LIMIT", "LEFT", "");
    for (Overview.Budget budget : overview.budgets()) {
      String name = "  ".repeat(budget.depth()) + budget.name();
      if (budget.limits().isEmpty()) {
        budgets.add(name, "", "", "", "", budget.problem());
      }
      for (Overview.Limit limit : budget.limits()) {
        budgets.add(
            name,
            limit.key(),
            Totals.written(limit.used()),
            Totals.written(limit.limit()),
            Totals.written(limit.left()),
            name.isEmpty() ? null : budget.problem());
        name = "";
      }
    }
    int more = overview.waiting().size() - MAX_WAITERS;
    return String.join(
        "\n",
        (classes.isEmpty() ? "No node has a GPU.\n" : classes.toString())
            + unhealthy(overview)
            + idle(overview.claims(), now),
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
    if (why.unknown().contains("holders")) {
      text.append("\nWho holds what it needs: unknown\n");
    }
    if (why.aheadCount() == null || why.aheadCount() > 0) {
      text.append("\nAhead of it: ")
          .append(Objects.toString(why.aheadCount(), "unknown"))
          .append('\n')
          .append(why.ahead().isEmpty() ? "" : waiters(why.ahead(), now).indent(2));
    } else if (!why.remedies().isEmpty() || !why.unknown().isEmpty()) {
      text.append("\nNothing is ahead of it.\n");
    }
    if (!why.remedies().isEmpty() || !why.unknown().isEmpty()) {
      text.append("Expected start: ")
          .append(why.expectedStart().isEmpty() ? "unknown" : why.expectedStart())
          .append('\n');
    }
    if (why.unknown().contains("remedies")) {
      text.append(
          "\nWhat would let it in is unknown without the right to read the whole cluster.\n");
    }
    if (!why.remedies().isEmpty()) {
      text.append("\nThe smallest change that would let it in:\n");
      why.remedies()
          .forEach(remedy -> text.append("  - ").append(Table.printable(remedy)).append('\n'));
    }
    return text.toString();
  }

  public static String of(ForecastRows forecast) {
    return forecast.summary()
        + "\n"
        + rows(forecast.rows(), "\n")
        + rows(forecast.waitingAlready(), "\nWaiting already:\n");
  }

  private static String rows(List<ForecastRows.Row> rows, String before) {
    Table table = new Table("OBJECT", "WOULD", "NODE", "TIER", "WHY").optional("TIER");
    rows.forEach(
        row ->
            table.add(
                row.objects(),
                row.would(),
                row.nodes(),
                row.tier(),
                row.reason().isEmpty() ? row.message() : row.reason() + ": " + row.message()));
    return table.isEmpty() ? "" : before + table;
  }

  /** The claims that hold GPUs and have no user, longest first. */
  static String idle(List<Overview.Claim> claims, Instant now) {
    Table table = new Table("IDLE CLAIM", "CLASS", "GPUS", "NODE", "IDLE FOR");
    claims.stream()
        .filter(claim -> claim.phase().equals(ClaimPhase.BOUND.label()))
        .sorted(Comparator.comparing(Overview.Claim::idleSince))
        .forEach(
            claim ->
                table.add(
                    claim.namespace() + "/" + claim.name(),
                    claim.className(),
                    claim.count(),
                    claim.node(),
                    claim.idleSince().isEmpty()
                        ? "unknown"
                        : age(Duration.between(Instant.parse(claim.idleSince()), now))));
    return table.isEmpty() ? "" : "\n" + table;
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

  static String age(Duration age) {
    long seconds = Math.max(0, age.toSeconds());
    return seconds < 120
        ? seconds + "s"
        : seconds < 7200
            ? age.toMinutes() + "m"
            : age.toHours() < 48 ? age.toHours() + "h" : age.toDays() + "d";
  }
}
