package dev.berth.core.scheduler;

import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.LeaseFact;
import dev.berth.core.model.pod.BindFact;
import dev.berth.testing.Custom;
import io.fabric8.kubernetes.api.model.PodCondition;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** When BindRequests are tried, and what they keep meanwhile. */
class BindRequestsTest extends ClaimWorld {
  private static final BindFact.Progress SUCCEEDED = new BindFact.Progress("Succeeded", 0);

  @BeforeEach
  void aPodOfKaisWithARequest() {
    given(node("a", 1), pod("p").fraction("0.6").spec("schedulerName: kai-scheduler"));
  }

  private void request(String spec, String status) {
    custom.put(
        Custom.of(
                "{apiVersion: scheduling.run.ai/v1alpha2, kind: BindRequest, metadata: {name: p}, status: {%s}, spec: {podName: p, selectedNode: a, receivedResourceType: Fraction, %s}}"
                    .formatted(status, spec))
            .build());
    world.hear();
  }

  private void reservation() {
    world.store.create(
        pod("r")
            .in(World.RESERVATIONS)
            .on("a")
            .gpus(1)
            .labelled(KaiNames.GROUP, "g")
            .annotated(KaiNames.GPU_ID, "x")
            .build());
  }

  private void end(boolean success) {
    Command.Bind bind = world.next(Command.Bind.class);
    world.answer(
        bind,
        new Outcome.BindEnded(
            bind.request().uid(), bind.request().after(bind.progress(), success)));
  }

  private int tries() {
    return world.logged(Command.Bind.class).size();
  }

  @Test
  void theNewerFieldNamesTheGroupsAndThePodCountsInThem() {
    request(
        "selectedGPUGroups: [old], selectedFractionalGpuGroups: [{id: g, computeSharingMode: sm-sharing}]",
        "");
    assertThat(world.next(Command.Bind.class).request().groups()).containsExactly("g");
    assertThat(world.scheduler.ledger().sharedGpu("a", "g").room(100)).isEqualByComparingTo("40");
    assertThat(world.scheduler.ledger().node("a").free(Resources.GPU)).isZero();
  }

  @ParameterizedTest
  @CsvSource({"'', true", "phase: Pending, true", "phase: Succeeded, true", "phase: Failed, false"})
  void anyRequestButAFailedOneKeepsAReservationThatHasNoSharer(String status, boolean kept) {
    reservation();
    request("selectedGPUGroups: [g]", status);
    world.restart().sync();
    assertThat(world.reservations()).hasSize(kept ? 1 : 0);
  }

  @Test
  void aSuccessKeepsItsGroupUntilItsPodEndsThoughTheRequestGoesFirst() {
    request("selectedGPUGroups: [g]", "");
    reservation();
    world.hear();
    end(true);
    custom.delete("BindRequest", "p");
    assertThat(world.settle().reservations()).hasSize(1);
    world.store.deletePod("p");
    assertThat(world.settle().reservations()).isEmpty();
    assertThat(world.scheduler.ledger().node("a").free(Resources.GPU)).isOne();
  }

  @Test
  void aFailureIsTriedAgainAfterADoublingPauseUntilItsLimit() {
    request("selectedGPUGroups: [g], backoffLimit: 3", "");
    for (int seconds : List.of(1, 2)) {
      end(false);
      int before = tries();
      world.pass(Duration.ofSeconds(seconds).minusMillis(1)).decide();
      assertThat(tries()).isEqualTo(before);
      world.pass(Duration.ofMillis(1)).decide();
      assertThat(tries()).isEqualTo(before + 1);
    }
    end(false);
    world.pass(Duration.ofHours(1)).decide();
    assertThat(tries()).isEqualTo(3);
  }

  @Test
  void aSettledRequestIsNotTriedAgainWhileTheWatchIsBehind() {
    request("selectedGPUGroups: [g]", "");
    world.answer(
        world.next(Command.Bind.class),
        new Outcome.BindEnded(custom.get("BindRequest", "p").getMetadata().getUid(), SUCCEEDED));
    request("selectedGPUGroups: [g]", "phase: Pending");
    assertThat(tries()).isOne();
  }

  @ParameterizedTest
  @CsvSource({"kai, 0, 15", "kai, 70, 5", "kai, 3600, 0", "'', 0, 0"})
  void anotherBinderIsWaitedForUntilItsLeaseRunsOut(String holder, int age, int wait) {
    world.store.put(
        new LeaseFact(
            "l",
            new Key("kai", KaiNames.LEASE),
            "1",
            holder,
            Duration.ofSeconds(15),
            world.now().minusSeconds(age),
            0));
    request("selectedGPUGroups: [g]", "");
    int waited = 0;
    for (; tries() == 0 && waited < 100; waited++) {
      world.pass(Duration.ofSeconds(1)).decide();
    }
    assertThat(waited).isEqualTo(wait);
  }

  @Test
  void noGpuIsNewlyReservedWhileTheClusterScalesUp() {
    world.store.create(pod("scaler").in("kai-scale-adjust").build());
    world.store.edit(
        "scaler",
        pod ->
            pod.getStatus()
                .getConditions()
                .add(new PodCondition(null, null, null, null, null, "False", "PodScheduled")));
    request("selectedGPUGroups: [g]", "");
    assertThat(world.next(Command.Bind.class).scalingUp()).isTrue();
  }
}
