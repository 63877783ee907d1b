package dev.berth.core.report;

import java.time.YearMonth;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The GPU-hours of one month, in UTC. Each namespace's use is in one row only, so rows can be
 * summed.
 *
 * @param totals the rows summed over the days, with the month as their day
 */
public record UsageReport(String month, double gpuHours, List<Row> totals, List<Row> days) {
  /** How many months are kept before the present one. */
  public static final int MONTHS_KEPT = 13;

  /**
   * One namespace's use of one class.
   *
   * @param budget the namespace, which is the name of its budget if it has one
   * @param parents the budgets above it at that time, from the top, such as "company/research"
   */
  public record Row(String day, String budget, String parents, String className, double gpuHours) {}

  public static UsageReport of(YearMonth month, List<Row> stored) {
    List<Row> days =
        stored.stream()
            .map(row -> with(row, row.day(), row.gpuHours()))
            .sorted(
                Comparator.comparing(Row::day)
                    .thenComparing(Row::budget)
                    .thenComparing(Row::className))
            .toList();
    Map<Row, Row> totals =
        new TreeMap<>(
            Comparator.comparing(Row::parents)
                .thenComparing(Row::budget)
                .thenComparing(Row::className));
    days.forEach(
        row ->
            totals.merge(
                row,
                with(row, month.toString(), row.gpuHours()),
                (sum, more) -> with(sum, sum.day(), sum.gpuHours() + more.gpuHours())));
    return new UsageReport(
        month.toString(),
        rounded(days.stream().mapToDouble(Row::gpuHours).sum()),
        List.copyOf(totals.values()),
        days);
  }

  private static Row with(Row row, String day, double hours) {
    return new Row(day, row.budget(), row.parents(), row.className(), rounded(hours));
  }

  private static double rounded(double hours) {
    return Math.rint(hours * 1e6) / 1e6;
  }
}
