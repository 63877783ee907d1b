package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.testing.Custom;
import dev.berth.testing.TestNode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** MIG slices, replicas and partitions, which a device plugin offers as units. */
class UnitSizesTest extends FairWorld {
  private static final String SLICE = "nvidia.com/mig-1g.10gb";

  private static Custom replicas() {
    return gpuClass("quarter").selecting("kind", "quarter").spec("unitSize", "250m");
  }

  private static TestNode timeSliced() {
    return node("q", 8).labelled("kind", "quarter");
  }

  private Map<String, String> used(String budget) {
    pass(Duration.ofSeconds(1));
    return budgetStatus(budget).used();
  }

  @Test
  void sevenSlicesFitOneGpuAndCountAsSevenUnderTheirResourceName() {
    given(
        gpuClass("mig").resource(SLICE).spec("unitSize", "142m"),
        node("n", 0).has(SLICE, "14"),
        budget("a").limit("total", 1).limit("class/mig", 5).limit(SLICE, 9),
        budget("b").limit("total", 9).limit(SLICE, 1));
    come(pod -> pod.limit(SLICE, "1"), "a1", "a2", "a3", "a4", "a5", "a6", "a7", "a8", "b1", "b2");

    assertThat(used("a")).isEqualTo(Map.of("total", "994m", "class/mig", "994m", SLICE, "7"));
    assertThat(world.condition("a8").message())
        .startsWith("0.142 GPUs of")
        .contains("would exceed total in budget a: the limit is 1, and 0.994 are in use");
    assertThat(world.condition("b2").message())
        .startsWith("1 GPU of")
        .contains("would exceed " + SLICE);
    assertThat(world.store.pods.get("a1").getMetadata().getAnnotations().get(Names.CHARGE))
        .isEqualTo(
            "[{\"resource\":\"%s\",\"amount\":\"1\",\"gpus\":\"142m\",\"class\":\"mig\"}]"
                .formatted(SLICE));
    assertThat(world.snapshot().overview().classes())
        .extracting(pool -> List.of(pool.capacity(), pool.used(), pool.free()))
        .containsExactly(List.of(1.988, 1.136, 0.852));
  }

  @Test
  void aPodGoesToTheClassThatItsBudgetCanPayFor() {
    given(replicas(), node("whole", 1), budget("a").limit("total", "500m"));
    come("a1");
    assertThat(fate("a1")).isEqualTo("Budget");
    given(timeSliced());
    come("a2", "a3");
    assertThat(Stream.of("a1", "a2", "a3").map(this::fate)).containsExactly("q", "q", "Budget");
  }

  @Test
  void releasedPodsKeepTheirChargeWhenTheSizeIsEditedAndClaimsFollowIt() {
    given(
        replicas(), timeSliced(), budget("a").limit("total", 9), claim("c", "quarter", 2).in("a"));
    come("a1");
    assertThat(used("a")).containsEntry("total", "750m");
    given(replicas().spec("unitSize", "500m"));
    assertThat(used("a")).containsEntry("total", "1250m");
    world.restart();
    come("a2");
    assertThat(used("a")).containsEntry("total", "1750m");
  }

  @Test
  void aClaimCoversItsPodsUnitsAndTheRestIsChargedByItsSize() {
    given(
        replicas(),
        timeSliced(),
        budget("a").limit("total", "750m"),
        claim("c", "quarter", 2).in("a"));
    come(pod -> pod.gpus(3).annotated(Names.CLAIMS, "c"), "a1");
    assertThat(List.of(fate("a1"), used("a").get("total"))).containsExactly("q", "750m");
  }

  @Test
  void aGangIsChargedForItsSlotsAndAVacantOneFollowsAnEdit() {
    given(replicas(), timeSliced(), budget("team").limit("total", 1));
    given(gang("g", 4, pod -> pod.gpus(1)));
    assertThat(List.of(fates("g", 4), used("team").get("total"))).containsExactly("q q q q", "1");
    world.store.deletePod("g3");
    given(replicas().spec("unitSize", "125m"));
    assertThat(used("team")).containsEntry("total", "875m");
  }

  @Test
  void aPodOfAnotherSchedulerPaysForTheLargestUnitThatItCouldGet() {
    given(
        replicas(),
        timeSliced(),
        node("whole", 1),
        node("cpu", 0).labelled("kind", "none"),
        budget("a").limit("total", 9),
        budget("b").limit("total", 9));
    come(pod -> pod.gpus(1).spec("schedulerName: other"), "a1");
    come(pod -> pod.gpus(1).spec("{schedulerName: other, nodeSelector: {kind: quarter}}"), "b1");
    assertThat(List.of(used("a").get("total"), used("b").get("total")))
        .containsExactly("1", "250m");
  }

  @Test
  void partsAreNotSharedAgain() {
    given(replicas(), timeSliced());
    come(pod -> pod.fraction("0.5"), "a1");
    assertThat(world.condition("a1").message()).contains("units are parts of a GPU");
    given(replicas().spec("unitSize", 1));
    assertThat(fate("a1")).isEqualTo("q");
  }

  @Test
  void guaranteesCountGpusAndNotUnits() {
    given(
        replicas(),
        timeSliced(),
        budget("a").guaranteed("class/quarter", 1),
        budget("b").guaranteed("class/quarter", 1));
    come(pod -> pod.gpus(2), "a1", "a2", "a3", "a4", "b1", "b2", "b3");
    runOut();
    assertThat(running()).containsExactly("a1", "a2", "b1", "b2");
    assertThat(tiers("a", "class/quarter")).isEqualTo("1 1 0 0");
  }
}
