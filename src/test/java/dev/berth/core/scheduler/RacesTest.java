package dev.berth.core.scheduler;

import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Change;
import dev.berth.core.model.Resources;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.api.Test;

/** Orders of events that would each break a promise if placement missed them. */
class RacesTest {
  private final World world = new World();

  @Test
  void aDecisionIsDebitedBeforeTheWatchShowsIt() {
    world.add(node("a", 1)).add(pod("p").gpus(1)).hear();
    Command.Release release = world.next(Command.Release.class);
    world.answer(release, new Outcome.Released(release.attempt().id()));

    world.add(pod("q").gpus(1)).settle();
    assertThat(world.condition("q").reason()).isEqualTo("Capacity");
  }

  @Test
  void aWriteThatFailedGivesTheGpuBackAndIsTriedAgainLater() {
    world.add(node("a", 1)).add(pod("p").gpus(1), pod("q").gpus(1)).hear();
    Command.Release release = world.next(Command.Release.class);
    world.answer(release, new Outcome.Failed(release.attempt().id(), "denied")).settle();
    assertThat(world.pin("q")).isEqualTo("a");
    assertThat(world.condition("p"))
        .isEqualTo(new WaitingCondition("WriteFailed", "denied; Berth will try again"));

    assertThat(world.add(node("b", 1)).pass(Duration.ofSeconds(1)).settle().pin("p"))
        .isEqualTo("b");
  }

  @Test
  void aReleasedPodCountsOnItsNodeBeforeItIsBoundAndAfterARestart() {
    world.add(node("a", 1)).add(pod("p").gpus(1)).settle().restart();
    world.add(pod("q").gpus(1)).settle();
    assertThat(world.pin("q")).isNull();
    assertThat(world.scheduler.ledger().budgets().charged("team"))
        .containsEntry(Resources.GPU, 1000L);
  }

  @Test
  void aReleaseCarriesTheVersionThatBerthsOwnStatusWriteMade() {
    world.add(pod("p").gpus(1)).settle().add(node("a", 1)).hear();
    assertThat(world.next(Command.Release.class).attempt().version())
        .isEqualTo(world.store.pods.get("p").getMetadata().getResourceVersion());
  }

  @Test
  void theConditionIsClearedEvenIfItLandsAfterTheRelease() {
    world.add(pod("p").gpus(1)).hear();
    Command.Explain late = world.next(Command.Explain.class);
    world.pending.clear();
    world.add(node("a", 1)).settle();

    world.pending.add(late);
    assertThat(world.settle().condition("p")).isNull();
  }

  @Test
  void aRestartClearsTheConditionOfAReleasedPodAndRewritesNoOther() {
    world
        .add(pod("p").gpus(1), pod("q").gpus(5))
        .settle()
        .add(node("a", 1))
        .hear()
        .pass(Duration.ofSeconds(3))
        .decide();
    List.copyOf(world.pending).forEach(world::carryOut);
    world.log.clear();
    world.restart().settle();
    assertThat(world.logged(Command.Explain.class))
        .singleElement()
        .matches(explain -> explain.subject().name().equals("p") && explain.condition() == null);
  }

  @Test
  void anAssumedSharerKeepsTheReservationWhenTheLastRealOneGoes() {
    world.add(node("a", 1)).add(pod("old").fraction("0.5")).settle();
    List<String> reservation = world.reservations();
    world.add(pod("new").fraction("0.5")).hear();
    world.store.deletePod("old");
    world.hear().sync();

    assertThat(world.settle().pin("new")).isEqualTo("a");
    assertThat(world.reservations()).isEqualTo(reservation);
  }

  @Test
  void aGroupWhoseOnlySharerGaveUpHoldsItsGpuUntilItsUnseenReservationIsDeleted() {
    world.add(node("a", 1)).add(pod("p").fraction("0.5")).hear();
    world.store.deletePod("p");
    world.add(pod("whole").gpus(1));
    world.carryOut(world.next(Command.Prepare.class));
    world.hear(world.store.unheard.get(PodSeen.class), 2);
    assertThat(world.decide().logged(Command.Release.class)).isEmpty();
    assertThat(world.settle().pin("whole")).isEqualTo("a");
  }

