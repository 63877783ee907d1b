package dev.berth.kube.reports;

import dev.berth.api.GpuUsage;
import dev.berth.api.Names;
import dev.berth.core.fairness.DailyUsage;
import dev.berth.core.model.Key;
import dev.berth.core.report.UsageReport;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads GPUUsages, and adds to them. */
public final class UsageJson {
  public static final ApiType TYPE =
      new ApiType(Names.GROUP, Names.VERSION, "GPUUsage", "gpuusages", false);

  private UsageJson() {}

  /** The month that a user names, or else the present one. */
  public static Optional<YearMonth> month(String text, Instant now) {
    return text.isEmpty()
        ? Optional.of(YearMonth.from(now.atZone(ZoneOffset.UTC)))
        : Optional.of(text)
            .filter(given -> given.matches("\\d{4}-(0[1-9]|1[0-2])"))
            .map(YearMonth::parse);
  }

  public static Call list(YearMonth month) {
    return Call.get(TYPE.collection("")).with("labelSelector", GpuUsage.MONTH + "=" + month);
  }

  /** From the reply to {@link #list}. An empty namespace is all of them. */
  public static UsageReport report(YearMonth month, JsonObject list, String namespace) {
    return UsageReport.of(
        month,
        Trees.items(list.getValue("items")).stream()
            .flatMap(
                day ->
                    rows(day)
                        .map(
                            row ->
                                new UsageReport.Row(
                                    Trees.string(day, "metadata", "name"),
                                    row.budget(),
                                    row.parents(),
                                    row.className(),
                                    row.gpuHours())))
            .filter(row -> namespace.isEmpty() || row.budget().equals(namespace))
            .toList());
  }

  public static Instant until(JsonObject day) {
    return Fields.time(Trees.string(day, "status", "until"));
  }

  /**
   * The write that adds a slice's part of a day to its object, if that is still as it was read.
   * Null for none so far.
   */
  public static Call add(LocalDate day, @Nullable JsonObject stored, DailyUsage.Slice slice) {
    Map<String, GpuUsage.Row> rows = new TreeMap<>();
    Stream<GpuUsage.Row> more =
        slice.hours().getOrDefault(day, Map.of()).entrySet().stream()
            .map(
                each ->
                    new GpuUsage.Row(
                        each.getKey().namespace(),
                        String.join(
                            "/",
                            slice.parents().getOrDefault(each.getKey().namespace(), List.of())),
                        each.getKey().className(),
                        each.getValue()));
    Stream.concat(rows(stored), more)
        .forEach(
            row ->
                rows.merge(
                    row.budget() + " " + row.parents() + " " + row.className(),
                    row,
                    (old, added) ->
                        new GpuUsage.Row(
                            old.budget(),
                            old.parents(),
                            old.className(),
                            old.gpuHours() + added.gpuHours())));
    double sum = rows.values().stream().mapToDouble(GpuUsage.Row::gpuHours).sum();
    JsonObject object =
        stored != null
            ? stored.copy()
            : JsonObject.of(
                "apiVersion",
                TYPE.apiVersion(),
                "kind",
                TYPE.kind(),
                "metadata",
                JsonObject.of(
                    "name",
                    day.toString(),
                    "labels",
                    JsonObject.of(GpuUsage.MONTH, YearMonth.from(day).toString())));
    object.put(
        "status",
        Jsons.of(
            new GpuUsage.Status(
                slice.until().toString(), Math.rint(sum * 100) / 100, List.copyOf(rows.values()))));
    return stored == null
        ? Call.create(TYPE.collection(""), object)
        : Call.replace(path(day.toString()), object);
  }

  public static String path(String day) {
    return TYPE.path(new Key("", day));
  }

  private static Stream<GpuUsage.Row> rows(@Nullable Object day) {
    return Trees.items(Trees.at(day, "status", "rows")).stream()
        .map(
            row ->
                new GpuUsage.Row(
                    Trees.string(row, "budget"),
                    Trees.string(row, "parents"),
                    Trees.string(row, "className"),
                    Trees.at(row, "gpuHours") instanceof Number hours ? hours.doubleValue() : 0));
  }
}
