package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.core.ledger.Limits;
import dev.berth.kube.convert.PodFacts;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Large waiters are not passed for ever. */
class HoldsTest extends GangWorld {
  private static final Duration HOLD_AFTER = Duration.ofMinutes(5);

  /** Pods {@code NODE-0} and on, of one GPU each. */
  private void fill(String node, int count) {
    given(IntStream.range(0, count).mapToObj(i -> pod(node + "-" + i).gpus(1).on(node)).toList());
  }

  private void end(String... pods) {
    Stream.of(pods).forEach(world.store::deletePod);
    settle();
    pass(Duration.ofSeconds(2));
  }

  private String hold(String pod) {
    return PodFacts.seen(world.store.pods.get(pod)).hold();
  }

  @Test
  void aGangsWaitIsBoundedThoughSmallPodsKeepComing() {
    hosts(8, "a1x");
    fill("a1x", 8);
    given(gang("g", 8, pod -> pod.gpus(1).requiring("rack")), pod("early").gpus(1));
    end("a1x-0");
    assertThat(fate("early")).isEqualTo("a1x");
    pass(HOLD_AFTER);
    assertThat(record().hold()).containsExactly("a1x");
    assertThat(world.condition("g0").message())
        .endsWith("GPUs that are freed on node a1x are kept for it");
    for (int i = 1; i < 8; i++) {
      given(pod("small" + i).gpus(1));
      end("a1x-" + i);
      assertThat(fate("small" + i)).isEqualTo("HeldForOther");
      world.restart().settle();
    }
    end("early");
    assertThat(fate("g7")).isEqualTo("a1x");
    assertThat(record().hold()).isEmpty();
    assertThat(evicted()).isEmpty();
  }

  @Test
  void aPodsHoldIsStoredOnItAndOutlivesTheProcess() {
    hosts(2, "a1x");
    fill("a1x", 2);
    given(pod("large").gpus(2), pod("twin").gpus(2), pod("small").gpus(1));
    pass(HOLD_AFTER);
    assertThat(hold("large") + " " + hold("twin")).isEqualTo("a1x null");
    world.store.deletePod("a1x-0");
    world.restart().settle();
    assertThat(fate("small")).isEqualTo("HeldForOther");
    end("a1x-1");
    assertThat(fate("large") + " " + hold("large")).isEqualTo("a1x null");
  }

  @Test
  void aHoldBarsSharersOrdersAndGangsButNotHigherPriorityOrAClaimsUser() {
    given(host("a1x", 4), gpuClass("c"), claim("own", "c", 1), pod("share").fraction("0.1"));
    fill("a1x", 2);
    given(pod("large").gpus(3));
    pass(HOLD_AFTER);
    end("a1x-0");
    given(pod("joiner").fraction("0.1"), claim("order", "c", 1), gang("g", 1, pod -> pod.gpus(1)));
    assertThat(List.of(fate("joiner"), state("order"), fate("g0")))
        .containsExactly("HeldForOther", "Pending HeldForOther", "HeldForOther");
    given(
        pod("urgent").gpus(1).spec("priority: 1"),
        pod("user").gpus(1).annotated(Names.CLAIMS, "own"));
    assertThat(fate("urgent") + " " + fate("user")).isEqualTo("a1x a1x");
  }

  @Test
  void aNewClaimDoesNotPassAHoldByBeingNamedByAPod() {
    given(host("a1x", 2), gpuClass("c"));
    fill("a1x", 1);
    given(pod("large").gpus(2));
    pass(HOLD_AFTER);

    given(claim("new", "c", 1), pod("user").gpus(1).annotated(Names.CLAIMS, "new"));
    assertThat(state("new") + " " + fate("user")).isEqualTo("Pending HeldForOther HeldForOther");

    end("a1x-0");
    assertThat(fate("large")).isEqualTo("a1x");
    end("large");
    assertThat(fate("user")).isEqualTo("a1x");
  }

