package dev.berth.core.scheduler;

import static dev.berth.core.scheduler.CustomStore.CLAIM;
import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.Custom.vm;
import static dev.berth.testing.Custom.vmi;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.core.commands.Command;
import dev.berth.core.model.Resources;
import dev.berth.core.model.claim.ClaimPhase;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Cordons, lost nodes and lost GPUs. */
class RelocationTest extends ClaimWorld {
  @BeforeEach
  void oneClass() {
    given(gpuClass("x"));
  }

  @Test
  void anIdleSetLeavesACordonedNodeTogetherOrWaitsThere() {
    given(node("a", 2), vm("vm", "c,d", "Halted"), claim("c", "x", 1), claim("d", "x", 1));
    given(node("a", 2).cordoned(), node("b", 1));
    assertThat(states("c", "d")).containsOnly("Bound a Cordoned");
    assertThat(message("d")).startsWith("node a is cordoned");
    given(node("a", 2));
    assertThat(states("c", "d")).containsOnly("Bound a");
    given(node("a", 2).cordoned());
    given(node("b", 2));
    assertThat(states("c", "d")).containsOnly("Bound b");
  }

  @Test
  void vmsThatShareAClaimMakeOneSet() {
    given(
        node("a", 3),
        vm("one", "c,d", "Halted"),
        vm("two", "d,e", "Halted"),
        claim("c", "x", 1),
        claim("d", "x", 1),
        claim("e", "x", 1));
    given(node("a", 3).cordoned(), node("b", 2), node("c", 3));
    assertThat(states("c", "d", "e")).containsOnly("Bound c");
  }

  @Test
  void aTaintOrAShortOutageMovesNothing() {
    given(node("a", 1), node("b", 1), claim("c", "x", 1), claim("d", "x", 1));
    given(node("a", 1).tainted("drain").cordoned(), down("b", 1), node("spare", 8));
    pass(GRACE.minusSeconds(5));
    assertThat(states("c", "d")).containsExactly("Bound a", "Bound b");
    assertThat(alarms("x")).isEmpty();
  }

  @Test
  void aStayClaimPinsItsWholeSetThroughTaintsAndShortOutagesButNotThroughALoss() {
    given(
        gpuClass("s").resource("x.io/s").spec("onCordon", "Stay"),
        node("a", 1).has("x.io/s", "1"),
        vm("vm", "moves,stays", "Halted"),
        claim("moves", "x", 1),
        claim("stays", "s", 1));
    given(node("a", 1).has("x.io/s", "1").cordoned(), node("b", 1).has("x.io/s", "1"));
    given(down("a", 1).has("x.io/s", "1").cordoned().tainted("drain"));
    assertThat(states("moves", "stays")).containsOnly("Bound a");
    pass(GRACE);
    assertThat(states("moves", "stays")).containsOnly("Bound b");
  }

  @Test
  void stayClaimsOnTwoCordonedNodesStayApartAndTheirPodWaits() {
    given(
        gpuClass("x").spec("onCordon", "Stay"),
        node("a", 1),
        node("b", 1),
        claim("c", "x", 1),
        claim("d", "x", 1));
    given(node("a", 1).cordoned(), node("b", 1).cordoned(), node("spare", 8));
    start("vm", "c,d", 2);
    assertThat(message("c")).contains("cordoned node a and b");
    world.store.deleteNode("a");
    world.store.deleteNode("b");
    settle();
    assertThat(fate("vm-pod")).isEqualTo("spare");
  }

  @Test
  void aClaimLeavesANodeThatItsClassNoLongerHasToItself() {
    given(gpuClass("x").selecting("m", "x"), node("a", 1).labelled("m", "x"), claim("c", "x", 1));
    given(node("a", 1), node("b", 1).labelled("m", "x"));
    assertThat(state("c")).isEqualTo("Bound b");
    given(gpuClass("rival"));
    assertThat(state("c")).isEqualTo("Lost b Capacity");
    assertThat(message("c")).contains("the classes rival, x");
  }

