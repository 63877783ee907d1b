package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.testing.TestPod;
import dev.berth.testing.TestWorkload;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A waiter is not tried while its obstacle stands. It must still start as soon as that is gone,
 * with no timer's help, however deep the queue is.
 */
class ObstaclesTest extends GangWorld {
  static final List<String> KINDS = List.of("pod", "gang", "claim", "workload");

  static Stream<Arguments> kindsAndDepths() {
    return KINDS.stream()
        .flatMap(kind -> Stream.of(Arguments.of(kind, 0), Arguments.of(kind, 300)));
  }

  @ParameterizedTest
  @MethodSource("kindsAndDepths")
  void itStartsWhenTheLastGpuThatItNeedsIsFreed(String kind, int others) {
    given(host("a1x", 4), host("b1x", 1), gpuClass("c"));
    given(pod("first").gpus(1).on("a1x"), pod("last").gpus(1).on("a1x"));
    BooleanSupplier started = waiter(kind, others);
    startsOnlyAfter(started, () -> delete("first"), () -> delete("last"));
  }

  @ParameterizedTest
  @MethodSource("kindsAndDepths")
  void itStartsWhenEnoughOfItsBudgetIsFreed(String kind, int others) {
    given(host("a1x", 8), gpuClass("c"), budget("team").limit("total", 4));
    given(pod("first").gpus(1), pod("last").gpus(1));
    BooleanSupplier started = waiter(kind, others);
    startsOnlyAfter(started, () -> delete("first"), () -> delete("last"));
  }

  @ParameterizedTest
  @FieldSource("KINDS")
  void itStartsWhenItsBudgetIsRaisedEnough(String kind) {
    given(host("a1x", 8), gpuClass("c"), budget("team").limit("total", 2));
    BooleanSupplier started = waiter(kind, 0);
    startsOnlyAfter(
        started,
        () -> given(budget("team").limit("total", 3)),
        () -> given(budget("team").limit("total", 4)));
  }

  @ParameterizedTest
  @FieldSource("KINDS")
  void itStartsWhenANodeIsUsableAgain(String kind) {
    given(host("a1x", 4).notReady().cordoned(), host("b1x", 1), gpuClass("c"));
    BooleanSupplier started = waiter(kind, 0);
    startsOnlyAfter(started, () -> given(host("a1x", 4).cordoned()), () -> given(host("a1x", 4)));
  }

  @ParameterizedTest
  @MethodSource("kindsAndDepths")
  void itStartsWhenTheHoldOnItsBudgetEnds(String kind, int others) {
    given(host("a1x", 16), gpuClass("c"), budget("team").limit("total", 8));
    given(pod("first").gpus(1), pod("last").gpus(1));
    given(pod("large").gpus(8));
    pass(Duration.ofMinutes(6));
    BooleanSupplier started = waiter(kind, others);
    startsOnlyAfter(started, () -> delete("first"), () -> delete("large"));
  }

  @ParameterizedTest
  @CsvSource({"0", "300"})
  void aPodThatNamesNoClassStartsWhenOneOfItsClassesHasBudget(int others) {
    given(host("a1x", 8), gpuClass("c"), budget("team").limit("class/c", 4));
    given(pod("first").gpus(1), pod("last").gpus(1));
    startsOnlyAfter(waiter("pod", others), () -> delete("first"), () -> delete("last"));
  }

  @ParameterizedTest
  @CsvSource({"0", "300"})
  void aClaimStartsWhenItFitsItsGuarantee(int others) {
    given(host("a1x", 16), gpuClass("c"), budget("team").guaranteed("class/c", 4));
    given(
        pod("first").gpus(1).annotated(Names.PREEMPTIBLE, "false"),
        pod("last").gpus(1).annotated(Names.PREEMPTIBLE, "false"));
    BooleanSupplier started = waiter("claim", others);
    assertThat(state("w")).endsWith("NoGuarantee");
    startsOnlyAfter(started, () -> delete("first"), () -> delete("last"));
  }

