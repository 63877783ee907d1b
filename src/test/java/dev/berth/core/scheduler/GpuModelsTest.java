package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.TestNode;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A gang's pods get one model of GPU, and its sets one domain. */
class GpuModelsTest extends GangWorld {
  private static TestNode model(String name, int gpus, String product) {
    return host(name, gpus).labelled("nvidia.com/gpu.product", product);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anUnconstrainedGangTakesOneProductOrClass(boolean classes) {
    given(
        model("a1x", 1, "h100"),
        model("a1y", 2, "l4"),
        model("a1z", 2, classes ? "l4-other" : "l4"));
    if (classes) {
      given(
          gpuClass("h100").selecting("nvidia.com/gpu.product", "h100"),
          gpuClass("l4").selecting("tier", "l"),
          model("a1y", 2, "l4").labelled("tier", "l"),
          model("a1z", 2, "l4-other").labelled("tier", "l"));
    }
    given(gang("g", 3, pod -> pod.gpus(1)));
    assertThat(fates("g", 3)).isEqualTo("a1y a1y a1z");
  }

  @Test
  void itWaitsForOneModelThatCouldHoldItAndGetsAHoldThere() {
    given(
        model("a1x", 2, "h100"),
        model("a1y", 3, "l4"),
        pod("other").gpus(1).spec("nodeSelector: {nvidia.com/gpu.product: l4}"));
    given(gang("g", 3, pod -> pod.gpus(1)));
    assertThat(world.condition("g0").message())
        .isEqualTo(
            "its GPU pods need one model of GPU, and there is room for them only across h100 and l4");
    pass(Duration.ofMinutes(6));
    assertThat(record().hold()).containsExactly("a1y");
  }

  @Test
  void itMixesModelsIfNoneCouldHoldIt() {
    given(model("a1x", 2, "h100"), model("a1y", 2, "l4"), gang("g", 3, pod -> pod.gpus(1)));
    assertThat(fates("g", 3)).isEqualTo("a1x a1x a1y");
  }

  @Test
  void templatesThatChooseDifferentlyGetWhatTheyChoose() {
    given(
        model("a1x", 1, "h100"),
        model("a1y", 4, "l4"),
        member("g", 2, 0).gpus(1).spec("nodeSelector: {nvidia.com/gpu.product: h100}"),
        member("g", 2, 1).gpus(1).spec("nodeSelector: {nvidia.com/gpu.product: l4}"));
    assertThat(fates("g", 2)).isEqualTo("a1x a1y");
  }

  @Test
  void aMovedSlotAndANewOneKeepTheModel() {
    given(model("a1w", 1, "l4"), model("a1x", 1, "l4"), model("a1y", 4, "l4"));
    given(pod("other").gpus(4));
    runJob(2, IN_RACK);
    given(model("a1z", 2, "h100"));
    world.store.deleteNode("a1x");
    world.store.deletePod("j1");
    job(3, IN_RACK);
    given(ofJob("j1", 1), ofJob("j2", 2));
    assertThat(fates("j", 3)).isEqualTo("a1w HostFailed Capacity");
    world.store.deletePod("other");
    settle();
    assertThat(fates("j", 3)).isEqualTo("a1w a1y a1y");
  }

  @Test
  void setsThatRequireOneLevelShareADomainIfOneHasRoom() {
    given(
        host("a1x", 1),
        host("a2x", 2),
        host("b1x", 4),
        member("g", 2, 0).gpus(1).requiring("rack"),
        member("g", 2, 1).gpus(2).requiring("rack"));
    assertThat(fates("g", 2)).isEqualTo("b1x b1x");
    given(member("h", 2, 0).gpus(1).requiring("rack"), member("h", 2, 1).gpus(2).requiring("rack"));
    assertThat(fates("h", 2)).isEqualTo("a1x a2x");
  }
}
