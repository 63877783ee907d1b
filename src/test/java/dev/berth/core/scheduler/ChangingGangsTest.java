package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GangNames;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;
import dev.berth.testing.Custom;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Gangs that grow, change their pods, and start over. */
class ChangingGangsTest extends GangWorld {
  private static final String ELASTIC = "{berth.dev/min-members: '2'}";

  private TestPod ordinal(int replicas, String memory, int gpus, int index) {
    GenericKubernetesResource set =
        owner(
            "apps/v1",
            "StatefulSet",
            "s",
            "{replicas: %d, template: %s}"
                .formatted(
                    replicas,
                    template(IN_RACK, gpus)
                        .replace("limits: {", "limits: {memory: " + memory + ", ")));
    return from(set, set.get("spec", "template"), "s" + index)
        .labelled(GangNames.STATEFUL_SET_INDEX, Integer.toString(index));
  }

  private void delete(String... pods) {
    Stream.of(pods).forEach(world.store::deletePod);
    settle();
  }

  @Test
  void aStatefulSetIsRaisedPodByPodOnItsHostAndThatOutlivesARestart() {
    hosts(2, "a1x", "a1y");
    given(ordinal(2, "8Gi", 1, 0), ordinal(2, "8Gi", 1, 1));
    for (int index : List.of(1, 0)) {
      delete("s" + index);
      given(ordinal(2, "9Gi", 1, index));
      world.restart();
      assertThat(fates("s", 2)).isEqualTo("a1x a1x");
    }
    assertThat(world.scheduler.ledger().node("a1x").used(Resources.MEMORY)).isEqualTo(18L << 30);
  }

  @Test
  void aLargerPodMovesWithinItsRackOrWaitsWithTheUsualReasonAndASmallerOneGivesGpusBack() {
    hosts(2, "a1x", "a1y");
    hosts(8, "b1x");
    given(budget("team").limit("total", 2), ordinal(2, "1Gi", 1, 0), ordinal(2, "1Gi", 1, 1));
    delete("s1");
    given(ordinal(2, "1Gi", 2, 1));
    assertThat(fate("s1") + " " + record().condition().reason()).isEqualTo("Budget Budget");
    given(pod("other").in("other").gpus(1).on("a1y"), budget("team").limit("total", 9));
    assertThat(fate("s1")).isEqualTo("Capacity");
    assertThat(world.condition("s1").message()).contains("needs a new slot", "rack a1");
    delete("other");
    assertThat(fates("s", 2) + " " + charged()).isEqualTo("a1x a1y 3000");
    delete("s1");
    given(ordinal(2, "1Gi", 1, 1));
    assertThat(fate("s1") + " " + charged()).isEqualTo("a1y 2000");
  }

  @Test
  void aJobGrowsInItsRackAsFarAsThereIsRoomAndBehindThoseThatAreAhead() {
    hosts(4, "a1x");
    hosts(9, "b1x");
    runJob(2, IN_RACK);
    job(5, IN_RACK);
    given(
        ofJob("j2", 2),
        ofJob("j3", 3),
        ofJob("j4", 4),
        pod("urgent").gpus(1).spec("{priority: 1, nodeSelector: {rack: a1}}"));
    assertThat(fates("j", 5) + " " + fate("urgent")).isEqualTo("a1x a1x a1x Capacity Capacity a1x");
    assertThat(
            world.snapshot().explain("pod", new Key("team", "j3"), true).orElseThrow().remedies())
        .singleElement()
        .asString()
        .contains("host a1x");
    delete("urgent");
    assertThat(fates("j", 5) + " " + record().size()).isEqualTo("a1x a1x a1x a1x Capacity 5");
    assertThat(announced()).doesNotContain("Unranked");
  }

  @Test
  void aGangThatWasScaledDownGrowsBackIntoItsRanks() {
    hosts(2, "a1x");
    given(ordinal(2, "1Gi", 1, 0), ordinal(2, "1Gi", 1, 1));
    ordinal(1, "1Gi", 1, 0);
    delete("s1");
    assertThat(slots()).isEqualTo("a1x -");
    given(ordinal(2, "1Gi", 1, 1));
    assertThat(fates("s", 2)).isEqualTo("a1x a1x");
  }

