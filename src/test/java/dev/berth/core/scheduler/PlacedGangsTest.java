package dev.berth.core.scheduler;

import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GangNames;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of a placed gang's slots. */
class PlacedGangsTest extends GangWorld {
  @Test
  void aSuccessorTakesItsRanksSlotOnceThePodBeforeItIsGone() {
    hosts(1, "a1x", "a1y", "a1z");
    runJob(3, IN_RACK);
    finish("j0", "Failed");
    terminate("j2");
    given(pod("other").gpus(1), ofJob("k2", 2), ofJob("k0", 0));
    assertThat(List.of(fate("k0"), fate("k2"), fate("other")))
        .containsExactly("a1x", "SlotInUse", "Capacity");
    world.store.deletePod("j2");
    settle();
    assertThat(fate("k2")).isEqualTo("a1z");
    assertThat(announced()).doesNotContain("Unranked");
    assertThat(charged()).isEqualTo(3000);
  }

  @Test
  void aJobsSlotIsGivenBackOnceNoCompletionNeedsIt() {
    hosts(1, "a1x", "a1y", "a1z");
    runJob(3, IN_RACK);
    finish("j2", "Failed");
    editJob(Map.of("succeeded", 1, "completedIndexes", "0"), "status");
    given(pod("other").gpus(1));
    assertThat(fate("other"))
        .as("while the watch shows the finished pod running")
        .isEqualTo("Capacity");
    finish("j0", "Succeeded");
    given(ofJob("k2", 2));
    assertThat(fate("other") + " " + fate("k2") + " " + slots()).isEqualTo("a1x a1z - a1y a1z");
  }

  @ParameterizedTest
  @ValueSource(strings = {"suspended", "finished", "deleted"})
  void slotsAreKeptWithNoPodsUntilTheOwnerEnds(String how) {
    hosts(2, "a1x");
    runJob(2, IN_RACK);
    Stream.of("j0", "j1").forEach(world.store::deletePod);
    given(pod("other").gpus(2));
    world.restart().settle();
    assertThat(fate("other")).isEqualTo("Capacity");
    switch (how) {
      case "suspended" -> editJob(true, "spec", "suspend");
      case "finished" ->
          editJob(List.of(Map.of("type", "Failed", "status", "True")), "status", "conditions");
      default -> custom.delete("Job", "j");
    }
    settle();
    assertThat(fate("other")).isEqualTo("a1x");
    assertThat(custom.names(CustomStore.GANG)).isEmpty();
  }

  @Test
  void anOwnerThatHasOutgrownItsRackIsPlacedAfreshOnceNoReleasedPodIsLeft() {
    hosts(2, "a1x");
    hosts(4, "b1x");
    runJob(2, IN_RACK);
    job(3, IN_RACK);
    given(ofJob("j2", 2));
    assertThat(fates("j", 3)).isEqualTo("a1x a1x Capacity");
    Stream.of("j0", "j1").forEach(world.store::deletePod);
    settle();
    assertThat(fate("j2") + " " + slots()).isEqualTo("b1x b1x b1x b1x");
  }

  @Test
  void aPodPassesItsSlotByWhatAdmissionAddedAndGetsALargerOneForMoreGpus() {
    hosts(4, "a1x");
    job(3, IN_RACK);
    given(ofJob("j0", 0));
    given(ofJob("j1", 1).limit("cpu", "1"), ofJob("j2", 2).gpus(2));
    assertThat(fates("j", 3)).isEqualTo("a1x a1x a1x");
    assertThat(record().sets().get(0).slots())
        .extracting(slot -> slot.own() != null)
        .containsExactly(false, false, true);
    assertThat(charged()).isEqualTo(4000);
  }

  @Test
  void aStatefulSetIsRankedFromItsFirstOrdinalAndGivesBackWhatItIsScaledDownBy() {
    hosts(1, "a1x", "a1y", "a1z");
    String spec = "{replicas: %d, ordinals: {start: 5}, template: " + template(IN_RACK, 1) + "}";
    GenericKubernetesResource set = owner("apps/v1", "StatefulSet", "s", spec.formatted(3));
    given(from(set, set.get("spec", "template"), "s6").labelled(GangNames.STATEFUL_SET_INDEX, "6"));
    assertThat(fate("s6")).isEqualTo("a1y");
    owner("apps/v1", "StatefulSet", "s", spec.formatted(2));
    assertThat(slots()).isEqualTo("a1x a1y -");
  }

  @Test
  void onlyAFailedHostsRanksMoveAndTheyStayInTheRack() {
    hosts(2, "a1x", "a1y", "a1z");
    runJob(6, IN_RACK);
    hosts(2, "a2x");
    world.store.deleteNode("a1y");
    Stream.of("j2", "j3").forEach(world.store::deletePod);
    given(ofJob("k2", 2));
    assertThat(world.condition("k2")).isEqualTo(record().condition());
    assertThat(world.condition("k2").message())
        .startsWith(
            "host a1y is gone, and there is no replacement: needs 2 pods in rack a1, which has room for 0");
    hosts(2, "a1a");
    assertThat(fate("k2") + ": " + slots()).isEqualTo("a1a: a1x a1x a1a a1a a1z a1z");
    assertThat(evicted()).isEmpty();
  }

  @Test
  void aSickHostFailsOnlyOnceItsPodsAreEnding() {
    hosts(1, "a1x", "a1y", "a1z");
    runJob(2, IN_RACK);
    given(host("a1x", 1).notReady());
    assertThat(slots()).isEqualTo("a1x a1y");
    terminate("j0");
    assertThat(slots()).isEqualTo("a1z a1y");
  }

