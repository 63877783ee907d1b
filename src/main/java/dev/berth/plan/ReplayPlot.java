package dev.berth.plan;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Draws allocation against demand as SVG: all of it, and beside that the part where policies
 * differ.
 */
public final class ReplayPlot {
  private static final int POINTS = 180;

  private ReplayPlot() {}

  public static String of(List<Replay.Result> results) {
    double demand =
        results.stream()
            .flatMap(each -> each.arrivals().stream())
            .mapToDouble(Replay.Arrival::demandPercent)
            .max()
            .orElse(0);
    double right = Math.max(10, Math.ceil(demand / 10) * 10);
    double peak = results.stream().mapToDouble(Replay.Result::peakPercent).max().orElse(0);
    double top = Math.max(10, Math.ceil(peak / 2) * 2);
    Chart chart =
        new Chart(
            "GPUs allocated against GPUs asked for",
            results.stream().map(Replay.Result::policy).toList());
    draw(panel(chart, 0, 0, 100), results, 0, right, 0);
    draw(
        panel(chart, 1, top - 10, top),
        results,
        Math.max(0, Math.min(right - 10, Math.floor((top - 10) / 10) * 10)),
        right,
        top - 10);
    return chart.toString();
  }

  private static Chart.Panel panel(Chart chart, int side, double from, double to) {
    return chart.panel(side, "asked for, % of all GPUs", "allocated, %", from, to);
  }

  private static void draw(
      Chart.Panel panel, List<Replay.Result> results, double fromX, double toX, double fromY) {
    IntStream.rangeClosed(0, 5)
        .forEach(
            i -> panel.label(i / 5.0, Long.toString(Math.round(fromX + (toX - fromX) * i / 5))));
    for (int i = 0; i < results.size(); i++) {
      Map<Long, Chart.Point> points = new LinkedHashMap<>();
      for (Replay.Arrival arrival : results.get(i).arrivals()) {
        double across = (arrival.demandPercent() - fromX) / (toX - fromX);
        if (across >= 0 && arrival.allocatedPercent() >= fromY) {
          points.putIfAbsent(
              Math.round(across * POINTS), new Chart.Point(across, arrival.allocatedPercent()));
        }
      }
      panel.line(i, List.copyOf(points.values()));
    }
  }
}
