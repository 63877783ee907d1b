package dev.berth.kube.reports;

import de.siegmar.fastcsv.writer.CsvWriter;
import dev.berth.core.report.UsageReport;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.regex.Pattern;

/** A month's use as CSV, for a spreadsheet. */
public final class UsageCsv {
  /**
   * What a spreadsheet would take for a number, a date, a truth value or a formula, such as 1e5 or
   * mar-1.
   */
  private static final Pattern NOT_TEXT =
      Pattern.compile(
          "(?is)[^a-z].*|true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-./]?\\d.*");

  private UsageCsv() {}

  public static String of(UsageReport report) {
    StringWriter text = new StringWriter();
    try (CsvWriter csv = CsvWriter.builder().build(text)) {
      csv.writeRecord("day", "budget", "parents", "class", "gpu_hours");
      report
          .days()
          .forEach(
              row ->
                  csv.writeRecord(
                      row.day(),
                      asText(row.budget()),
                      asText(row.parents()),
                      asText(row.className()),
                      BigDecimal.valueOf(row.gpuHours()).stripTrailingZeros().toPlainString()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString();
  }

  private static String asText(String name) {
    return NOT_TEXT.matcher(name).matches() ? "'" + name : name;
  }
}
