package dev.berth.core.score;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.berth.core.model.cluster.DemandHistogram;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GapWasteTest {
  private static DemandHistogram.Entry shares(int milli, double weight) {
    return new DemandHistogram.Entry(
        new DemandHistogram.Shape(0, 1, milli, List.of(), null), weight, 0);
  }

  @Test
  void aGapThatNoShareFitsIsAllWaste() {
    GapWaste waste = new GapWaste(List.of(shares(400, 1), shares(1000, 9)));
    assertThat(waste.of(0)).isCloseTo(0, within(1e-6));
    assertThat(waste.of(399)).isCloseTo(399, within(1e-6));
    assertThat(new GapWaste(List.of()).of(700)).isCloseTo(700, within(1e-6));
  }

  /** Shares of 0.3 fill the gaps that those of 0.7 leave, but only as far as there are enough. */
  @ParameterizedTest
  @CsvSource({"1, 9, 250, 310", "9, 1, -60, 0"})
  void aGapIsWorthWhatTheSharesThatFitItWouldWasteElsewhere(
      double small, double large, double least, double most) {
    assertThat(new GapWaste(List.of(shares(300, small), shares(700, large))).of(300))
        .isBetween(least, most);
  }

  @Test
  void anyHistogramGivesEachGapANumberThatIsNoMoreThanTheGap() {
    for (int seed = 0; seed < 60; seed++) {
      Random random = new Random(seed);
      int largest = List.of(3, 60, 999).get(seed % 3);
      List<DemandHistogram.Entry> histogram = new ArrayList<>(List.of(shares(1000, 1)));
      for (int left = seed == 2 ? 255 : random.nextInt(12); left > 0; left--) {
        histogram.add(
            shares(
                1 + random.nextInt(largest),
                random.nextInt(4) == 0 ? 0 : 1000 * random.nextDouble()));
      }
      GapWaste waste = new GapWaste(histogram);
      for (int gap = 0; gap <= FreeGpus.WHOLE; gap++) {
        assertThat(waste.of(gap)).as("seed %d, gap %d", seed, gap).isBetween(-1000.0, gap + 1e-6);
      }
    }
  }
}
