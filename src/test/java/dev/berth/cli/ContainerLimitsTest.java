package dev.berth.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ContainerLimitsTest {
  @Test
  void theLimitsOfKaisBinderGetAWarningEachAndTheChartsNone() {
    assertThat(ContainerLimits.warnings(145, "10000 100000\n"))
        .satisfiesExactly(
            heap -> assertThat(heap).contains("145 MiB"), cpu -> assertThat(cpu).contains("100m"));
    assertThat(ContainerLimits.warnings(1500, "max 100000\n")).isEmpty();
  }
}
