package dev.berth.plan;

import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;

/**
 * Draws allocation against demand as SVG: all of it, and beside that the part where policies
 * differ.
 */
public final class ReplayPlot {
  private static final List<String> COLOURS = List.of("#0072b2", "#d55e00", "#009e73", "#8a6d9e");
  private static final List<String> DASHES = List.of("none", "7 3", "2 3", "10 3 2 3");
  private static final int WIDTH = 360;
  private static final int HEIGHT = 280;
  private static final int TOP = 50;

  private final StringBuilder svg = new StringBuilder();
  private final List<Replay.Result> results;

  private ReplayPlot(List<Replay.Result> results) {
    this.results = results;
  }

  public static String of(List<Replay.Result> results) {
    ReplayPlot plot = new ReplayPlot(results);
    double demand =
        results.stream()
            .flatMap(each -> each.arrivals().stream())
            .mapToDouble(Replay.Arrival::demandPercent)
            .max()
            .orElse(0);
    double right = Math.max(10, Math.ceil(demand / 10) * 10);
    double peak = results.stream().mapToDouble(Replay.Result::peakPercent).max().orElse(0);
    double top = Math.max(10, Math.ceil(peak / 2) * 2);
    plot.add(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 900 390' font-family='sans-serif' font-size='13'>");
    plot.add(
        "<title>GPUs allocated against GPUs asked for</title><rect width='900' height='390' fill='white'/>");
    plot.panel(70, 0, right, 0, 100);
    plot.panel(
        520,
        Math.max(0, Math.min(right - 10, Math.floor((top - 10) / 10) * 10)),
        right,
        top - 10,
        top);
    for (int i = 0; i < results.size(); i++) {
      plot.add(
          "<path d='M%d 22h34' %s/><text x='%d' y='26'>%s</text>",
          70 + 140 * i, stroke(i), 110 + 140 * i, results.get(i).policy());
    }
    return plot.svg.append("</svg>\n").toString();
  }

  private void panel(int left, double fromX, double toX, double fromY, double toY) {
    for (int i = 0; i <= 5; i++) {
      int y = TOP + HEIGHT - HEIGHT * i / 5;
      int x = left + WIDTH * i / 5;
      add(
          "<path d='M%d %dh%d' stroke='#ddd'/><text x='%d' y='%d' text-anchor='end'>%.0f</text>",
          left, y, WIDTH, left - 8, y + 4, fromY + (toY - fromY) * i / 5);
      add(
          "<text x='%d' y='%d' text-anchor='middle'>%.0f</text>",
          x, TOP + HEIGHT + 18, fromX + (toX - fromX) * i / 5);
    }
    add(
        "<text x='%d' y='%d' text-anchor='middle'>asked for, %% of all GPUs</text>",
        left + WIDTH / 2, TOP + HEIGHT + 42);
    add(
        "<text transform='translate(%d %d) rotate(-90)' text-anchor='middle'>allocated, %%</text>",
        left - 42, TOP + HEIGHT / 2);
    for (int i = 0; i < results.size(); i++) {
      StringJoiner points = new StringJoiner(" ");
      long last = Long.MIN_VALUE;
      for (Replay.Arrival arrival : results.get(i).arrivals()) {
        double x = (arrival.demandPercent() - fromX) / (toX - fromX) * WIDTH;
        double y = (arrival.allocatedPercent() - fromY) / (toY - fromY) * HEIGHT;
        if (x >= 0 && y >= 0 && Math.round(x / 2) != last) {
          last = Math.round(x / 2);
          points.add(String.format(Locale.ROOT, "%.0f,%.1f", left + x, TOP + HEIGHT - y));
        }
      }
      add("<polyline fill='none' points='%s' %s/>", points, stroke(i));
    }
  }

  private static String stroke(int series) {
    return "stroke='%s' stroke-width='2' stroke-dasharray='%s'"
        .formatted(COLOURS.get(series % COLOURS.size()), DASHES.get(series % DASHES.size()));
  }

  @SuppressWarnings("AnnotateFormatMethod") // That annotation is not on the class path.
  private void add(String format, Object... values) {
    svg.append(String.format(Locale.ROOT, format, values)).append('\n');
  }
}