  @Test
  void withNoNodeAWholeSetIsLostAndEachMessageGivesTheCause() {
    given(
        node("a", 1),
        node("b", 1),
        claim("c", "x", 1),
        claim("d", "x", 1),
        vm("vm", "c,d", "Halted"),
        budget("team").limit("total", 2));
    given(down("a", 1));
    pass(GRACE);
    assertThat(states("c", "d")).containsExactly("Lost a Capacity", "Lost b Capacity");
    assertThat(message("c")).startsWith("node a is down");
    assertThat(message("d")).startsWith("claim c of the same VM lost node a");
    assertThat(budgetStatus("team").used()).containsEntry("total", "2");
    assertThat(alarms("x")).containsExactly("NodeLostCapacity");
  }

  @Test
  void aLostClaimIsReboundBeforeNewOrdersWithNoBudgetCheckAndOneThatDoesNotFitIsSkipped() {
    given(
        node("a", 3),
        claim("order", "x", 1).in("broke"),
        budget("broke").limit("total", 0),
        claim("huge", "x", 2),
        claim("lost", "x", 1));
    world.store.deleteNode("a");
    given(
        budget("team").limit("total", 0),
        budget("broke"),
        pod("urgent").gpus(1).in("other").spec("priority: 99"));
    given(node("b", 1));
    assertThat(states("huge", "lost", "order"))
        .containsExactly("Lost a Capacity", "Bound b", "Pending Capacity");
    assertThat(fate("urgent")).isEqualTo("Capacity");
  }

  @Test
  void aShortNodeGivesUpIdleClaimsOldestFirstAfterAGraceThatSurvivesARestart() {
    given(
        node("a", 4),
        claim("running", "x", 1),
        claim("starting", "x", 1),
        claim("old", "x", 1),
        claim("young", "x", 1));
    start("r", "running", 1);
    run("r");
    start("s", "starting", 1);
    given(node("a", 3));
    assertThat(stored("young").status().shortSince()).isNotNull();
    pass(GRACE.minusSeconds(60));
    world.restart();
    pass(Duration.ofSeconds(60));
    assertThat(states("running", "starting", "old", "young"))
        .containsExactly("Attached a", "Attached a", "Lost a Capacity", "Bound a");
    assertThat(stored("young").status().shortSince()).isNull();
    assertThat(evicted()).isEmpty();

    given(node("a", 0));
    pass(GRACE);
    assertThat(states("running", "young")).containsExactly("Attached a", "Lost a Capacity");
    assertThat(evicted()).containsExactly("VMI s");
  }

  @Test
  void aBreakInAShortageStartsTheGraceAgain() {
    given(node("a", 1), claim("c", "x", 1));
    given(node("a", 0));
    pass(GRACE.minusSeconds(10));
    given(node("a", 1));
    given(node("a", 0));
    pass(GRACE.minusSeconds(10));
    assertThat(state("c")).isEqualTo("Bound a");
  }

  @Test
  void nothingIsPlacedOnUnitsThatAnUnwrittenMoveWouldFree() {
    given(node("a", 1), node("b", 1).labelled("zone", "z"), claim("c", "x", 1));
    create(vmi("vm", "c"), pod("vm-pod").gpus(1).spec("nodeSelector: {zone: z}"));
    world.add(pod("p").gpus(1)).hear();
    assertThat(world.logged(Command.Release.class)).isEmpty();
    settle();
    assertThat(List.of(fate("vm-pod"), fate("p"))).containsExactly("b", "a");
  }

  @ParameterizedTest
  @CsvSource({"0, Lost a Capacity", "2, Bound b"})
  void aSetWhoseWritesFailedHalfwayIsRepairedWhole(int spare, String end) {
    given(node("a", 2), vm("vm", "c,d", "Halted"), claim("c", "x", 1), claim("d", "x", 1));
    world.store.deleteNode("a");
    Command.WriteClaims write = world.hear().next(Command.WriteClaims.class);
    world.answer(write, custom.write(write, 1, "denied"));
    assertThat(List.of(stored("c").status().phase(), stored("d").status().phase()))
        .containsExactly(ClaimPhase.LOST, ClaimPhase.BOUND);

    world.add(node("b", spare)).restart();
    assertThat(world.next(Command.WriteClaims.class).writes().get(0).base().ref().name())
        .as("the held one is written first")
        .isEqualTo("d");
    settle();
    assertThat(states("c", "d")).containsOnly(end);
  }