  @Test
  void whatTheWaiterDoesNotNeedIsNotKept() {
    hosts(2, "a1x");
    hosts(4, "a1y");
    fill("a1x", 2);
    fill("a1y", 4);
    given(gang("g", 5, pod -> pod.gpus(1).requiring("rack")));
    pass(HOLD_AFTER);
    end("a1x-0", "a1x-1");
    given(pod("p").gpus(1), pod("q").gpus(1));
    assertThat(fate("p") + " " + fate("q")).isEqualTo("a1x HeldForOther");
  }

  @Test
  void aSlotsSuccessorPassesAHold() {
    hosts(1, "a1x", "a1y");
    runJob(2, IN_RACK);
    hosts(2, "a1z");
    fill("a1z", 1);
    given(pod("large").gpus(2));
    pass(HOLD_AFTER);
    world.store.deleteNode("a1y");
    world.store.deletePod("j1");
    given(ofJob("k1", 1));
    assertThat(hold("large") + " " + fate("k1")).isEqualTo("a1z a1z");
  }

  @Test
  void nothingIsKeptForAWaiterThatClaimsOrItsBudgetWouldStillKeepOut() {
    given(host("a1x", 4), gpuClass("c"), claim("own", "c", 1));
    fill("a1x", 3);
    given(
        pod("blocked").gpus(4), budget("poor").limit("class/c", 1), pod("poor").in("poor").gpus(2));
    pass(HOLD_AFTER);
    given(pod("small").gpus(1));
    end("a1x-0");
    assertThat(hold("blocked") + " " + hold("poor") + " " + fate("small"))
        .isEqualTo("null null a1x");
  }

  @Test
  void aHoldEndsWhenItsBudgetDoes() {
    hosts(2, "a1x");
    fill("a1x", 1);
    given(pod("large").in("poor").gpus(2));
    pass(HOLD_AFTER);
    given(pod("small").gpus(1));
    assertThat(fate("small")).isEqualTo("HeldForOther");
    given(budget("poor").limit("total", 1));
    pass(Duration.ofSeconds(2));
    assertThat(fate("small") + " " + hold("large")).isEqualTo("a1x null");
  }

  @Test
  void aHoldMovesOnlyToADomainThatLacksFewerGpus() {
    hosts(4, "a1x", "b1x");
    fill("a1x", 4);
    fill("b1x", 3);
    given(pod("large").gpus(4));
    pass(HOLD_AFTER);
    assertThat(hold("large")).isEqualTo("b1x");
    end("a1x-0");
    assertThat(hold("large")).isEqualTo("b1x");
    end("a1x-1");
    assertThat(hold("large")).isEqualTo("a1x");
  }

  @Test
  void eachClassHasOneHoldAndHigherPriorityTakesIt() {
    hosts(2, "a1x", "a1y", "b1x");
    Stream.of("a1x", "a1y", "b1x").forEach(node -> fill(node, 2));
    given(gpuClass("a").selecting("block", "a"), gpuClass("b").selecting("block", "b"));
    given(
        IntStream.range(0, 3)
            .mapToObj(i -> pod("p" + i).gpus(2).limit("cpu", "" + (i + 1)))
            .toList());
    pass(HOLD_AFTER);
    assertThat(Stream.of("p0", "p1", "p2").map(this::hold)).containsExactly("a1x", "b1x", null);
    given(pod("urgent").gpus(2).annotated(Names.CLASS, "b").spec("priority: 1"));
    pass(HOLD_AFTER);
    assertThat(Stream.of("p0", "p1", "urgent").map(this::hold)).containsExactly("a1x", null, "b1x");
  }

  @Test
  void nothingIsKeptForSharesThatTheLimitOnSharedGpusWouldRefuse() {
    given(
        host("a1x", 3),
        budget("team").limit(Limits.SHARED_GPUS, 2),
        pod("own").fraction("0.9"),
        pod("whole").gpus(1));
    given(pod("large").fraction("0.5").devices(2));
    pass(Duration.ofMinutes(5));
    given(pod("small").gpus(1));

    assertThat(fate("small")).isEqualTo("a1x");
  }
}
