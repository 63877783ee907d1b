package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KueueNames;
import dev.berth.api.Names;
import dev.berth.core.model.Resources;
import dev.berth.testing.Custom;
import dev.berth.testing.TestPod;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Shares, tiers, the order of service, and what may not borrow. */
class SharesTest extends FairWorld {
  private static final String GPUS = Resources.GPU;

  private static TestPod polite(TestPod pod) {
    return pod.gpus(1).spec("preemptionPolicy: Never");
  }

  private void many(String namespace, int count) {
    IntStream.range(0, count).forEach(i -> world.add(polite(pod(namespace + i).in(namespace))));
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      the documented example          | 16 | 4 | 2 | 20 | 3 | 1 | 20 | 10    | 6
      alone, up to the limit          | 16 | 4 | 2 | 20 | 3 | 1 | 0  | 12    | 0
      none gets more than it asks for | 16 | 4 | 2 | 5  | 3 | 1 | 20 | 5     | 11
      an unused guarantee is lent     | 8  | 6 | 1 | 1  | 0 | 1 | 20 | 1     | 7
      thousandths are rounded down    | 1  | 0 | 2 | 2  | 0 | 1 | 2  | 0.666 | 0.333
      guarantees may exceed the pool  | 4  | 3 | 1 | 4  | 3 | 1 | 4  | 3     | 3
      """)
  void aPoolIsSplitByGuaranteeAndThenByWeight(
      String what,
      int gpus,
      int sureA,
      int weightA,
      int podsA,
      int sureB,
      int weightB,
      int podsB,
      String shareA,
      String shareB) {
    given(
        node("n", gpus),
        budget("a").guaranteed(sureA).weight(weightA).limit("total", 12),
        budget("b").guaranteed(sureB).weight(weightB));
    many("a", podsA);
    many("b", podsB);
    assertThat(List.of(tiers("a", GPUS).split(" ", -1)[0], tiers("b", GPUS).split(" ", -1)[0]))
        .as(what)
        .containsExactly(shareA, shareB);
  }

  @Test
  void aParentSharesWithItsSiblingsAndThenAmongItsChildrenAndItsOwnNamespace() {
    given(
        node("n", 14),
        pod("outsider").in("z").gpus(2),
        budget("p").guaranteed(3),
        budget("a").spec("parent", "p").guaranteed(2),
        budget("b").spec("parent", "p"),
        budget("c").weight(2));
    Stream.of("p", "a", "b", "c").forEach(namespace -> many(namespace, 12));
    assertThat(Stream.of("p", "a", "b", "c").map(name -> tiers(name, GPUS)))
        .containsExactly("6 3 3 0", "3 2 1 0", "1 0 1 0", "6 0 6 0");
  }

  @Test
  void whatAnOutsiderHoldsOnACordonedNodeIsNotTakenOffThePoolTwice() {
    given(node("x", 2), pod("outsider").in("z").gpus(2), budget("a").weight(1));
    given(node("x", 2).cordoned(), node("n", 4));
    many("a", 8);
    assertThat(tiers("a", GPUS)).isEqualTo("4 0 4 0");
  }

  @Test
  void aGuaranteedWaiterGoesBeforeAnOutsiderAndThatBeforeOneThatBorrows() {
    given(
        node("n", 1),
        budget("a").guaranteed(1),
        budget("b").weight(1),
        pod("first").in("z").gpus(1));
    come(pod -> polite(pod).priority(1000), "b1");
    come(pod -> pod.gpus(1).priority(10), "z1");
    come(SharesTest::polite, "a1");
    assertThat(world.snapshot().overview().waiting())
        .extracting(wait -> wait.name() + " " + wait.tier())
        .containsExactly("a1 Guaranteed", "z1 ", "b1 Spare");
    for (List<String> step :
        List.of(List.of("first", "a1"), List.of("a1", "z1"), List.of("z1", "b1"))) {
      world.store.deletePod(step.get(0));
      settle();
      assertThat(running()).containsExactly(step.get(1));
    }
  }

  @Test
  void aWaiterTakesAPoolInWhichItOnlyBorrowsAfterThoseWhoAreGuaranteedThere() {
    given(
        gpuClass("x").selecting("kind", "x"),
        gpuClass("y").selecting("kind", "y"),
        node("x", 1).labelled("kind", "x"),
        budget("a").guaranteed("class/x", 1),
        budget("b").guaranteed("class/y", 1),
        pod("z").in("z").gpus(1));
    come(SharesTest::polite, "a1", "b1");
    given(node("y", 1).labelled("kind", "y"));
    assertThat(running()).containsExactly("b1", "z");
    given(node("y2", 1).labelled("kind", "y"));
    assertThat(fate("a1")).isEqualTo("y2");
  }

  @Test
  void whatCannotBePreemptedMustFitTheGuaranteeAndPushesTheRestOutOfIt() {
    given(node("n", 8), budget("a").guaranteed(2));
    come("a1", "a2");
    come(pod -> pod.gpus(1).annotated(Names.PREEMPTIBLE, "false"), "a3", "a4", "a5");
    come(pod -> pod.gpus(1).spec("schedulerName: other"), "a6");
    given(gang("g", 2, pod -> pod.in("a").gpus(1).annotated(Names.PREEMPTIBLE, "false")));
    assertThat(Stream.of("a4", "a5", "a6", "g0").map(this::fate))
        .containsExactly("n", "NoGuarantee", "NoGuarantee", "NoGuarantee");
    assertThat(world.condition("a5").message())
        .endsWith(
            "guarantee of 2 in nvidia.com/gpu; it needs 1, and others that cannot be preempted have 2");
    assertThat(Stream.of("a1", "a4").map(name -> why("a", name).tier()))
        .containsExactly("Fair", "Guaranteed");
    world.store.deletePod("a3");
    settle();
    assertThat(fate("a5")).isEqualTo("n");
  }

  @Test
  void anEditCannotMakeARunningPodFixed() {
    given(node("n", 1), budget("a").weight(1), budget("b").guaranteed(1));
    come("a1");
    world.store.edit(
        "a1",
        pod -> {
          pod.getMetadata().getAnnotations().put(KueueNames.WORKLOAD, "w");
          pod.getMetadata().getLabels().put(KueueNames.POD_SET, "main");
        });
    world.restart();
    come("b1");
    assertThat(world.victims).containsOnlyKeys("a1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      {fairShare: {guarantee: {total: 1}}}         | a guarantee of total
      {fairShare: {guarantee: {class/x: -1}}}      | the guarantee class/x: "-1"
      {fairShare: {weight: 0}}                     | a weight that is not
      {allowance: {gpuHours: lots}}                | the allowance: "lots"
      {allowance: {gpuHours: 1, period: Year}}     | period is not Day, Week or Month
      """)
  void aBudgetThatCannotBeReadGrantsNothingAndSaysWhy(String spec, String cause) {
    given(
        node("n", 1),
        Custom.of(
            "{apiVersion: berth.dev/v1alpha1, kind: GPUBudget, metadata: {name: a}, spec: "
                + spec
                + "}"));
    come("a1");
    assertThat(fate("a1")).isEqualTo("BudgetsUnavailable");
    assertThat(world.condition("a1").message()).contains(cause);
  }