  @Test
  void theLastOfADeepQueueGetsNewNumbersWhileTheClusterKeepsChanging() {
    given(host("a1x", 1).has("pods", "1000"));
    given(IntStream.range(0, 300).mapToObj(i -> pod("w" + i).gpus(2 + i)).toList());
    given(host("b1x", 1));
    for (int second = 0; second < 20; second++) {
      given(pod("p" + second).on("a1x"));
      pass(Duration.ofSeconds(1));
    }
    assertThat(IntStream.range(0, 300))
        .allSatisfy(i -> assertThat(world.condition("w" + i).message()).contains("0 of 2 nodes"));
  }

  /** More changes than are remembered may come between two looks. */
  @ParameterizedTest
  @CsvSource({"0", "300"})
  void aPodStartsWhenThePodThatItWantsToBeNearComes(int changesAfter) {
    given(host("a1x", 4).has("pods", "1000"), host("b1x", 4).has("pods", "1000"));
    given(pod("w").gpus(1).spec(rule("podAffinity")));
    startsOnlyAfter(
        () -> world.pin("w") != null,
        () -> given(pod("stranger").labelled("app", "other").on("a1x")),
        () -> {
          world.add(peer("b1x"));
          given(IntStream.range(0, changesAfter).mapToObj(i -> pod("p" + i).on("a1x")).toList());
        });
    assertThat(fate("w")).isEqualTo("b1x");
  }

  @ParameterizedTest
  @CsvSource({"leaves", "is relabelled", "is in another rack"})
  void aPodStartsWhenThePodThatItAvoidsNoLongerCounts(String how) {
    given(host("a1x", 4), host("a1y", 0), peer("a1y"), pod("stranger").gpus(1).on("a1x"));
    given(pod("w").gpus(1).spec(rule("podAntiAffinity")));
    startsOnlyAfter(
        () -> world.pin("w") != null,
        () -> delete("stranger"),
        () -> {
          switch (how) {
            case "leaves" -> world.store.deletePod("peer");
            case "is relabelled" ->
                world.store.edit("peer", pod -> pod.getMetadata().getLabels().remove("app"));
            default -> world.add(host("a1y", 0).inRack("a2"));
          }
          settle();
        });
  }

  /** It asks for four GPUs in one rack. Each of the others waits for something of its own. */
  private BooleanSupplier waiter(String kind, int others) {
    given(
        IntStream.range(0, others)
            .mapToObj(i -> pod("other" + i).gpus(1).spec("nodeSelector: {pool: p" + i + "}"))
            .toList());
    if (kind.equals("workload")) {
      world.store.custom.put(TestWorkload.workload("w").set("main", "a1x:1").gpus(4).build());
    }
    given(
        switch (kind) {
          case "pod" -> pod("w0").gpus(4);
          case "workload" -> TestWorkload.member("w", "main", "w0").gpus(4);
          case "gang" -> gang("w", 2, pod -> pod.gpus(2).requiring("rack"));
          default -> claim("w", "c", 4);
        });
    return () -> kind.equals("claim") ? state("w").endsWith(" a1x") : world.pin("w0") != null;
  }

  private static void startsOnlyAfter(
      BooleanSupplier started, Runnable tooLittle, Runnable enough) {
    assertThat(started.getAsBoolean()).as("started at once").isFalse();
    tooLittle.run();
    assertThat(started.getAsBoolean()).as("started too early").isFalse();
    enough.run();
    assertThat(started.getAsBoolean()).as("started").isTrue();
  }

  private void delete(String pod) {
    world.store.deletePod(pod);
    settle();
  }

  private static TestPod peer(String node) {
    return pod("peer").labelled("app", "peer").on(node);
  }

  private static String rule(String kind) {
    return "affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, labelSelector: {matchLabels: {app: peer}}}]}}"
        .formatted(kind);
  }
}
