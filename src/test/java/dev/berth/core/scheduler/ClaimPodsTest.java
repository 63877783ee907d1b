package dev.berth.core.scheduler;

import static dev.berth.core.scheduler.CustomStore.CLAIM;
import static dev.berth.core.scheduler.CustomStore.VM;
import static dev.berth.core.scheduler.CustomStore.VMI;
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
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.VmisKnown;
import dev.berth.kube.convert.KubeVirtFacts;
import dev.berth.testing.Custom;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Attaching claims, and releasing the pods of their users. */
class ClaimPodsTest extends ClaimWorld {
  @BeforeEach
  void oneClass() {
    given(gpuClass("x"));
  }

  @Test
  void aStoppedVmKeepsItsGpuAndItsChargeAndStartsAgain() {
    given(
        node("a", 1), budget("team").limit("total", 5), claim("one", "x", 1), claim("two", "x", 1));
    start("vm1", "one", 1);
    start("vm2", "two", 1);
    assertThat(List.of(state("one"), fate("vm1-pod"))).containsExactly("Attached a", "a");
    assertThat(budgetStatus("team").used()).containsEntry("total", "1");

    stop("vm1");
    assertThat(List.of(state("one"), fate("vm2-pod"))).containsExactly("Bound a", "Capacity");
    assertThat(budgetStatus("team").used()).containsEntry("total", "1");
    start("vm1", "one", 1);
    assertThat(fate("vm1-pod")).isEqualTo("a");
  }

  @Test
  void aPodIsReleasedOnlyOnceItsClaimsAreWritten() {
    given(node("a", 1), claim("c", "x", 1));
    world.add(pod("p").gpus(1).annotated(Names.CLAIMS, "c")).hear().hear();
    assertThat(world.logged(Command.Release.class)).isEmpty();
    settle();
    assertThat(fate("p")).isEqualTo("a");
    assertThat(stored("c").status().user().phrase()).isEqualTo("pod p");
  }

  @Test
  void theOldestVmiGetsAClaimAndKeepsItUntilItIsFinal() {
    given(node("a", 2), claim("c", "x", 1));
    create(vmi("old", "c"), pod("old-pod").gpus(1));
    start("young", "c", 1);
    assertThat(world.condition("young-pod"))
        .isEqualTo(new WaitingCondition("ClaimInUse", "claim c is attached to VMI old"));
    assertThat(state("c")).isEqualTo("Attached a");

    custom.edit(VMI, "old", vmi -> vmi.getMetadata().getFinalizers().add("kubevirt.io/cleanup"));
    custom.delete(VMI, "old");
    settle();
    assertThat(fate("young-pod")).isEqualTo("ClaimInUse");
    custom.edit(VMI, "old", vmi -> Custom.put(vmi, "Failed", "status", "phase"));
    settle();
    assertThat(fate("young-pod")).isEqualTo("a");
  }

  @Test
  void aPodThatOutlivesItsVmiDoesNotLetTwoRunOnTheChargeOfOne() {
    given(node("a", 4), budget("team").limit("total", 1), claim("c", "x", 1));
    start("old", "c", 1);
    custom.delete(VMI, "old");
    start("new", "c", 1);
    assertThat(world.condition("new-pod").message())
        .startsWith("pod old-pod still holds the GPUs of a VMI that has ended");

    world.store.deletePod("old-pod");
    given(budget("team").limit("total", 0));
    assertThat(fate("new-pod")).as("a lower limit takes nothing away").isEqualTo("a");
  }

  @Test
  void twoUsersOfTheSameTwoClaimsDoNotTakeOneEach() {
    given(
        node("a", 4),
        claim("c", "x", 1),
        claim("d", "x", 1),
        pod("first").gpus(1).annotated(Names.CLAIMS, "d"),
        pod("second").gpus(2).annotated(Names.CLAIMS, "c,d"));
    start("third", "c,d", 2);
    world.store.deletePod("first");
    settle();
    assertThat(List.of(fate("second"), fate("third-pod"))).containsExactly("a", "ClaimInUse");
  }

  @Test
  void aMissingClaimMarksThePodTheOtherMembersAndTheVmiOncePerReason() {
    given(node("a", 2), claim("c", "x", 1));
    start("vm", "c,late", 2);
    pass(Duration.ofMinutes(1));
    assertThat(List.of(fate("vm-pod"), state("c")))
        .containsExactly("ClaimMissing", "Attached a ClaimMissing");
    assertThat(world.logged(Command.Announce.class))
        .filteredOn(event -> event.subject().kind() == ObjectKind.VMI)
        .hasSize(1);

    given(claim("late", "x", 1));
    assertThat(List.of(fate("vm-pod"), state("c"), state("late")))
        .containsExactly("a", "Attached a", "Attached a");
  }