  @Test
  void aDrainedHostThatComesBackGoesToTheMemberFirst() {
    hosts(1, "a1x", "a1y");
    runJob(2, IN_RACK);
    given(pod("other").gpus(1).spec("priority: 10"), host("a1x", 1).cordoned());
    world.store.deletePod("j0");
    given(ofJob("k0", 0));
    assertThat(fate("k0")).isEqualTo("HostFailed");
    given(host("a1x", 1));
    assertThat(fate("k0") + " " + fate("other")).isEqualTo("a1x Capacity");
  }

  @Test
  void anIncompleteSliceIsMendedInItsOwnDomain() {
    hosts(1, "a1x", "a1y", "a2x", "a2y");
    runJob(
        4,
        "{berth.dev/topology-required: block, kueue.x-k8s.io/podset-slice-required-topology: rack, kueue.x-k8s.io/podset-slice-size: '2'}");
    hosts(1, "a1z");
    world.store.deleteNode("a2y");
    world.store.deletePod("j3");
    assertThat(slots()).isEqualTo("a1x a1y a2x a2y");
    hosts(1, "a2z");
    assertThat(slots()).isEqualTo("a1x a1y a2x a2z");
    hosts(2, "b1x", "a3x");
    Stream.of("a1x", "a1y").forEach(world.store::deleteNode);
    Stream.of("j0", "j1").forEach(world.store::deletePod);
    assertThat(slots()).as("a slice that is lost whole").isEqualTo("a3x a3x a2x a2z");
  }

  @Test
  void anUnboundPodThatIsPinnedToAFailedHostIsDeleted() {
    hosts(1, "a1x", "a1y");
    job(2, IN_RACK);
    given(ofJob("j0", 0), ofJob("j1", 1));
    given(host("a1y", 1).notReady());
    assertThat(evicted()).containsExactly("pod j1");
  }

  @Test
  void aSlotMovesIfOthersHaveFilledItsHost() {
    hosts(1, "a1x", "a1y", "a1z");
    job(2, IN_RACK);
    given(ofJob("j0", 0));
    given(pod("intruder").gpus(1).on("a1y"), ofJob("j1", 1));
    assertThat(fate("j1")).isEqualTo("a1z");
  }

  @Test
  void aLostShareIsFoundAgainOnANewGroup() {
    hosts(1, "a1x");
    job(2, "{berth.dev/topology-required: rack, gpu-fraction: '0.5'}");
    editJob(List.of(Map.of("name", "main")), "spec", "template", "spec", "containers");
    given(ofJob("j0", 0));
    List<String> lost = world.fact("j0").sharing().groups();
    world.store.deletePod(world.reservations().get(0));
    settle();
    assertThat(world.store.pods).doesNotContainKey("j0");
    given(ofJob("k0", 0), ofJob("k1", 1));
    assertThat(fates("k", 2)).isEqualTo("a1x a1x");
    assertThat(world.fact("k1").sharing().groups())
        .isEqualTo(world.fact("k0").sharing().groups())
        .isNotEqualTo(lost);
  }

  @Test
  void aDeletedRecordIsMadeAgainEvenByANewProcess() {
    hosts(1, "a1x", "a1y", "a1z");
    runJob(3, IN_RACK);
    custom.delete(CustomStore.GANG, custom.names(CustomStore.GANG).get(0));
    assertThat(slots()).isEqualTo("a1x a1y a1z");
    custom.delete(CustomStore.GANG, custom.names(CustomStore.GANG).get(0));
    world.store.deletePod("j1");
    world.add(ofJob("k1", 1)).restart();
    assertThat(slots() + ": " + fate("k1")).isEqualTo("a1x a1y a1z: a1y");
    assertThat(charged()).isEqualTo(3000);
  }

  @Test
  void aTimerOfAGangThatIsGoneDoesNotTakeItsNamesakeOutOfTheQueue() {
    given(host("a1x", 2), pod("busy").gpus(2));
    given(member("g", 2, 0).gpus(1));
    world.store.deletePod("g0");
    settle();
    given(gang("g", 2, pod -> pod.gpus(1)));
    pass(Duration.ofSeconds(3));

    world.store.deletePod("busy");
    settle();

    assertThat(fates("g", 2)).isEqualTo("a1x a1x");
  }

  @Test
  void aGangThatRunsNothingLeavesARackWithADrainedHost() {
    hosts(1, "a1x", "a1y");
    runJob(2, IN_RACK);
    hosts(1, "a2x", "a2y");
    given(host("a1x", 1).cordoned());
    world.store.deletePod("j0");
    given(ofJob("k0", 0));
    assertThat(fate("k0")).isEqualTo("HostFailed");

    world.store.deletePod("j1");
    given(ofJob("k1", 1));

    assertThat(fates("k", 2)).isEqualTo("a2x a2y");
  }

  @Test
  void aGangThatStartsOverIsChargedNothingAndKeepsItsAge() {
    hosts(1, "a1x", "a1y");
    runJob(2, IN_RACK);
    pass(Duration.ofSeconds(10));
    given(gang("g", 2, pod -> pod.gpus(1).requiring("rack")));
    pass(Duration.ofSeconds(10));
    given(host("a1x", 1).cordoned());
    world.store.deletePod("j0");
    world.store.deletePod("j1");
    given(ofJob("k0", 0), ofJob("k1", 1));
    assertThat(fates("k", 2)).isEqualTo("Capacity Capacity");
    assertThat(charged()).isZero();

    given(host("a1x", 1));

    assertThat(fates("k", 2) + ", " + fates("g", 2)).isEqualTo("a1x a1y, Capacity Capacity");
  }
}
