package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.explain.DryRun;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.preemption.Cause;
import dev.berth.core.report.Forecast;
import dev.berth.core.report.ForecastRows;
import dev.berth.plan.Printing;
import dev.berth.testing.Custom;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Who is evicted for whom, and the life of the record. */
class PreemptionTest extends FairWorld {
  private void lendAll(int sureA, int sureB) {
    given(node("n", 4), budget("a").guaranteed(sureA), budget("b").guaranteed(sureB));
    come("a1", "a2", "a3", "a4");
  }

  @Test
  void aGuaranteeIsTakenBackFromTheLatestPodsAndNoMore() {
    lendAll(2, 2);
    come("b1", "b2", "b3");
    assertThat(world.condition("b1"))
        .isEqualTo(
            new WaitingCondition(
                "Preempting", "room on node n is kept for it; 1 pod is being evicted (Reclaim)"));
    assertThat(why("b", "b1").evictions())
        .extracting(each -> each.name() + " " + each.cause() + " " + each.phase())
        .containsExactly("a4 Reclaim Evicting");
    runOut();
    pass(Duration.ofHours(1));
    assertThat(world.victims)
        .containsExactly(Map.entry("a4", "Reclaim"), Map.entry("a3", "Reclaim"));
    assertThat(running()).containsExactly("a1", "a2", "b1", "b2");
    assertThat(records()).isEmpty();
  }

  @Test
  void noPodIsTouchedBeforeTheRecordIsStoredAsEvicting() {
    lendAll(2, 2);
    world.add(pod("b1").in("b").gpus(1)).hear();
    world.carryOut(world.next(Command.WritePreemption.class));
    Command.WritePreemption begin = world.next(Command.WritePreemption.class);
    assertThat(begin.grounds().budgets()).extracting(BudgetSpec::name).containsExactly("b", "a");
    world.answer(
        begin, new Outcome.PreemptionWritten(begin.name(), null, "no answer", false, Map.of()));
    assertThat(world.logged(Command.EndVictims.class)).isEmpty();
    pass(Duration.ofSeconds(2));
    assertThat(world.victims).containsOnlyKeys("a4");
  }

  @Test
  void aGuaranteeThatIsRaisedBeforeTheWatchShowsItSavesTheVictim() {
    lendAll(2, 2);
    world.add(pod("b1").in("b").gpus(1)).hear();
    world.carryOut(world.next(Command.WritePreemption.class));
    custom.put(budget("a").guaranteed(4).build());
    world.carryOut(world.next(Command.WritePreemption.class));
    pass(Duration.ofMinutes(1));
    assertThat(world.victims).isEmpty();
    assertThat(records()).isEmpty();
  }

  @Test
  void aNewLeaderEndsTheRestOfTheVictimsAndNoReplacementGetsTheirRoom() {
    lendAll(0, 4);
    world.add(pod("b1").in("b").gpus(4)).hear();
    IntStream.range(0, 2)
        .forEach(write -> world.carryOut(world.next(Command.WritePreemption.class)));
    Stream.of("a1", "a2").forEach(name -> world.evict(world.fact(name).ref(), Cause.RECLAIM));
    world.store.deletePod("a1");
    world.add(pod("a1").in("a").gpus(1).priority(1000)).restart();
    assertThat(world.next(Command.EndVictims.class).pods().keySet())
        .extracting(Ref::name)
        .containsExactlyInAnyOrder("a3", "a4");
    settle();
    assertThat(fate("a1")).isEqualTo("HeldForOther");
    Stream.of("a2", "a3", "a4").forEach(world.store::deletePod);
    settle();
    assertThat(running()).containsExactly("b1");
  }

  @Test
  void aPodThatIsEndingAnywayIsCountedOnFirst() {
    lendAll(0, 4);
    terminate("a1");
    come("b1", "b2");
    assertThat(world.victims).containsOnlyKeys("a4");
    assertThat(world.condition("b1").message()).endsWith("pods that are ending anyway have gone");
  }

