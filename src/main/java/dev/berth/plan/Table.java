package dev.berth.plan;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Text in columns, as kubectl prints it. */
public final class Table {
  private final List<List<String>> rows = new ArrayList<>();

  private @Nullable String optional;

  Table(String... headings) {
    rows.add(List.of(headings));
  }

  /** Leaves a column out if it is empty in every row. */
  Table optional(String heading) {
    optional = heading;
    return this;
  }

  void add(@Nullable Object... cells) {
    rows.add(
        Arrays.stream(cells).map(cell -> cell == null ? "" : printable(cell.toString())).toList());
  }

  boolean isEmpty() {
    return rows.size() == 1;
  }

  /** Users' text, without what a terminal would act on. */
  public static String printable(String text) {
    return text.replaceAll("[\\p{Cc}\\p{Cf}]", " ");
  }

  @Override
  public String toString() {
    int[] widths =
        IntStream.range(0, rows.get(0).size())
            .map(column -> rows.stream().mapToInt(row -> row.get(column).length()).max().orElse(0))
            .toArray();
    int asked = optional == null ? -1 : rows.get(0).indexOf(optional);
    int hidden =
        asked >= 0 && rows.stream().skip(1).allMatch(row -> row.get(asked).isEmpty()) ? asked : -1;
    StringBuilder text = new StringBuilder();
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int column = 0; column < widths.length; column++) {
        if (column != hidden) {
          line.append(row.get(column))
              .append(" ".repeat(widths[column] - row.get(column).length() + 3));
        }
      }
      text.append(line.toString().stripTrailing()).append('\n');
    }
    return text.toString();
  }
}
