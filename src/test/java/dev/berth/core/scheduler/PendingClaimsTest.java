package dev.berth.core.scheduler;

import static dev.berth.core.scheduler.CustomStore.CLAIM;
import static dev.berth.core.scheduler.CustomStore.CLASS;
import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.commands.Command;
import dev.berth.core.model.Resources;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.Report;
import dev.berth.core.report.Summary;
import dev.berth.testing.Custom;
import dev.berth.testing.TestNode;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Classes, their capacity, and claims that are ordered and deleted. */
class PendingClaimsTest extends ClaimWorld {
  static Stream<Arguments> nodes() {
    Custom tolerant =
        gpuClass("x").spec("tolerations", List.of(Map.of("key", "gpu", "operator", "Exists")));
    return Stream.of(
        Arguments.of("an empty selector selects all", gpuClass("x"), node("a", 2), 2),
        Arguments.of(
            "an empty value must be there", gpuClass("x").selecting("gpu", ""), node("a", 2), 0),
        Arguments.of(
            "and matches when it is",
            gpuClass("x").selecting("gpu", ""),
            node("a", 2).labelled("gpu", ""),
            2),
        Arguments.of(
            "all labels must match",
            gpuClass("x").selecting("a", "1").selecting("b", "2"),
            node("a", 2).labelled("a", "1"),
            0),
        Arguments.of("not ready", gpuClass("x"), node("a", 2).notReady(), 0),
        Arguments.of("cordoned", gpuClass("x"), node("a", 2).cordoned(), 0),
        Arguments.of("tainted", gpuClass("x"), node("a", 2).tainted("gpu"), 0),
        Arguments.of("tolerated", tolerant, node("a", 2).tainted("gpu"), 2),
        Arguments.of(
            "a taint is never a cordon",
            gpuClass("x"),
            node("a", 2)
                .tainted("node.kubernetes.io/unschedulable")
                .tainted("node.kubernetes.io/not-ready"),
            2));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("nodes")
  void aNodeServesAClassThatSelectsItIfItIsEligible(
      String rule, Custom gpuClass, TestNode node, long free) {
    given(gpuClass, node);
    assertThat(classStatus("x").free()).as(rule).isEqualTo(free);
  }

  @Test
  void classesThatShareANodeAndAResourceNameBothLoseThatNode() {
    given(
        node("a", 2).labelled("m", "1"),
        node("b", 4).has("x.io/v", "3"),
        gpuClass("y"),
        gpuClass("x").selecting("m", "1"),
        gpuClass("z").resource("x.io/v"));
    assertThat(Stream.of("x", "y", "z").map(name -> classStatus(name).free()))
        .containsExactly(0L, 4L, 3L);
    assertThat(alarms("x")).containsExactly("SharedResourceName");
    assertThat(alarms("z")).isEmpty();
  }

  @Test
  void freeUnitsAreWhatClaimsPodsAndSharedGpusLeaveAndNeverNegative() {
    given(
        gpuClass("x"),
        node("a", 8),
        claim("c", "x", 2),
        pod("whole").gpus(1),
        pod("half").fraction("0.5"),
        pod("direct").gpus(1).on("a"),
        pod("gated").gpus(9));
    given(node("b", 1), pod("too-much").gpus(3).on("b"), node("c", 2));
    assertThat(List.of(classStatus("x").free(), classStatus("x").maxFreePerNode()))
        .containsExactly(5L, 3L);

    world.store.edit("direct", pod -> pod.getStatus().setPhase("Succeeded"));
    settle();
    assertThat(classStatus("x").free()).isEqualTo(6);
  }

  @Test
  void anOrderTakesTheFullestNodeThenTheLowestNameInOneCommand() {
    given(
        gpuClass("x"),
        node("big", 8),
        node("d", 2),
        node("c", 2),
        node("small", 1),
        claim("one", "x", 2));
    assertThat(state("one")).isEqualTo("Bound c");
    assertThat(stored("one").isProtected()).isTrue();
    assertThat(stored("one").status().boundAt()).isNotNull();
    assertThat(world.logged(Command.WriteClaims.class)).hasSize(1);
  }

  @Test
  void ordersAndPodsAreServedByAgeAndOneThatWaitsBlocksNone() {
    given(
        gpuClass("x"),
        claim("huge", "x", 9),
        claim("old", "x", 1),
        pod("p").gpus(1),
        claim("young", "x", 1));
    given(node("a", 2));
    assertThat(states("huge", "old", "young"))
        .containsExactly("Pending Capacity", "Bound a", "Pending Capacity");
    assertThat(fate("p")).isEqualTo("a");
    assertThat(message("huge")).contains("9 GPUs of class x");
  }

  @Test
  void anOrderWaitsWithTheFirstReasonThatApplies() {
    given(budget("team").spec("parent", "org").limit("total", 0), claim("c", "v", 1));
    assertThat(state("c")).isEqualTo("Pending ClassNotFound");
    given(gpuClass("v").vgpu());
    assertThat(state("c")).isEqualTo("Pending BudgetsUnavailable");
    given(budget("org").limit("nvidia.com/gpu", 9));
    assertThat(state("c")).isEqualTo("Pending NotEntitled");
    given(
        budget("org").limit("nvidia.com/gpu", 9).spec("vgpu", true),
        budget("team").spec("parent", "org").limit("total", 0).spec("vgpu", true));
    assertThat(state("c")).isEqualTo("Pending Budget");
    given(budget("team").spec("parent", "org").spec("vgpu", true));
    assertThat(state("c")).isEqualTo("Pending RawKey");
    given(budget("org").spec("vgpu", true));
    assertThat(state("c")).isEqualTo("Pending Capacity");
    given(node("a", 1));
    assertThat(state("c")).isEqualTo("Bound a");
  }

  @Test
  void aStatusIsWrittenOnlyWhenItChanges() {
    given(
        gpuClass("x"),
        budget("team").limit("total", 1),
        node("a", 1),
        claim("held", "x", 1),
        claim("waits", "x", 1));
    world.log.clear();
    // Only the GPU-hours change, and they are stored once a minute at the most.
    Predicate<Command> other =
        command ->
            !(command instanceof Command.Publish publish
                && publish.report() instanceof Report.OfBudget);
    pass(Duration.ofMinutes(1));
    world.restart();
    pass(Duration.ofMinutes(1));
    assertThat(world.log)
        .filteredOn(other)
        .singleElement()
        .isInstanceOf(Command.MatchResources.class);
    pass(Duration.ofMinutes(5));
    pass(Duration.ofMinutes(1));
    pass(Duration.ofMinutes(1));
    assertThat(world.logged(Command.Publish.class)).hasSize(5);
    assertThat(world.log).filteredOn(other).hasSize(1);
    // With no GPU held, nothing is due until the next period.
    Stream.of("held", "waits").forEach(name -> custom.delete(CLAIM, name));
    IntStream.range(0, 3).forEach(minute -> pass(Duration.ofMinutes(1)));
    assertThat(world.scheduler.nextDeadline()).contains(Instant.parse("2030-02-01T00:00:00Z"));
  }

  @Test
  void aGpuHeldByAnIdleClaimGoesToNoPodUntilTheClaimIsDeleted() {
    given(
        gpuClass("x"),
        node("a", 1),
        claim("c", "x", 1),
        pod("whole").gpus(1),
        pod("half").fraction("0.5"));
    assertThat(List.of(fate("whole"), fate("half"))).containsOnly("Capacity");
    custom.delete(CLAIM, "c");
    settle();
    assertThat(custom.names(CLAIM)).isEmpty();
    assertThat(fate("whole")).isEqualTo("a");
  }

  @Test
  void aDeletedClaimKeepsItsUnitsUntilItsUserEndsAndIsNeverAttachedAgain() {
    given(gpuClass("x"), node("a", 2), claim("c", "x", 2));
    start("vm", "c", 1);
    custom.edit(
        CLAIM,
        "c",
        claim ->
            claim.getMetadata().setFinalizers(List.of(ClaimFact.FINALIZER, "example.io/other")));
    custom.delete(CLAIM, "c");
    given(pod("p").gpus(1));
    assertThat(fate("p")).isEqualTo("Capacity");

    stop("vm");
    start("next", "c", 1);
    assertThat(stored("c").stored().finalizers()).containsExactly("example.io/other");
    assertThat(List.of(fate("p"), fate("next-pod"))).containsExactly("a", "ClaimMissing");
  }

  @Test
  void aDeletedClassTakesNoOrdersAndStaysWhileItsClaimsCanStillMove() {
    given(gpuClass("x"), node("a", 1), node("b", 2), claim("held", "x", 1));
    custom.delete(CLASS, "x");
    world.store.deleteNode("a");
    given(claim("new", "x", 1));
    assertThat(states("held", "new")).containsExactly("Bound b", "Pending ClassDeleted");

    custom.delete(CLAIM, "held");
    settle();
    settle();
    assertThat(custom.names(CLASS)).isEmpty();
  }

  @Test
  void aFailedWriteHoldsBackOnlyItsOwnClaim() {
    given(gpuClass("x"), node("a", 2));
    custom.put(claim("bad", "x", 1).build());
    Command.WriteClaims write = world.hear().next(Command.WriteClaims.class);
    world.answer(write, custom.write(write, 0, "denied"));
    custom.put(claim("good", "x", 1).build());
    world.settle();
    assertThat(state("good")).isEqualTo("Bound a");
    assertThat(message("bad")).startsWith("denied");

    pass(Duration.ofSeconds(1));
    assertThat(state("bad")).isEqualTo("Bound a");
  }

  @Test
  void aConditionThatLandsAfterItsWaitHasEndedIsRemoved() {
    given(gpuClass("x"), node("a", 1), claim("c", "x", 1));
    custom.carryOut(
        new Command.Explain(
            stored("c").ref(), new WaitingCondition("Cordoned", "late"), false, world.now(), 1));
    settle();
    assertThat(state("c")).isEqualTo("Bound a");
  }

  @Test
  void aWatchThatIsBehindAWriteDoesNotUndoIt() {
    given(gpuClass("x"), claim("c", "x", 1));
    custom.edit(CLAIM, "c", claim -> claim.getMetadata().getLabels().put("edited", "yes"));
    world.add(node("a", 1)).hear(world.store.unheard.get(NodeFact.class), 1);
    world.carryOut(world.decide().next(Command.WriteClaims.class));
    world.hear(world.store.unheard.get(ClaimFact.class), 1);
    assertThat(world.scheduler.ledger().node("a").free(Resources.GPU)).isZero();
  }

  @Test
  void theGaugesCountUnitsByPhaseAndKubeVirtsPermissionsAreChecked() {
    given(
        gpuClass("x"),
        node("a", 3),
        node("b", 4),
        claim("lost", "x", 4),
        claim("bound", "x", 2),
        claim("pending", "x", 5),
        Custom.kubeVirt("x.io/other"));
    world.store.deleteNode("b");
    settle();
    assertThat(world.scheduler.summary().classes())
        .isEqualTo(Map.of("x", new Summary.ClassUnits(3, 2, 4, 9)));
    assertThat(alarms("x")).containsExactly("NotInPermittedHostDevices");
  }
}