  @Test
  void pendingMembersPassTheirBudgetsTogether() {
    given(
        budget("team").limit("total", 3),
        claim("c", "x", 2),
        claim("d", "x", 2),
        claim("e", "missing", 1));
    start("vm", "c,d", 4);
    start("other", "e", 1);
    given(node("a", 8));
    assertThat(states("c", "d", "e"))
        .containsExactly("Pending Budget", "Pending Budget", "Pending ClassNotFound");
  }

  @Test
  void aSetThatSpansNodesIsGatheredWhereMostOfItIs() {
    given(
        node("a", 3),
        node("b", 1),
        node("c", 3),
        claim("big", "x", 2),
        pod("filler").gpus(1).on("a"),
        claim("small", "x", 1));
    world.store.deletePod("filler");
    given(vm("vm", "small,big", "Halted"));
    assertThat(states("big", "small")).containsExactly("Bound a", "Bound b");
    start("vm", "small,big", 3);
    assertThat(states("big", "small")).containsOnly("Attached a");
  }

  @Test
  void aSetOfTwoClassesTakesTheNodeWithTheFewestFreeUnitsOfBoth() {
    given(gpuClass("y").resource("x.io/y"));
    start(
        "vm",
        "[{\"claimTemplate\":{\"className\":\"x\",\"count\":1}},{\"claimTemplate\":{\"className\":\"y\",\"count\":1}}]",
        pod("vm-pod").gpus(1).limit("x.io/y", "1"));
    given(node("a", 1).has("x.io/y", "8"), node("b", 3).has("x.io/y", "2"), node("c", 1));
    assertThat(states("vm-gpu-0", "vm-gpu-1")).containsOnly("Attached b");
  }

  @Test
  void claimsFollowAPodThatCannotReachThemOrWaitWithNodeAffinity() {
    given(node("a", 1), node("b", 2).labelled("zone", "z"), claim("c", "x", 1));
    start("vm", "c", pod("vm-pod").gpus(1).spec("nodeSelector: {zone: z}"));
    assertThat(state("c")).isEqualTo("Attached b");
    stop("vm");

    start("vm", "c", pod("vm-pod").gpus(1).spec("nodeSelector: {zone: none}"));
    assertThat(state("c")).isEqualTo("Attached b NodeAffinity");
    assertThat(message("c")).endsWith("(claim c is Attached on b)");
  }

  @Test
  void aVmisBoundVolumeLimitsItsNodesAndAMissingOneDoesNot() {
    given(node("a", 1), node("b", 0), claim("c", "x", 1));
    world.store.put(TestStorage.disk("pv", 1, "b"));
    world.store.put(TestStorage.bound("disk", "pv"));
    create(
        vmi("vm", "c")
            .spec(
                "volumes",
                List.of(
                    Map.of("dataVolume", Map.of("name", "disk")),
                    Map.of("persistentVolumeClaim", Map.of("claimName", "absent")))),
        pod("vm-pod").gpus(1));
    settle();
    assertThat(fate("vm-pod")).isEqualTo("NodeAffinity");
    given(node("b", 1));
    assertThat(fate("vm-pod")).isEqualTo("b");
  }

  @Test
  void aReleaseChecksThatTheNodeReallyHasRoom() {
    given(node("a", 1), claim("c", "x", 1));
    given(pod("intruder").gpus(1).on("a"));
    start("vm", "c", pod("vm-pod").gpus(1).limit("cpu", "8"));
    assertThat(world.condition("vm-pod").message())
        .contains("node a has fewer nvidia.com/gpu than are held on it");

    given(node("b", 1).has("cpu", "4"), node("c", 2));
    assertThat(fate("vm-pod")).isEqualTo("c");
  }

  @Test
  void aCoverIsSpentOnceAndWhatExceedsItNeedsRoomAndBudget() {
    given(
        node("a", 3),
        budget("team").limit("total", 2).limit("nvidia.com/gpu", 9),
        claim("c", "x", 1));
    start("vm", "c", 1);
    launch("vm", pod("second").gpus(1));
    launch("vm", pod("third").gpus(1));
    settle();
    assertThat(List.of(fate("second"), fate("third"))).containsExactly("a", "Budget");
    assertThat(budgetStatus("team").used()).isEqualTo(Map.of("total", "2", "nvidia.com/gpu", "2"));
    assertThat(classStatus("x").free()).isEqualTo(1);
  }

  @Test
  void aLostClaimThatANewVmiNamesDoesNotTakeItsOldGpuBack() {
    given(node("a", 1), claim("c", "x", 1));
    world.store.deleteNode("a");
    settle();
    given(pod("intruder").gpus(1).on("a"), node("a", 1));
    start("vm", "c", 1);
    assertThat(List.of(state("c"), fate("vm-pod"))).containsExactly("Lost a Capacity", "Capacity");
    given(node("b", 1));
    assertThat(state("c")).isEqualTo("Attached b");
  }

  @Test
  void aCordonedNodeIsUsedOnlyIfNoOtherHasRoom() {
    given(node("a", 1), claim("c", "x", 1));
    given(node("a", 1).cordoned());
    start("vm", "c", 1);
    assertThat(List.of(fate("vm-pod"), state("c"))).containsExactly("a", "Attached a");
  }