  @Test
  void guaranteesBeyondThePoolOrALimitAreOvercommitted() {
    given(
        node("n", 8),
        budget("p").limit("total", 3),
        budget("a").spec("parent", "p").guaranteed(2),
        budget("b").spec("parent", "p").guaranteed(2));
    pass(Duration.ofSeconds(1));
    assertThat(conditionsOf("p")).contains("LimitTooLow");
    assertThat(conditionsOf("a")).doesNotContain("LimitTooLow", "PoolTooSmall");
    given(node("n", 8).cordoned());
    assertThat(conditionsOf("a")).contains("PoolTooSmall");
  }

  @Test
  void aHoldIsPassedByAHigherTierOnlyWhereNothingElseFitsAndNeverByAnotherTeamsPriority() {
    given(
        node("n", 4),
        budget("a").guaranteed(2),
        budget("b").weight(1),
        budget("c").weight(1),
        pod("z1").in("z").gpus(1));
    come(pod -> pod.gpus(4), "b1");
    pass(Duration.ofMinutes(5));
    come(pod -> pod.gpus(3).priority(1000), "c1");
    assertThat(fate("c1")).isEqualTo("HeldForOther");
    given(node("other", 1));
    come("a1", "a2");
    assertThat(List.of(fate("a1"), fate("a2"))).containsExactly("other", "n");
  }
}