  @Test
  void aGroupWhoseSharersAreAllLeavingIsNotJoinedAndHoldsItsGpuUntilTheyAreGone() {
    world.add(node("a", 1)).add(pod("old").fraction("0.1")).settle();
    world.store.edit("old", pod -> pod.getMetadata().setDeletionTimestamp(world.store.stamp()));
    assertThat(world.add(pod("new").fraction("0.1")).settle().pin("new")).isNull();

    world.store.deletePod("old");
    assertThat(world.settle().pin("new")).isEqualTo("a");
  }

  @Test
  void aFailedReservationBarsTheNodeForLongerEachTime() {
    world.silentNodes.add("a");
    world.add(node("a", 2)).add(pod("p").fraction("0.5")).settle();
    assertThat(world.pass(Duration.ofSeconds(2)).settle().condition("p").reason())
        .isEqualTo("Reserving");
    timeOut();
    assertThat(world.condition("p"))
        .isEqualTo(
            new WaitingCondition(
                "NodeRejected", "0 of 1 nodes fit: 1 lately failed to reserve a GPU (timed out)"));
    assertThat(world.reservations()).isEmpty();

    assertThat(world.pass(Duration.ofMinutes(1)).settle().reservations()).hasSize(1);
    timeOut();
    assertThat(world.pass(Duration.ofMinutes(1)).settle().reservations()).isEmpty();
    assertThat(world.pass(Duration.ofMinutes(1)).settle().reservations()).hasSize(1);
  }

  @Test
  void aReservationPodThatCameAndWentUnseenEndsTheWait() {
    world.add(node("a", 1), node("b", 2)).add(pod("p").fraction("0.5")).hear();
    world.carryOut(world.next(Command.Prepare.class));
    world.store.deletePod(world.reservations().get(0));
    world.store.unheard.get(PodSeen.class).remove();

    assertThat(world.settle().pin("p")).isEqualTo("b");
  }

  @Test
  void aLostReservationClosesItsGroupAndTheNodeUntilTheSharersAreGone() {
    world.add(node("a", 4)).add(pod("sharer").fraction("0.1")).settle();
    world.add(pod("joining").fraction("0.1")).hear();
    Command.Prepare prepare = world.next(Command.Prepare.class);
    world.store.deletePod(world.reservations().get(0));
    world.add(pod("whole").gpus(1)).hear();
    world.answer(prepare, new Outcome.Prepared(prepare.attempt().id()));
    List.copyOf(world.pending).forEach(world::carryOut);
    assertThat(world.logged(Command.Release.class)).hasSize(1);
    assertThat(world.condition("whole").message()).contains("the sharers of a lost GPU");

    world.settle();
    assertThat(world.store.pods).doesNotContainKey("sharer");
    assertThat(world.pin("whole")).isEqualTo("a");
    assertThat(world.fact("joining").sharing().groups())
        .hasSize(1)
        .isNotEqualTo(prepare.attempt().placement().groups());
  }

  @Test
  void aNodeThatWasCordonedOrFilledDuringTheReservationIsNotPinnedTo() {
    world
        .add(node("a", 1), node("b", 2), node("c", 3))
        .add(pod("p").fraction("0.5").limit("cpu", "8"))
        .hear();
    world.add(node("a", 1).cordoned());
    while (world.logged(Command.Prepare.class).size() < 2) {
      List.copyOf(world.hear().pending).forEach(world::carryOut);
    }
    world.add(pod("hog").on("b").limit("cpu", "60"));
    assertThat(world.settle().pin("p")).isEqualTo("c");
    assertThat(world.reservations()).hasSize(1);
  }

  @Test
  void aPodThatChangesWhileItIsPreparedIsDecidedAgain() {
    world
        .add(node("a", 1), node("b", 2).labelled("pool", "x"))
        .add(pod("p").fraction("0.5"))
        .hear();
    world.store.edit("p", pod -> pod.getSpec().getNodeSelector().put("pool", "x"));
    assertThat(world.settle().pin("p")).isEqualTo("b");
  }

