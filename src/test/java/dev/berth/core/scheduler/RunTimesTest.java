package dev.berth.core.scheduler;

import static dev.berth.testing.TestNode.node;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.testing.TestPod;
import java.time.Duration;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Declared run times, backfill and moves, none of which needs a budget. */
class RunTimesTest extends FairWorld {
  private static UnaryOperator<TestPod> lasting(int gpus, String time) {
    return pod -> pod.gpus(gpus).annotated(Names.RUN_TIME, time);
  }

  private static UnaryOperator<TestPod> movable(UnaryOperator<TestPod> shape) {
    return pod -> ofReplicaSet(shape.apply(pod).annotated(Names.MOVABLE, "true"), "web");
  }

  private void holdBehind(UnaryOperator<TestPod> first) {
    given(node("n", 4));
    come(first, "a1");
    come(pod -> pod.gpus(4), "large");
    pass(Duration.ofMinutes(10));
  }

  @Test
  void onlyWhatEndsBeforeTheHoldsStartPassesItAndAnOverrunIsEvicted() {
    holdBehind(lasting(2, "60m"));
    assertThat(world.condition("large").message())
        .endsWith("it is expected to start by 2030-01-01T01:00:01Z");
    come(lasting(1, "55m"), "long");
    come(lasting(1, "30m"), "short");
    come("silent");
    assertThat(Stream.of("long", "short", "silent").map(this::fate))
        .containsExactly("HeldForOther", "n", "HeldForOther");
    assertThat(announced()).containsOnlyOnce("Backfilled");
    pass(Duration.ofMinutes(49));
    assertThat(world.victims).isEmpty();
    pass(Duration.ofMinutes(1));
    runOut();
    assertThat(world.victims)
        .containsOnly(Map.entry("a1", "Overrun"), Map.entry("short", "Overrun"));
    assertThat(running()).containsExactly("large");
  }

  @Test
  void withNoKnownStartNothingIsBackfilled() {
    holdBehind(pod -> pod.gpus(2));
    come(lasting(1, "1s"), "short");
    assertThat(fate("short")).isEqualTo("HeldForOther");
  }

  @Test
  void aPodPastItsRunTimeStaysUnlessItsNodeIsHeld() {
    given(node("n", 1));
    come(lasting(1, "1m"), "a1");
    come("b1");
    pass(Duration.ofHours(1));
    assertThat(world.victims).isEmpty();
  }

  @Test
  void aGangIsBackfilledByItsOldestPodsRunTime() {
    holdBehind(lasting(2, "60m"));
    given(gang("g", 2, lasting(1, "30m")));
    assertThat(fates("g", 2)).isEqualTo("n n");
    assertThat(record().start().runTime()).isEqualTo(Duration.ofMinutes(30));
    assertThat(announced()).containsOnlyOnce("Backfilled");
  }

  private void fragment(UnaryOperator<TestPod> onM) {
    given(node("n", 2));
    come("a2", "filler");
    given(node("m", 2));
    come(onM, "a1");
    world.store.deletePod("filler");
    come(pod -> pod.gpus(2), "b1");
  }

  @Test
  void aMovedPodsRoomIsKeptForItsSuccessor() {
    fragment(movable(pod -> pod.gpus(1)));
    pass(Duration.ofMinutes(4));
    assertThat(world.victims).isEmpty();
    pass(Duration.ofMinutes(1));
    assertThat(world.victims).containsOnly(Map.entry("a1", "Move"));
    come(pod -> pod.gpus(1).priority(1000), "other");
    world.restart();
    runOut();
    assertThat(Stream.of("b1", "a1r", "other").map(this::fate))
        .containsExactly("m", "n", "Capacity");
    assertThat(records()).isEmpty();
  }

  @Test
  void theRoomOfASuccessorThatNeverComesIsGivenUp() {
    fragment(movable(pod -> pod.gpus(1)));
    pass(Duration.ofMinutes(5));
    world.store.deletePod("a1");
    come("other");
    assertThat(fate("other")).isEqualTo("HeldForOther");
    pass(Duration.ofMinutes(5));
    assertThat(fate("other")).isEqualTo("n");
  }

  @Test
  void aPodThatCouldRunNowhereElseIsNotMoved() {
    fragment(movable(pod -> pod.gpus(1).spec("nodeSelector: {kubernetes.io/hostname: m}")));
    pass(Duration.ofHours(1));
    assertThat(world.victims).isEmpty();
  }

  @Test
  void aPodWhoseMoveIsRefusedIsLeftAlone() {
    fragment(movable(pod -> pod.gpus(1)));
    world.pass(Duration.ofMinutes(5)).decide();
    world.carryOut(world.next(Command.WritePreemption.class));
    Command.WritePreemption begin = world.next(Command.WritePreemption.class);
    world.answer(
        begin,
        new Outcome.PreemptionWritten(
            begin.name(),
            null,
            null,
            false,
            Map.of(world.fact("a1").uid(), "its PodDisruptionBudget allows no eviction")));
    pass(Duration.ofMinutes(9));
    assertThat(announced()).containsOnlyOnce("PreemptionAbandoned");
    assertThat(world.victims).isEmpty();
    pass(Duration.ofMinutes(2));
    assertThat(world.victims).containsOnlyKeys("a1");
  }

  @Test
  void aSharerIsMovedToFreeAWholeGpu() {
    given(node("n", 2));
    come(pod -> pod.fraction("0.5"), "a2", "filler");
    come(movable(pod -> pod.fraction("0.5")), "a1");
    world.store.deletePod("filler");
    come("b1");
    pass(Duration.ofMinutes(5));
    runOut();
    assertThat(running()).containsExactly("a1r", "a2", "b1");
  }
}
