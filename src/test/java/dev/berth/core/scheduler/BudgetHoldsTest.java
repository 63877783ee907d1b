package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.Key;
import dev.berth.testing.Custom;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A large waiter is not starved inside its own budget. */
class BudgetHoldsTest extends GangWorld {
  private static final Duration OVERDUE = Duration.ofMinutes(6);

  /** A limit of 16, held by four pods of 4. */
  private void fill() {
    hosts(16, "a1x", "a1y");
    given(
        gpuClass("x"),
        budget("team").limit("total", 16),
        IntStream.range(0, 4).mapToObj(i -> pod("p" + i).gpus(4)).toList());
  }

  private void delete(String... pods) {
    Stream.of(pods).forEach(world.store::deletePod);
    settle();
  }

  @ParameterizedTest
  @ValueSource(strings = {"gang", "pod", "claim", "vm"})
  void whatIsFreedIsKeptForAWaiterOfAnyKindAlsoAfterARestart(String kind) {
    fill();
    switch (kind) {
      case "gang" -> given(gang("big", 4, pod -> pod.gpus(4).spec("priority: 1000")));
      case "pod" -> given(pod("big0").gpus(16));
      case "claim" -> given(claim("big", "x", 16));
      default -> start("big", Custom.template("x", 16), pod("big0").gpus(16));
    }
    delete("p0");
    given(pod("early").gpus(4));
    assertThat(fate("early")).isEqualTo("a1x");
    pass(OVERDUE);
    delete("early");
    given(pod("late").gpus(4), claim("late", "x", 1), gang("g", 2, pod -> pod.gpus(1)));
    world.restart();
    pass(Duration.ofSeconds(3));
    assertThat(List.of(fate("late"), fate("g0"), state("late")))
        .allMatch(fate -> fate.endsWith("HeldForOther"));
    assertThat(
            world.snapshot().explain("pod", new Key("team", "late"), true).orElseThrow().remedies())
        .singleElement()
        .asString()
        .contains("team/big");
    delete("p1", "p2", "p3");
    assertThat(kind.equals("claim") ? state("big") : fate("big0")).matches("(Bound )?a1[xy]");
  }

  @Test
  void oneThatIsAheadInTheQueuePasses() {
    fill();
    given(pod("big").gpus(16));
    pass(OVERDUE);
    delete("p0");
    given(pod("urgent").gpus(4).spec("priority: 1"));
    assertThat(fate("urgent")).isEqualTo("a1x");
    assertThat(world.condition("big").message())
        .endsWith("what is freed in its budget is kept for it");
  }

  @ParameterizedTest
  @ValueSource(strings = {"over the limit", "no such node", "beside a claim"})
  void oneThatCouldNeverStartKeepsNothing(String cause) {
    fill();
    if (cause.equals("beside a claim")) {
      delete("p3");
      given(claim("idle", "x", 4));
    }
    given(
        gang(
            "big",
            cause.equals("over the limit") ? 5 : 4,
            pod ->
                cause.equals("no such node")
                    ? pod.gpus(4).spec("nodeSelector: {a: b}")
                    : pod.gpus(4)));
    pass(OVERDUE);
    delete("p0");
    given(pod("late").gpus(4));
    assertThat(fate("late")).isEqualTo("a1x");
    assertThat(world.condition("big0").message().contains("it can never start"))
        .isEqualTo(cause.equals("over the limit"));
  }

  @Test
  void aTeamKeepsOfItsParentOnlyWhatItHasFreed() {
    fill();
    given(
        budget("org").limit("total", 20),
        budget("team").limit("total", 16).spec("parent", "org"),
        budget("other").spec("parent", "org"),
        pod("big").gpus(16));
    pass(OVERDUE);
    delete("p0");
    given(pod("first").in("other").gpus(4), pod("second").in("other").gpus(4));
    assertThat(fate("first") + " " + fate("second")).isEqualTo("a1x HeldForOther");
  }

  @Test
  void onceItHasItsBudgetItKeepsThatWhileItWaitsForRoom() {
    given(
        node("a", 4),
        node("small", 1),
        budget("team").limit("total", 4),
        pod("theirs").in("other").gpus(3),
        pod("own").gpus(1));
    given(pod("big").gpus(4));
    pass(OVERDUE);
    delete("own");
    given(
        pod("late").gpus(1),
        pod("filler").in("other").gpus(1).spec("nodeSelector: {kubernetes.io/hostname: a}"));
    assertThat(List.of(fate("big"), fate("late"), fate("filler")))
        .containsExactly("Capacity", "HeldForOther", "HeldForOther");
    delete("theirs");
    assertThat(fate("big")).isEqualTo("a");
  }

  @Test
  void theHoldEndsWithItsWaiter() {
    fill();
    given(pod("big").gpus(16));
    pass(OVERDUE);
    delete("p0");
    given(pod("late").gpus(4));
    delete("big");
    assertThat(fate("late")).isEqualTo("a1x");
  }
}
