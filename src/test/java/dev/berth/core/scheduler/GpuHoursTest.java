package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestNode.node;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.Allowance;
import dev.berth.core.model.cluster.GpuHours;
import dev.berth.core.model.cluster.Report;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Past use, and allowances. */
class GpuHoursTest extends FairWorld {
  private GpuHours usage(String budget) {
    return budgetStatus(budget).usage();
  }

  @Test
  void aBudgetCountsWhatIsChargedAtAndBelowItAndRecentUseHalves() {
    given(node("n", 4), budget("p"), budget("a").spec("parent", "p"));
    come(pod -> pod.gpus(2), "a1");
    come(pod -> pod.fraction("0.5"), "p1");
    pass(Duration.ofHours(24));
    assertThat(usage("a").thisPeriod()).isCloseTo(48, within(0.001));
    assertThat(usage("p").thisPeriod()).isCloseTo(60, within(0.001));
    assertThat(usage("a").recent()).isCloseTo(24 / Math.log(2), within(0.001));
    world.store.deletePod("a1");
    settle();
    pass(Duration.ofHours(24));
    assertThat(usage("a").recent()).isCloseTo(12 / Math.log(2), within(0.001));
  }

  @Test
  void aNewLeaderAddsTheTimeOfThoseThatItFindsAndLosesOnlyThatOfThoseThatEnded() {
    given(node("n", 4), budget("a"));
    come("a1", "a2");
    pass(Duration.ofHours(1));
    world.pass(Duration.ofSeconds(30));
    come("a3");
    world.store.deletePod("a2");
    world.pass(Duration.ofHours(1)).restart();
    pass(Duration.ofHours(1));
    assertThat(usage("a").thisPeriod()).isCloseTo(3 + 30 / 3600.0 + 1 + 2, within(0.001));
  }

  @Test
  void aLeaderThatStopsHasReportsOfAllThatItCounted() {
    given(node("n", 4), budget("a"));
    come(pod -> pod.gpus(4), "a1");
    world.pass(Duration.ofSeconds(36));
    assertThat(world.scheduler.lastReports())
        .singleElement()
        .satisfies(
            last ->
                assertThat(((Report.OfBudget) last.report()).usage().thisPeriod())
                    .isCloseTo(0.04, within(0.001)));
  }

  @Test
  void aSpentAllowanceLetsOnlyTheGuaranteeStartUntilTheNextPeriod() {
    Map<String, Object> allowance = Map.of("gpuHours", 2, "period", "Day");
    given(
        node("n", 8),
        budget("a").guaranteed(1).spec("allowance", allowance),
        budget("z").spec("allowance", allowance));
    come("a1", "a2", "z1", "z2");
    pass(Duration.ofMinutes(61));
    Stream.of("a1", "a2").forEach(world.store::deletePod);
    world.restart();
    come("a3", "a4", "z3");
    assertThat(Stream.of("a3", "a4", "z3").map(this::fate))
        .containsExactly("n", "AllowanceSpent", "AllowanceSpent");
    assertThat(world.condition("z3").message())
        .isEqualTo(
            "budget z has used its allowance of 2 GPU-hours, and the next period starts at 2030-01-02T00:00:00Z");
    assertThat(tiers("a", Resources.GPU)).isEqualTo("1 1 0 0");
    pass(Duration.ofHours(23));
    assertThat(running()).containsExactly("a3", "a4", "z1", "z2", "z3");
  }

  @ParameterizedTest
  @CsvSource({
    "DAY, 2030-01-31, 2030-02-01",
    "WEEK, 2030-01-28, 2030-02-04",
    "MONTH, 2030-01-01, 2030-02-01"
  })
  void periodsStartAtMidnightInUtcAndWeeksOnMonday(
      Allowance.Period period, String start, String end) {
    Instant thursday = Instant.parse("2030-01-31T23:59:59Z");
    assertThat(List.of(period.start(thursday), period.end(thursday)))
        .containsExactly(Instant.parse(start + "T00:00:00Z"), Instant.parse(end + "T00:00:00Z"));
  }

  @Test
  void theTeamThatHasUsedLessForItsWeightIsServedFirst() {
    given(node("n", 4), budget("a").weight(1), budget("b").weight(1));
    come(pod -> pod.gpus(4), "a1");
    pass(Duration.ofHours(1));
    come(pod -> pod.gpus(4), "a2", "b1");
    world.store.deletePod("a1");
    world.restart();
    settle();
    assertThat(running()).containsExactly("b1");
  }
}
