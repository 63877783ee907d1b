package dev.berth.kube.reports;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.report.UsageReport;
import java.time.YearMonth;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UsageCsvTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "research|research",
        "marketing|marketing",
        "1e5|'1e5",
        "007|'007",
        "mar-1|'mar-1",
        "2026-11|'2026-11",
        "true|'true",
        "=1+1|'=1+1"
      })
  void aNameThatASpreadsheetWouldConvertStaysText(String name, String written) {
    assertThat(
            UsageCsv.of(
                    UsageReport.of(
                        YearMonth.of(2026, 11),
                        List.of(new UsageReport.Row("2026-11-03", name, "", "l4", 0.0000104))))
                .lines())
        .containsExactly(
            "day,budget,parents,class,gpu_hours", "2026-11-03," + written + ",,l4,0.00001");
  }
}