  @Test
  void aClaimThatIsBeingDeletedDoesNotMove() {
    given(node("a", 1), node("b", 2), claim("c", "x", 1));
    start("vm", "c", 1);
    custom.delete(CLAIM, "c");
    world.store.deleteNode("a");
    settle();
    assertThat(state("c")).isEqualTo("Attached a");
    assertThat(evicted()).isEmpty();
  }

  @Test
  void aRunningUsersClaimIsLostWithItsNodeCoversItsChargeAndComesBackWithIt() {
    given(node("a", 1), budget("team").limit("total", 9), claim("c", "x", 1), node("b", 2));
    start("vm", "c", 1);
    run("vm");
    given(node("a", 1).cordoned());
    assertThat(state("c")).isEqualTo("Attached a");
    given(down("a", 1));
    pass(GRACE);
    assertThat(state("c")).isEqualTo("Lost a Capacity");
    assertThat(stored("c").status().user()).isNotNull();
    assertThat(budgetStatus("team").used()).containsEntry("total", "1");
    assertThat(world.scheduler.ledger().node("a").used(Resources.GPU))
        .as("the pod is loose there")
        .isEqualTo(1);

    given(node("a", 0));
    assertThat(state("c")).as("ready, with its GPU still missing").isEqualTo("Lost a Capacity");
    given(node("a", 1));
    assertThat(state("c")).isEqualTo("Attached a");
    assertThat(evicted()).isEmpty();
  }

  @Test
  void aLostClaimIsReboundOnceItsUserIsGone() {
    given(node("a", 1), claim("c", "x", 1), node("b", 2));
    start("vm", "c", 1);
    run("vm");
    world.store.deleteNode("a");
    settle();
    stop("vm");
    assertThat(state("c")).isEqualTo("Bound b");
  }

  @Test
  void aPinnedVmiThatHasNotStartedIsDeletedWhateverItsStrategyIfItsClaimMustLeave() {
    given(node("a", 1), vm("vm", "c", "Manual"), claim("c", "x", 1));
    start("vm", "c", 1);
    world.store.deleteNode("a");
    settle();
    assertThat(evicted()).containsExactly("VMI vm");
    assertThat(state("c")).isEqualTo("Attached a");
  }

  @Test
  void aBarePodOnALostNodeLosesItsClaim() {
    given(node("a", 1), claim("c", "x", 1), pod("p").gpus(1).annotated(Names.CLAIMS, "c"));
    world.store.deleteNode("a");
    settle();
    assertThat(state("c")).isEqualTo("Lost a Capacity");
  }

  @ParameterizedTest
  @CsvSource({
    "Always, Move, z, true",
    "Once, Move, z, true",
    "Manual, Move, z, false",
    "RerunOnFailure, Move, z, false",
    ", Move, z, false",
    "Always, Stay, z, false",
    "Always, Move, unreachable, false"
  })
  void onACordonItIsDeletedOnlyIfItWillStartAgainSomewhereElse(
      String strategy, String onCordon, String otherZone, boolean deleted) {
    given(
        gpuClass("x").spec("onCordon", onCordon),
        node("a", 1).labelled("zone", "z"),
        claim("c", "x", 1),
        vm(strategy == null ? "unrelated" : "vm", "c", String.valueOf(strategy)));
    start("vm", "c", pod("vm-pod").gpus(1).spec("nodeSelector: {zone: z}"));
    given(node("a", 1).labelled("zone", "z").cordoned());
    assertThat(evicted()).isEmpty();
    given(node("b", 1).labelled("zone", otherZone));
    assertThat(evicted()).hasSize(deleted ? 1 : 0);
  }

  @Test
  void aVmiWithNoPodYetIsLeftToTheGate() {
    given(node("a", 1), vm("vm", "c", "Always"), claim("c", "x", 1));
    given(vmi("vm", "c"));
    given(node("a", 1).cordoned(), node("b", 1));
    assertThat(state("c")).isEqualTo("Attached a");
    launch("vm", pod("vm-pod").gpus(1));
    settle();
    assertThat(fate("vm-pod")).isEqualTo("b");
    assertThat(evicted()).isEmpty();
  }
}