  @Test
  void aStayPinReleasesOnItsNodeOrNotAtAll() {
    given(gpuClass("x").spec("onCordon", "Stay"), node("a", 1), claim("c", "x", 1));
    given(
        node("a", 1).cordoned().tainted("drain"),
        node("b", 1),
        claim("d", "x", 1),
        node("spare", 8).labelled("zone", "z"));
    start("vm", "c,d", 2);
    assertThat(states("c", "d")).containsExactly("Attached a Cordoned", "Attached b Cordoned");
    stop("vm");
    start("vm", "c", pod("vm-pod").gpus(1).spec("nodeSelector: {zone: z}"));
    assertThat(fate("vm-pod")).isEqualTo("NodeAffinity");
    stop("vm");
    start("vm", "c", 1);
    assertThat(fate("vm-pod")).isEqualTo("a");
  }

  @Test
  void aTemplatesClaimIsMadeAtTheGateAndEndsWithItsVmi() {
    given(node("a", 2));
    start("vm", Custom.template("x", 2), 2);
    assertThat(List.of(state("vm-gpu-0"), fate("vm-pod"))).containsExactly("Attached a", "a");
    String first = stored("vm-gpu-0").uid();

    world.store.deletePod("vm-pod");
    custom.delete(VMI, "vm");
    start("vm", Custom.template("x", 2), 2);
    assertThat(stored("vm-gpu-0").uid()).isNotEqualTo(first);
    assertThat(fate("vm-pod")).isEqualTo("a");
    stop("vm");
    assertThat(custom.names(CLAIM)).isEmpty();
  }

  @Test
  void aTemplateWhoseNameIsTakenSaysSo() {
    given(node("a", 2), claim("vm-gpu-0", "x", 1));
    start("vm", Custom.template("x", 1), 1);
    assertThat(List.of(fate("vm-pod"), state("vm-gpu-0"))).containsExactly("NameTaken", "Bound a");
  }

  @Test
  void vmisThatCannotBeListedAreNotTakenToBeGone() {
    given(node("a", 2), claim("c", "x", 1));
    start("vm", "[{\"claim\":\"c\"},{\"claimTemplate\":{\"className\":\"x\",\"count\":1}}]", 2);
    custom.objects.remove(List.of(VMI, "vm"));
    world.store.delete(new VmisKnown().uid());
    world.restart();
    settle();
    assertThat(states("c", "vm-gpu-1")).containsOnly("Attached a");

    world.store.put(new VmisKnown());
    settle();
    assertThat(custom.names(CLAIM)).containsExactly("c");
  }

  @Test
  void aRefusedLauncherIsDeletedOnlyAfterItsRejectionIsStored() {
    given(node("a", 1), vm("vm", "c", "Always"), claim("c", "x", 1));
    start("vm", "c", 1);
    refuse("vm-pod");
    world.hear().hear();
    assertThat(evicted()).isEmpty();
    settle();
    assertThat(evicted()).containsExactly("pod vm-pod");

    stop("vm");
    world.restart();
    start("vm", "c", 1);
    assertThat(state("c")).isEqualTo("Attached a NodeRejected");
    assertThat(message("c")).contains("no volume slots");
    pass(Duration.ofMinutes(10));
    assertThat(List.of(state("c"), fate("vm-pod"))).containsExactly("Attached a", "a");
  }

  @Test
  void aRejectionEndsWhenItsNodeChangesAndAPodThatNothingReplacesIsKept() {
    given(node("a", 1), vm("vm", "c", "Manual"), claim("c", "x", 1));
    start("vm", "c", 1);
    refuse("vm-pod");
    settle();
    assertThat(state("c")).isEqualTo("Attached a NodeRejected");
    assertThat(evicted()).isEmpty();
    stop("vm");
    given(node("a", 2));
    assertThat(state("c")).isEqualTo("Bound a");
  }

  @Test
  void aRefusalOnANodeWithAProblemIsNoRejection() {
    given(node("a", 1), vm("vm", "c", "Always"), claim("c", "x", 1));
    start("vm", "c", 1);
    given(node("a", 1).cordoned());
    refuse("vm-pod");
    settle();
    assertThat(stored("c").status().rejections()).isEmpty();
    assertThat(evicted()).isEmpty();
  }

  @Test
  void aVmsNextTemplateClaimAvoidsTheRejectedNodeEvenAfterARestart() {
    given(node("a", 1), node("b", 2), vm("vm", Custom.template("x", 1), "RerunOnFailure"));
    start("vm", Custom.template("x", 1), 1);
    refuse("vm-pod");
    settle();
    stop("vm");
    world.restart();
    start("vm", Custom.template("x", 1), 1);
    assertThat(fate("vm-pod")).isEqualTo("b");

    pass(Duration.ofMinutes(10));
    assertThat(KubeVirtFacts.vm(custom.get(VM, "vm")).rejections()).isEmpty();
  }
}