  @Test
  void aVeryLongGraceProtectsNoLoan() {
    given(node("n", 1), budget("a").weight(1), budget("b").guaranteed(1));
    come("a1");
    world.store.edit(
        "a1",
        pod ->
            pod.getMetadata()
                .setDeletionTimestamp(world.now().plus(Duration.ofDays(300)).toString()));
    come("b1");
    assertThat(world.victims).containsOnlyKeys("a1");
  }

  @Test
  void aVictimThatIsStuckIsGivenUpForAnother() {
    lendAll(0, 4);
    come("b1");
    pass(Duration.ofSeconds(91));
    assertThat(announced()).containsOnlyOnce("PreemptionAbandoned");
    assertThat(world.victims.keySet()).containsExactly("a4", "a3");
  }

  @Test
  void aWaiterWhoseRoomIsLostEvictsNothingForAWhile() {
    given(node("m", 1), node("n", 1), budget("a").weight(1), budget("b").guaranteed(1));
    come("a1", "a2", "b1");
    given(node(fate("a2"), 1).cordoned());
    assertThat(world.logged(Command.Announce.class))
        .anyMatch(event -> event.message().contains("its room was lost"));
    pass(Duration.ofMinutes(9));
    assertThat(world.victims).containsOnlyKeys("a2");
    pass(Duration.ofMinutes(2));
    assertThat(world.victims).containsOnlyKeys("a1", "a2");
  }

  @Test
  void anOwnerWhosePodTheSchedulerRefusesEvictsNothingForAWhile() {
    given(node("m", 1), node("n", 1), budget("a").weight(1), budget("b").guaranteed(2));
    come("a1", "a2");
    come(pod -> ofReplicaSet(pod.gpus(1), "web"), "b1");
    runOut();
    refuse("b1");
    settle();
    come(pod -> ofReplicaSet(pod.gpus(1), "web"), "b2");
    assertThat(world.victims).containsOnlyKeys("a2");
    world.store.deletePod("b1");
    settle();
    come(pod -> ofReplicaSet(pod.gpus(1), "web"), "b3");
    assertThat(world.victims).containsOnlyKeys("a2");
    pass(Duration.ofMinutes(11));
    assertThat(world.victims).containsOnlyKeys("a1", "a2", "a2r");
  }

