package dev.berth.plan;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** An SVG picture of two panels side by side, with one legend. */
final class Chart {
  private static final List<String> COLOURS = List.of("#0072b2", "#d55e00", "#009e73", "#8a6d9e");
  private static final List<String> DASHES = List.of("none", "7 3", "2 3", "10 3 2 3");
  private static final int WIDTH = 360;
  private static final int HEIGHT = 280;
  private static final int TOP = 50;

  /** A place across a panel, from 0 to 1, and a value. */
  record Point(double across, double value) {}

  /** One of the panels. */
  final class Panel {
    private final int left;
    private final double from;
    private final double to;

    private Panel(int left, double from, double to) {
      this.left = left;
      this.from = from;
      this.to = to;
    }

    void label(double across, String text) {
      add(
          "<text x='%.0f' y='%d' text-anchor='middle'>%s</text>",
          left + across * WIDTH, TOP + HEIGHT + 18, text);
    }

    void line(int series, List<Point> points) {
      add(
          "<polyline fill='none' points='%s' %s/>",
          points.stream()
              .map(
                  point ->
                      String.format(
                          Locale.ROOT,
                          "%.0f,%.1f",
                          left + point.across() * WIDTH,
                          y(point.value())))
              .collect(Collectors.joining(" ")),
          stroke(series));
    }

    void bar(int series, double across, double width, double value) {
      add(
          "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'/>",
          left + across * WIDTH,
          y(value),
          width * WIDTH,
          y(from) - y(value),
          COLOURS.get(series % COLOURS.size()));
    }

    private double y(double value) {
      return TOP + HEIGHT - (value - from) / (to - from) * HEIGHT;
    }
  }

  private final StringBuilder svg = new StringBuilder();

  /** No text is escaped, so none may come from a user. */
  Chart(String title, List<String> series) {
    add(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 900 390' font-family='sans-serif' font-size='13'>");
    add("<title>%s</title><rect width='900' height='390' fill='white'/>", title);
    for (int i = 0; i < series.size(); i++) {
      add(
          "<path d='M%d 22h34' %s/><text x='%d' y='26'>%s</text>",
          70 + 140 * i, stroke(i), 110 + 140 * i, series.get(i));
    }
  }

  /** Draws the left (0) or the right (1) panel, for values between two ends. */
  Panel panel(int side, String across, String up, double from, double to) {
    int left = 70 + 450 * side;
    for (int i = 0; i <= 5; i++) {
      int y = TOP + HEIGHT - HEIGHT * i / 5;
      add(
          "<path d='M%d %dh%d' stroke='#ddd'/><text x='%d' y='%d' text-anchor='end'>%.0f</text>",
          left, y, WIDTH, left - 8, y + 4, from + (to - from) * i / 5);
    }
    add(
        "<text x='%d' y='%d' text-anchor='middle'>%s</text>",
        left + WIDTH / 2, TOP + HEIGHT + 42, across);
    add(
        "<text transform='translate(%d %d) rotate(-90)' text-anchor='middle'>%s</text>",
        left - 48, TOP + HEIGHT / 2, up);
    return new Panel(left, from, to);
  }

  @Override
  public String toString() {
    return svg + "</svg>\n";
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
