package dev.berth.plan;

import dev.berth.core.report.TenantStatus;
import dev.berth.core.report.TenantView;
import dev.berth.core.report.Totals;
import dev.berth.core.report.UsageReport;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import java.util.Objects;

/** What one namespace has, and what tenants have used, as text for a terminal. */
public final class TenantPrinting {
  private static final String UNKNOWN = "unknown";

  private TenantPrinting() {}

  public static String of(TenantStatus status, Instant now) {
    Table classes = new Table("CLASS", "FREE", "MOST ON ONE NODE");
    status.classes().forEach(each -> classes.add(each.name(), each.free(), each.maxFreePerNode()));
    Table waiting =
        new Table("WAITING", "AGE", "POSITION", "EXPECTED START", "TIER", "REASON", "MESSAGE")
            .optional("TIER");
    status
        .waiting()
        .forEach(
            each ->
                waiting.add(
                    each.kind() + " " + each.name(),
                    Printing.age(Duration.between(Instant.parse(each.created()), now)),
                    Objects.toString(each.position(), UNKNOWN),
                    each.expectedStart().isEmpty() ? UNKNOWN : each.expectedStart(),
                    each.tier(),
                    each.reason(),
                    each.message()));
    return (status.quota() == null
            ? "The namespace "
                + status.namespace()
                + " has no GPUQuota. Berth keeps one while it has a budget or a waiter.\n"
            : quota(status.namespace(), status.quota()))
        + (classes.isEmpty() ? "" : "\n" + classes)
        + Printing.idle(status.claims(), now)
        + "\n"
        + (waiting.isEmpty() ? "Nothing waits." : waiting.toString());
  }

  public static String of(UsageReport report) {
    Table table = new Table("BUDGET", "UNDER", "CLASS", "GPU-HOURS").optional("UNDER");
    report
        .totals()
        .forEach(
            row -> table.add(row.budget(), row.parents(), row.className(), hours(row.gpuHours())));
    return table.isEmpty()
        ? "No use is stored for " + report.month() + "."
        : "%s GPU-hours in %s, in UTC. -o csv has each day.%n%n%s"
            .formatted(hours(report.gpuHours()), report.month(), table);
  }

  private static String quota(String namespace, TenantView quota) {
    Table limits = new Table("KEY", "USED", "LIMIT", "LEFT", "");
    quota
        .limits()
        .forEach(
            each ->
                limits.add(
                    each.key(),
                    Totals.written(each.used()),
                    Totals.written(each.limit()),
                    Totals.written(each.left()),
                    each.leftUnder().equals(namespace) ? "" : "under budget " + each.leftUnder()));
    Table shares = new Table("POOL", "GUARANTEE", "SHARE", "GUARANTEED", "FAIR", "SPARE");
    quota
        .shares()
        .forEach(
            each ->
                shares.add(
                    each.pool(),
                    Totals.written(each.guarantee()),
                    Totals.written(each.share()),
                    Totals.written(each.guaranteed()),
                    Totals.written(each.fair()),
                    Totals.written(each.spare())));
    return "GPUs in use in the namespace %s: %s. GPU-hours in this period: %s%s.%n"
            .formatted(
                namespace,
                Totals.written(quota.used()),
                quota.gpuHours() == null ? UNKNOWN : hours(quota.gpuHours()),
                quota.allowance() == null ? "" : " of " + Totals.written(quota.allowance()))
        + (quota.problem() == null
            ? ""
            : "Nothing can start: " + Table.printable(quota.problem()) + "\n")
        + "\n"
        + (limits.isEmpty() ? "It has no limit.\n" : limits.toString())
        + (shares.isEmpty() ? "" : "\n" + shares);
  }

  private static String hours(double hours) {
    return String.format(Locale.ROOT, "%.2f", hours);
  }
}
