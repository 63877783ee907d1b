package dev.berth.plan;

import dev.berth.plan.TenantReplay.Finished;
import io.vertx.core.json.JsonObject;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.ToLongFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The figures of a replay with tenants, and its plot. */
public final class TenantReport {
  private static final List<List<String>> ROWS =
      List.of(
          List.of("meanDelayMinutes", "mean delay, minutes"),
          List.of("gpuWeightedDelayMinutes", "the same, weighted by GPUs"),
          List.of("largestPodsDelayHours", "the same, largest pods only, hours"),
          List.of("rightfulWaitP99Minutes", "rightful wait, p99, minutes"),
          List.of("victimsPer100Pods", "victims per 100 pods"),
          List.of("workLostPercent", "work lost, %"),
          List.of("pods", "pods"),
          List.of("neverStarted", "of which never fitted"));

  /** The delays at which the plot's lines have a point run from a minute to ten to this power. */
  private static final int DECADES = 4;

  private TenantReport() {}

  public static JsonObject json(TenantReplay.Result result) {
    List<Finished> all = result.finished();
    long largest = all.stream().mapToLong(each -> each.job().gpuMilli()).max().orElse(0);
    long[] waits = result.rightfulWaits().stream().mapToLong(Long::longValue).sorted().toArray();
    return JsonObject.of(
            "setUp",
            result.setUp().label(),
            "pods",
            result.pods(),
            "neverStarted",
            result.pods() - all.size())
        .put("meanDelayMinutes", ratio(all, Finished::delay, each -> 60))
        .put(
            "gpuWeightedDelayMinutes",
            ratio(
                all,
                each -> each.delay() * each.job().gpuMilli(),
                each -> 60 * each.job().gpuMilli()))
        .put(
            "largestPodsDelayHours",
            ratio(
                all.stream().filter(each -> each.job().gpuMilli() == largest).toList(),
                Finished::delay,
                each -> 3600))
        .put(
            "rightfulWaitP99Minutes",
            ReplayReport.rounded((double) ReplayReport.quantile(waits, 0.99) / 60))
        .put("victimsPer100Pods", ratio(all, each -> 100L * each.evictions(), each -> 1))
        .put(
            "workLostPercent",
            ratio(
                all,
                each -> 100 * each.lost() * each.job().gpuMilli(),
                each -> each.job().duration() * each.job().gpuMilli()));
  }

  public static String table(List<JsonObject> results) {
    Table table =
        new Table(
            Stream.concat(
                    Stream.of(""),
                    results.stream().map(each -> each.getString("setUp").toUpperCase(Locale.ROOT)))
                .toArray(String[]::new));
    for (List<String> row : ROWS) {
      table.add(
          Stream.concat(
                  Stream.of(row.get(1)),
                  results.stream()
                      .map(each -> each.getValue(row.get(0)))
                      .map(
                          value ->
                              value instanceof Double number
                                  ? String.format(Locale.ROOT, "%.1f", number)
                                  : value))
              .toArray());
    }
    return table.toString();
  }

  /** Draws how many pods are delayed for longer than each time, and each tenant's mean delay. */
  public static String plot(List<TenantReplay.Result> results, int tenants) {
    Chart chart =
        new Chart(
            "Delay under each set-up of budgets",
            results.stream().map(result -> result.setUp().label()).toList());
    double[][] means =
        results.stream()
            .map(
                result ->
                    IntStream.range(0, tenants)
                        .mapToDouble(
                            tenant ->
                                ratio(
                                    result.finished().stream()
                                        .filter(each -> each.job().tenant() == tenant)
                                        .toList(),
                                    Finished::delay,
                                    each -> 60))
                        .toArray())
            .toArray(double[][]::new);
    double mostDelayed = top(results.stream().mapToDouble(result -> percentOver(result, 1)));
    double longest = top(Stream.of(means).flatMapToDouble(Arrays::stream));
    Chart.Panel left =
        chart.panel(0, "delay, minutes", "pods delayed for longer, %", 0, mostDelayed);
    Chart.Panel right = chart.panel(1, "tenant", "mean delay, minutes", 0, longest);
    IntStream.rangeClosed(0, DECADES)
        .forEach(
            decade ->
                left.label(
                    (double) decade / DECADES, Long.toString(Math.round(Math.pow(10, decade)))));
    IntStream.range(0, tenants)
        .forEach(tenant -> right.label((tenant + 0.5) / tenants, Integer.toString(tenant + 1)));
    for (int i = 0; i < results.size(); i++) {
      TenantReplay.Result result = results.get(i);
      left.line(
          i,
          IntStream.rangeClosed(0, 80)
              .mapToObj(
                  step ->
                      new Chart.Point(
                          step / 80.0, percentOver(result, Math.pow(10, DECADES * step / 80.0))))
              .toList());
      for (int tenant = 0; tenant < tenants; tenant++) {
        right.bar(
            i,
            (tenant + 0.1 + 0.8 * i / results.size()) / tenants,
            0.8 / results.size() / tenants,
            means[i][tenant]);
      }
    }
    return chart.toString();
  }

  private static double percentOver(TenantReplay.Result result, double minutes) {
    return ratio(
        result.finished(), each -> (double) each.delay() > minutes * 60 ? 100 : 0, each -> 1);
  }

  /** A round number that five lines divide evenly. */
  private static double top(DoubleStream values) {
    double most = Math.max(5, values.max().orElse(0));
    double step = Math.pow(10, Math.floor(Math.log10(most / 5)));
    return 5 * step * Math.ceil(most / 5 / step);
  }

  private static double ratio(
      List<Finished> all, ToLongFunction<Finished> above, ToLongFunction<Finished> below) {
    double sum = all.stream().mapToDouble(each -> (double) below.applyAsLong(each)).sum();
    return sum == 0
        ? 0
        : ReplayReport.rounded(
            all.stream().mapToDouble(each -> (double) above.applyAsLong(each)).sum() / sum);
  }
}
