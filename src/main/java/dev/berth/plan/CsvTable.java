package dev.berth.plan;

import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.CsvRecord;
import dev.berth.kube.manifests.InputException;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A CSV file whose columns are found by name, as a spreadsheet or a script may have saved it. */
final class CsvTable {
  private static final int MAX_ROWS = 1_000_000;
  private static final int LINES_ABOVE_HEADER = 20;

  /** One line of data. */
  record Row(String source, long line, Map<String, Integer> columns, List<String> cells) {
    boolean has(String column) {
      return columns.containsKey(column);
    }

    /** Empty if the column or the cell is absent. */
    String text(String column) {
      int index = columns.getOrDefault(column, Integer.MAX_VALUE);
      return index < cells.size() ? clean(cells.get(index)) : "";
    }

    /** A point could separate thousands, so only one or two zeros may follow it. */
    long number(String column, long max) {
      String digits = text(column).replaceFirst("^\\+", "").replaceFirst("\\.00?$", "");
      if (digits.matches("\\d(\\.\\d{1,18})?[eE]\\+?\\d{1,2}")) {
        digits = new BigDecimal(digits).stripTrailingZeros().toPlainString();
      }
      if (!digits.matches("\\d{1,18}") || Long.parseLong(digits) > max) {
        throw error(
            "%s is \"%.40s\", and must be a whole number from 0 to %d, with no separators"
                .formatted(column, text(column), max));
      }
      return Long.parseLong(digits);
    }

    InputException error(String problem) {
      return new InputException(source + ":" + line + ": " + problem);
    }
  }

  private CsvTable() {}

  static List<Row> read(Path file, List<String> required) {
    String text = Texts.read(file);
    List<String> missing = required;
    for (char separator : ",;\t|".toCharArray()) {
      List<CsvRecord> records = parse(file, text, separator, LINES_ABOVE_HEADER);
      for (int i = 0; i < records.size(); i++) {
        List<String> names = names(records.get(i));
        List<String> absent = required.stream().filter(name -> !names.contains(name)).toList();
        if (absent.isEmpty()) {
          return rows(file, parse(file, text, separator, MAX_ROWS + 1), i);
        }
        missing = absent.size() < missing.size() ? absent : missing;
      }
    }
    throw new InputException(file + ":1: the header has no column " + String.join(", ", missing));
  }

  private static List<Row> rows(Path file, List<CsvRecord> records, int header) {
    if (records.size() > MAX_ROWS) {
      throw new InputException(file + ": has more than the limit of " + MAX_ROWS + " rows");
    }
    List<String> names = names(records.get(header));
    Map<String, Integer> columns = new HashMap<>();
    for (int i = 0; i < names.size(); i++) {
      if (columns.put(names.get(i), i) != null && !names.get(i).isEmpty()) {
        throw new InputException(
            "%s:%d: the column %s is there twice"
                .formatted(file, records.get(header).getStartingLineNumber(), names.get(i)));
      }
    }
    List<Row> rows = new ArrayList<>();
    for (CsvRecord record : records.subList(header + 1, records.size())) {
      Row row =
          new Row(file.toString(), record.getStartingLineNumber(), columns, record.getFields());
      List<String> cells = record.getFields();
      if (cells.stream().skip(names.size()).anyMatch(cell -> !clean(cell).isEmpty())) {
        throw row.error(
            "has %d cells, and the header has %d".formatted(cells.size(), names.size()));
      }
      // Files that were joined repeat their header.
      if (cells.stream().anyMatch(cell -> !clean(cell).isEmpty()) && !names(record).equals(names)) {
        rows.add(row);
      }
    }
    return rows;
  }

  private static List<CsvRecord> parse(Path file, String text, char separator, int limit) {
    try (CsvReader<CsvRecord> reader =
        CsvReader.builder().fieldSeparator(separator).ofCsvRecord(text)) {
      return reader.stream().limit(limit).toList();
    } catch (CsvParseException | IOException e) {
      throw new InputException(file + ": is not CSV: " + e.getMessage());
    }
  }

  private static List<String> names(CsvRecord record) {
    return record.getFields().stream()
        .map(name -> clean(name).toLowerCase(Locale.ROOT).replace(' ', '_'))
        .toList();
  }

  private static String clean(String cell) {
    String stripped = cell.replace('\u00a0', ' ').replace("\uFEFF", "").strip();
    // A space after the separator hides the quotes from the parser.
    return stripped.length() > 1 && stripped.startsWith("\"") && stripped.endsWith("\"")
        ? stripped.substring(1, stripped.length() - 1)
        : stripped;
  }
}
