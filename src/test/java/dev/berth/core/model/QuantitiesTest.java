package dev.berth.core.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class QuantitiesTest {
  @ParameterizedTest
  @CsvSource({
    "cpu, 100m, 100",
    "cpu, 1.5, 1500",
    "cpu, 1n, 1",
    "memory, 1Ki, 1024",
    "memory, 1.5Gi, 1610612736",
    "memory, 1G, 1000000000",
    "memory, 12e3, 12000",
    "memory, 100m, 1",
    "memory, 1E, 9007199254740992",
    "memory, 1e999999999999, 9007199254740992"
  })
  void amountsAreRoundedUpToTheSchedulersUnits(String resource, String text, long units) {
    assertThat(Quantities.units(resource, Quantities.parse(text).orElseThrow())).isEqualTo(units);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "m", "1 Gi", "1K", "1ki", "1.2.3", "two", "1e"})
  void otherTextIsNoQuantity(String text) {
    assertThat(Quantities.parse(text)).isEmpty();
  }

  @Test
  void whatIsPrintedReadsBackTheSame() {
    Random random = new Random(1);
    for (int i = 0; i < 10_000; i++) {
      long units = (long) random.nextInt(5000) << random.nextInt(40);
      for (String resource : List.of("cpu", "memory", "nvidia.com/gpu")) {
        assertThat(
                Quantities.units(
                    resource, Quantities.parse(Quantities.ofUnits(resource, units)).orElseThrow()))
            .isEqualTo(units);
      }
    }
  }
}
