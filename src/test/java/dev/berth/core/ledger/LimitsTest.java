package dev.berth.core.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.Charge;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LimitsTest {
  /** A check adds charges up by limit, and the ledger by counter. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "total",
        "class/a",
        "class/b",
        "class/ab",
        "nvidia.com/gpu",
        "requests.nvidia.com/gpu",
        "amd.com/gpu",
        "sharedGPUs"
      })
  void aLimitCountsTheChargesThatAddToItsCounter(String key) {
    Limits.Limit limit = new Limits(Map.of(key, "1")).all().get(0);
    for (String resource : List.of("nvidia.com/gpu", Limits.SHARED_GPUS)) {
      for (List<String> classes : List.of(List.<String>of(), List.of("a"), List.of("a", "b"))) {
        for (boolean rawOnly : List.of(false, true)) {
          Charge charge = new Charge(resource, classes, 500, 1, rawOnly);
          assertThat(limit.of(List.of(charge)))
              .as("%s", charge)
              .isEqualTo(
                  Limits.counters(charge).contains(limit.counter())
                      ? charge.on(limit.counter())
                      : 0);
        }
      }
    }
  }
}