  @Test
  void smallWaitersShareTheRoomOfOneLargeVictim() {
    given(node("m", 1), node("n", 1), budget("a").weight(1), budget("b").guaranteed(1));
    come("a1", "a2");
    come(pod -> pod.fraction("0.25"), "b1", "b2", "b3", "b4");
    runOut();
    assertThat(world.victims).containsOnlyKeys("a2");
    assertThat(running()).containsExactly("a1", "b1", "b2", "b3", "b4");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "the fewest GPUs among those of one tier, 8, a2",
    "the lowest tier before the fewest GPUs, 1, a3"
  })
  void thePlaceIsChosenBy(String what, int waiters, String victim) {
    given(node("m", 4), budget("a").weight(1), budget("b").guaranteed(8));
    come(pod -> pod.gpus(2), "a1", "a2");
    given(node("n", 4));
    come(pod -> pod.gpus(4), "a3");
    IntStream.range(1, waiters)
        .forEach(i -> world.add(pod("polite" + i).in("b").gpus(1).spec("preemptionPolicy: Never")));
    come("b1");
    assertThat(world.victims).as(what).containsOnlyKeys(victim);
  }

  @Test
  void aSiblingIsEvictedElsewhereToFreeTheirParentsLimit() {
    given(
        node("m", 2),
        budget("p").limit("total", 2).weight(1),
        budget("a").spec("parent", "p"),
        budget("b").spec("parent", "p").guaranteed(1));
    come("a1", "a2");
    given(node("n", 4).labelled("zone", "b"));
    come(pod -> pod.gpus(1).spec("nodeSelector: {zone: b}"), "b1");
    replaceVictims();
    world.store.deletePod("a2");
    settle();
    assertThat(List.of(fate("b1"), fate("a2r"))).containsExactly("n", "Budget");
  }

  @Test
  void aBudgetWithinItsGuaranteeLosesNothingToAnotherBranch() {
    given(
        node("n", 2),
        budget("p").guaranteed(2),
        budget("a").spec("parent", "p"),
        budget("b").guaranteed(1));
    come("a1", "a2", "b1");
    assertThat(world.victims).isEmpty();
    given(budget("p").guaranteed(1));
    assertThat(world.victims).containsOnlyKeys("a2");
  }

  @Test
  void aClaimEvictsAsANewOrderAndIsNeverAVictim() {
    given(gpuClass("c"), node("n", 2), budget("a").weight(1), budget("b").guaranteed("class/c", 2));
    come("a1", "a2");
    given(claim("order", "c", 1).in("b"));
    assertThat(state("order")).isEqualTo("Pending Preempting");
    create(Custom.vmi("vm", Custom.template("c", 1)).in("b"), pod("vm-pod").gpus(1));
    runOut();
    assertThat(List.of(state("order"), fate("vm-pod"))).containsExactly("Bound n", "n");
    given(budget("a").guaranteed("class/c", 2), budget("b").weight(1));
    assertThat(world.victims).containsOnlyKeys("a1", "a2");
  }

  @Test
  void aGangEvictsInOneRackAndSparesWhatItDoesNotNeed() {
    given(budget("a").weight(1), budget("b").guaranteed(12));
    for (String host : List.of("a1x", "a2x", "a1y", "a2y")) {
      given(host(host, 2));
      come("a-" + host + "-1", "a-" + host + "-2");
    }
    given(gang("g", 3, pod -> pod.in("b").gpus(1).requiring("rack")));
    runOut();
    assertThat(world.victims)
        .hasSize(3)
        .allSatisfy((name, cause) -> assertThat(name).startsWith("a-a2"));
    assertThat(fates("g", 3)).matches("(a2. ?){3}");
  }

  @Test
  void anElasticGangGivesUpItsHighestRanksFirstAndThenGoesWhole() {
    given(node("n", 4), budget("team").weight(1), budget("b").guaranteed(4));
    runJob(4, "{berth.dev/min-members: '2'}");
    come("b1", "b2");
    assertThat(world.victims.keySet()).containsExactly("j3", "j2");
    runOut();
    given(ofJob("j2r", 2), ofJob("j3r", 3));
    assertThat(slots()).isEqualTo("n n - -");
    come("b3");
    assertThat(world.victims).containsOnlyKeys("j0", "j1", "j2", "j3");
    assertThat(record().sets()).isEmpty();
  }

  @Test
  void anElasticGangGrowsIntoItsGuarantee() {
    given(node("n", 4), budget("team").guaranteed(3), budget("a").guaranteed(1));
    come("a1", "a2", "a3");
    job(4, "{berth.dev/min-members: '1'}");
    given(IntStream.range(0, 4).mapToObj(index -> ofJob("j" + index, index)).toList());
    runOut();
    assertThat(running()).containsExactly("a1", "j0", "j1", "j2");
  }

  /** Or it would evict a pod of another team, and that team's next pod the whole gang, for ever. */
  @Test
  void aGangGrowsInNoBetterTierThanItsMinimumHas() {
    given(node("n", 3), budget("team").guaranteed(1).weight(1), budget("a").weight(1));
    come("a1");
    job(3, "{berth.dev/min-members: '2'}");
    given(IntStream.range(0, 3).mapToObj(index -> ofJob("j" + index, index)).toList());
    assertThat(world.victims).isEmpty();
    assertThat(running()).containsExactly("a1", "j0", "j1");
  }

  @Test
  void aGangThatHasBegunToGoIsFinishedThoughItsWaiterIsGone() {
    given(node("n", 3), budget("a").weight(1), budget("b").guaranteed(3));
    given(gang("g", 2, pod -> pod.in("a").gpus(1)));
    come("a1");
    world.add(pod("b1").in("b").gpus(3)).hear();
    IntStream.range(0, 2)
        .forEach(write -> world.carryOut(world.next(Command.WritePreemption.class)));
    world.evict(world.fact("g0").ref(), Cause.RECLAIM);
    world.store.deletePod("b1");
    world.restart();
    settle();
    assertThat(world.victims).containsOnlyKeys("g0", "g1");
    assertThat(records()).isEmpty();
  }

  @Test
  void aVictimIsNamedWhileItHasItsLeastRunTimeAndAHigherTierTakesThePlanOver() {
    FairWorld young = with("fairness.minRunTime=10m");
    young.given(
        node("n", 2), budget("a").weight(1), budget("b").weight(9), budget("c").guaranteed(1));
    young.come(pod -> pod.gpus(2), "a1");
    young.come("b1");
    assertThat(young.why("a", "a1").evictions())
        .extracting(each -> each.cause() + " " + each.waiter() + " " + each.phase())
        .containsExactly("FairShare pod b/b1 Planned");
    young.given(budget("c").guaranteed(2));
    young.come(pod -> pod.gpus(2), "c1");
    assertThat(young.records()).extracting(record -> record.waiter().name()).containsExactly("c1");
    young.pass(Duration.ofMinutes(9));
    assertThat(young.world.victims).isEmpty();
    young.pass(Duration.ofMinutes(1));
    young.runOut();
    assertThat(young.running()).containsExactly("c1");
    young.noPromiseIsBroken();
  }

  @Test
  void aReplicaCannotDodgeItsEvictionByRestartingAndAGuaranteedOneKeepsItsPlace() {
    FairWorld young = with("fairness.minRunTime=10m");
    young.given(node("n", 2), budget("team").guaranteed(1), budget("b").guaranteed(1));
    GenericKubernetesResource web =
        young.owner(
            "apps/v1",
            "Deployment",
            "web",
            "{replicas: 2, template: {metadata: {labels: {pod-template-hash: v1}}, spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}}}");
    young.given(AppControllers.ofDeployment(web, "w1"));
    young.given(AppControllers.ofDeployment(web, "w2"));
    young.come("b1");
    young.world.store.deletePod("w1");
    young.given(AppControllers.ofDeployment(web, "w3"));
    assertThat(young.running()).containsExactly("w2", "w3");
    young.world.store.deletePod("w2");
    young.given(AppControllers.ofDeployment(web, "w4"));
    assertThat(young.running()).containsExactly("b1", "w3");
    assertThat(young.world.victims).isEmpty();
  }

  @Test
  void aTeamThatHasUsedLessGetsItsTurnOnlyIfTurnsAreSet() {
    for (String turn : List.of("0s", "1h")) {
      FairWorld busy = with("fairness.turn=" + turn);
      busy.given(node("n", 4), budget("a").weight(1), budget("b").weight(1));
      busy.come(pod -> pod.gpus(4), "a1", "b1");
      busy.pass(Duration.ofMinutes(59));
      assertThat(busy.world.victims).isEmpty();
      busy.pass(Duration.ofMinutes(2));
      busy.runOut();
      assertThat(busy.world.victims).isEqualTo(turn.equals("0s") ? Map.of() : Map.of("a1", "Turn"));
    }
  }

  @Test
  void aPlanNamesTheVictimsAndEvictsNone() {
    lendAll(2, 2);
    world.add(pod("b1").in("b").gpus(2));
    Forecast forecast = new DryRun(world.snapshot(), Duration.ofMinutes(5)).forecast(Map.of());
    assertThat(Printing.of(ForecastRows.of(forecast)))
        .containsPattern("pod a/a4 +be evicted +n +Spare +Reclaim: for pod b/b1")
        .containsPattern("pod b/b1 +wait +Guaranteed +Preempting")
        .startsWith("1 would wait, 2 would be evicted.");
  }
}