  @Test
  void groupLabelsOnAGatedPodAreRolledBackBeforeItIsPlaced() {
    world.add(node("a", 1)).add(pod("p").fraction("0.5").labelled(KaiNames.GROUP, "stale"));
    world.store.create(
        pod("r")
            .in(World.RESERVATIONS)
            .on("a")
            .gpus(1)
            .labelled(KaiNames.GROUP, "stale")
            .annotated(KaiNames.GPU_ID, "GPU-0")
            .build());
    world.restart();
    assertThat(world.pending).singleElement().isInstanceOf(Command.RollBack.class);

    assertThat(world.settle().fact("p").sharing().groups()).containsExactly("g1");
    assertThat(world.reservations()).hasSize(1).doesNotContain("r");
  }

  @Test
  void theLateEndOfAnOldNodeDoesNotRemoveItsSuccessor() {
    world.add(node("a", 1)).hear();
    world.store.deleteNode("a");
    Queue<Change> nodes = world.store.unheard.get(NodeFact.class);
    Change end = nodes.remove();
    world.add(node("a", 1));
    nodes.add(end);
    assertThat(world.add(pod("p").gpus(1)).settle().pin("p")).isEqualTo("a");
  }

  @Test
  void aRefusalCountsFromWhenItIsSeenAndSendsTheOwnersNextPodElsewhere() {
    world.add(node("a", 1)).add(owned("p")).settle().pass(Duration.ofHours(1));
    refuse("p");
    world.settle().pass(Duration.ofSeconds(29)).settle();
    assertThat(world.logged(Command.Evict.class)).isEmpty();

    world.pass(Duration.ofSeconds(1)).settle();
    assertThat(world.logged(Command.Evict.class)).hasSize(1);
    assertThat(world.condition("p").message()).contains("refuses node a", "no volume slots");

    world.store.deletePod("p");
    assertThat(world.add(owned("next")).settle().condition("next").reason())
        .isEqualTo("NodeRejected");
    assertThat(world.pass(Duration.ofMinutes(10)).settle().pin("next")).isEqualTo("a");
  }

  @Test
  void aRefusedPodWithNoControllerIsKeptAndToldAndOthersAvoidItsNode() {
    world.add(node("a", 2), node("b", 4)).add(pod("p").gpus(1)).settle();
    refuse("p");
    world.settle().pass(Duration.ofSeconds(30)).settle();
    assertThat(world.logged(Command.Evict.class)).isEmpty();
    assertThat(world.condition("p").reason()).isEqualTo("NodeRejected");
    assertThat(world.add(pod("q").gpus(1)).settle().pin("q")).isEqualTo("b");

    world.store.edit("p", pod -> pod.getSpec().setNodeName("a"));
    assertThat(world.settle().condition("p")).isNull();
  }

  @Test
  void aPodThatIsPreemptingIsNotRefused() {
    world.add(node("a", 1)).add(owned("p")).settle();
    refuse("p");
    world.store.edit("p", pod -> pod.getStatus().setNominatedNodeName("a"));
    assertThat(world.settle().pass(Duration.ofMinutes(5)).settle().logged(Command.Evict.class))
        .isEmpty();
  }

  private void timeOut() {
    Command.Prepare prepare = world.next(Command.Prepare.class);
    Attempt attempt = prepare.attempt();
    world
        .answer(
            prepare,
            new Outcome.NotReserved(attempt.id(), attempt.placement().groups().get(0), "timed out"))
        .settle();
  }

  private void refuse(String name) {
    PodCondition refused =
        new PodConditionBuilder()
            .withType("PodScheduled")
            .withStatus("False")
            .withReason("Unschedulable")
            .withMessage("no volume slots.")
            .build();
    world.store.edit(name, pod -> pod.getStatus().getConditions().add(refused));
  }

  private static TestPod owned(String name) {
    return pod(name)
        .gpus(1)
        .with(
            "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: rs, uid: rs, controller: true}]}");
  }
}