  @Test
  void aDeploymentsPlainGangSurgesAndGivesTheExtraSlotBackWhileBarePodsKeepToTheSize() {
    hosts(4, "a1x");
    GenericKubernetesResource set = owner("apps/v1", "Job", "rs", "{}");
    given(gang("g", 2, pod -> pod.gpus(1)));
    TestPod extra = pod("new").inGang("g", 2).gpus(1).limit("cpu", "1");
    extra.build().getMetadata().getOwnerReferences().add(Custom.controlledBy(set));
    given(pod("bare").inGang("g", 2).gpus(1), extra);
    assertThat(fate("bare") + " " + fate("new")).isEqualTo("GangChanged a1x");
    delete("bare", "g0");
    assertThat(charged()).isEqualTo(2000);
  }

  @ParameterizedTest
  @CsvSource({
    "1, Capacity Capacity Capacity Capacity",
    "2, a1x a1x Capacity Capacity",
    "3, a1x a1x a1x Capacity",
    "4, a1x a1x a1x a1x"
  })
  void anElasticJobStartsWholeAtItsMinimumWithItsLowestRanksAndGrows(int gpus, String fates) {
    hosts(gpus, "a1x");
    job(4, ELASTIC);
    given(Stream.of(3, 2, 1, 0).map(index -> ofJob("j" + index, index)).toList());
    assertThat(fates("j", 4)).isEqualTo(fates);
    hosts(4, "a1y");
    assertThat(fates("j", 4)).doesNotContain("Capacity");
  }

  @Test
  void anElasticJobsLaterRanksFollowThoseThatFinish() {
    hosts(2, "a1x");
    job(3, ELASTIC);
    given(IntStream.range(0, 3).mapToObj(index -> ofJob("j" + index, index)).toList());
    finish("j0", "Succeeded");
    editJob(Map.of("succeeded", 1, "completedIndexes", "0"), "status");
    settle();
    assertThat(fate("j2") + " " + charged()).isEqualTo("a1x 2000");
  }

  @Test
  void elasticPlainPodsStartAtTheirMinimumAndABadMinimumIsNamed() {
    hosts(8, "a1x");
    given(
        member("g", 3, 0).gpus(1).annotated(GangNames.MIN_MEMBERS, "2"),
        member("h", 1, 0).gpus(1).annotated(GangNames.MIN_MEMBERS, "two"));
    pass(Duration.ofSeconds(3));
    assertThat(fate("g0") + " " + fate("h0")).isEqualTo("GangIncomplete InvalidGang");
    for (int rank = 1; rank < 4; rank++) {
      given(member("g", 3, rank).gpus(1).annotated(GangNames.MIN_MEMBERS, "2"));
    }
    assertThat(fates("g", 4)).isEqualTo("a1x a1x a1x GangChanged");
  }

  @Test
  void aJobWithFinishedRanksStartsOverWithSlotsForTheOthers() {
    hosts(1, "a1x", "a1y", "a1z");
    hosts(2, "b1x");
    runJob(3, IN_RACK);
    finish("j0", "Succeeded");
    editJob(Map.of("succeeded", 1, "completedIndexes", "0"), "status");
    given(host("a1x", 1).cordoned(), host("a1y", 1).cordoned());
    delete("j1", "j2");
    given(ofJob("k1", 1), ofJob("k2", 2));
    assertThat(slots() + " " + fate("k2")).isEqualTo("- b1x b1x b1x");
    assertThat(announced()).doesNotContain("Unranked");
  }

  @Test
  void aGangThatRunsNothingStartsOverWhenItsHostsNoLongerSuitItsPods() {
    hosts(1, "a1x", "a1y");
    hosts(4, "b1x");
    runJob(2, IN_RACK);
    delete("j0", "j1");
    given(
        Stream.of(0, 1)
            .map(
                index ->
                    ofJob("k" + index, index)
                        .spec(
                            "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [a1y]}]}]}}}"))
            .toList());
    assertThat(fates("k", 2)).isEqualTo("b1x b1x");
  }
}
