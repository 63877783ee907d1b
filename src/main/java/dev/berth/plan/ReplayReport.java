package dev.berth.plan;

import de.siegmar.fastcsv.writer.CsvWriter;
import de.siegmar.fastcsv.writer.LineDelimiter;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The figures of a replay, and its log. */
public final class ReplayReport {
  private ReplayReport() {}

  public static JsonObject json(Replay.Result result, long seed, boolean timed) {
    List<Replay.Arrival> arrivals = result.arrivals();
    JsonObject json =
        JsonObject.of(
            "policy", result.policy(),
            "seed", seed,
            "placed", result.placed(),
            "refused", arrivals.size() - result.placed(),
            "demandPercent",
                rounded(arrivals.isEmpty() ? 0 : arrivals.get(arrivals.size() - 1).demandPercent()),
            "allocatedPercent", rounded(result.allocatedPercent()));
    if (!timed) {
      result
          .allocatedAt(100)
          .ifPresent(percent -> json.put("allocatedPercentAt100", rounded(percent)));
      return json;
    }
    long[] waits =
        arrivals.stream()
            .filter(each -> !each.node().isEmpty())
            .mapToLong(Replay.Arrival::waited)
            .sorted()
            .toArray();
    return json.put("peakAllocatedPercent", rounded(result.peakPercent()))
        .put("waited", LongStream.of(waits).filter(wait -> wait > 0).count())
        .put(
            "waitSeconds",
            JsonObject.of(
                "mean", rounded(LongStream.of(waits).average().orElse(0)),
                "p50", quantile(waits, 0.5),
                "p99", quantile(waits, 0.99),
                "max", quantile(waits, 1)));
  }

  public static String table(List<JsonObject> results) {
    boolean timed = results.get(0).containsKey("waitSeconds");
    Table table =
        timed
            ? new Table(
                "POLICY", "PLACED", "REFUSED", "PEAK", "WAITED", "MEAN WAIT", "P99", "LONGEST")
            : new Table("POLICY", "PLACED", "REFUSED", "DEMAND", "ALLOCATED", "AT 100% DEMAND");
    for (JsonObject each : results) {
      List<Object> row =
          new ArrayList<>(
              List.of(each.getValue("policy"), each.getValue("placed"), each.getValue("refused")));
      if (timed) {
        row.addAll(List.of(percent(each, "peakAllocatedPercent"), each.getValue("waited")));
        Stream.of("mean", "p99", "max")
            .forEach(key -> row.add(each.getJsonObject("waitSeconds").getLong(key) + " s"));
      } else {
        Stream.of("demandPercent", "allocatedPercent", "allocatedPercentAt100")
            .forEach(key -> row.add(percent(each, key)));
      }
      table.add(row.toArray());
    }
    return table.toString();
  }

  public static void log(Replay.Result result, Path file) throws IOException {
    try (CsvWriter csv = CsvWriter.builder().lineDelimiter(LineDelimiter.LF).build(file)) {
      csv.writeRecord("pod", "node", "cards");
      for (Replay.Arrival arrival : result.arrivals()) {
        csv.writeRecord(
            arrival.pod(),
            arrival.node(),
            arrival.cards().stream().map(String::valueOf).collect(Collectors.joining("|")));
      }
    }
  }

  private static String percent(JsonObject json, String key) {
    return json.containsKey(key) ? String.format(Locale.ROOT, "%.2f%%", json.getDouble(key)) : "";
  }

  static long quantile(long[] sorted, double part) {
    return sorted.length == 0 ? 0 : sorted[(int) Math.ceil(part * sorted.length) - 1];
  }

  static double rounded(double value) {
    return Math.rint(value * 1e4) / 1e4;
  }
}
