package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Reason;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.kube.convert.GangJson;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Releases that another webhook alters, refuses or delays. */
class AlteredReleasesTest extends GangWorld {
  @Test
  void sharersThatLoseTheirLabelsAreStillCountedOnTheirGpu() {
    world.webhook = pod -> pod.getMetadata().getLabels().clear();
    given(node("a", 1), pod("p0").fraction("0.9"));
    given(pod("p1").fraction("0.9"));

    assertThat(fates("p", 2)).isEqualTo("a Capacity");
    assertThat(world.reservations()).hasSize(1);
    assertThat(announced()).containsExactly("ReleaseAltered");
    assertThat(world.scheduler.summary().alteredPods()).isOne();

    world.webhook = pod -> {};
    pass(Duration.ofSeconds(10));
    assertThat(world.scheduler.summary().alteredPods()).isZero();
    world.restart().settle();
    assertThat(fates("p", 2)).isEqualTo("a Capacity");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void podsThatLoseTheirAnnotationsAreStillCharged(boolean watchIsFirst) {
    world.webhook = pod -> pod.getMetadata().getAnnotations().clear();
    given(node("a", 8), budget("team").limit("total", 2));
    Command.Release release = world.add(pod("p").gpus(2)).hear().next(Command.Release.class);
    Outcome written = world.release(release.attempt());
    if (watchIsFirst) {
      world.hear();
    }
    world.answer(release, written);
    given(pod("q").gpus(1));

    assertThat(fate("q")).isEqualTo("Budget");
    assertThat(announced()).containsExactly("ReleaseAltered");
  }

  @Test
  void aSlowReleaseIsExplainedUnlessItsNamespaceIsMovingOn() {
    given(node("a", 8));
    world
        .add(pod("stuck").gpus(1).in("other"), pod("queued").gpus(1), pod("quick").gpus(1))
        .hear()
        .pass(Duration.ofSeconds(1));
    world.carryOut(releaseOf("quick"));
    world.hear().pass(Duration.ofSeconds(1)).decide();

    assertThat(world.logged(Command.Explain.class))
        .singleElement()
        .matches(
            each ->
                each.subject().name().equals("stuck") && Reason.RELEASING.isOf(each.condition()));
  }

  @Test
  void aGangWhoseMemberIsRefusedIsTakenBackAndThatMemberGoesFirstNextTime() {
    given(host("a1x", 8));
    job(2, IN_RACK);
    world.add(ofJob("j0", 0), ofJob("j1", 1));

    refuseFor("j1", 40);
    assertThat(stored().phase()).isEqualTo("PartlyReleased");
    assertThat(evicted()).containsExactly("pod j0");

    world.store.deletePod("j0");
    world.add(ofJob("again", 0));
    refuseFor("j1", 5);
    world.restart();
    refuseFor("j1", 5);
    assertThat(fate("again")).isEqualTo("ReleaseRefused");
    assertThat(stored().phase()).isEqualTo("Placed");

    pass(Duration.ofMinutes(1));
    assertThat(fate("again") + " " + fate("j1")).isEqualTo("a1x a1x");
    assertThat(record().phase()).isEqualTo("Released");
  }

  @Test
  void aRefusedReplacementEndsNoRunningJob() {
    given(host("a1x", 8));
    runJob(2, IN_RACK);
    pass(Duration.ofHours(1));
    world.store.deletePod("j1");
    world.add(ofJob("next", 1));

    refuseFor("next", 90);

    assertThat(evicted()).isEmpty();
    assertThat(stored().phase()).isEqualTo("Released");
    assertThat(stored().condition().message()).contains("pod next: denied");
  }

  private GangRecord stored() {
    return GangJson.read(custom.get(CustomStore.GANG, custom.names(CustomStore.GANG).get(0)))
        .record();
  }

  private void refuseFor(String pod, int seconds) {
    for (int round = 0; round < 4 * seconds; round++) {
      for (Command command : List.copyOf(world.pass(Duration.ofMillis(250)).hear().pending)) {
        if (command instanceof Command.Release release
            && release.attempt().pod().ref().name().equals(pod)) {
          world.answer(command, new Outcome.Failed(release.attempt().id(), "denied"));
        } else {
          world.carryOut(command);
        }
      }
    }
  }

  private Command releaseOf(String pod) {
    return world.logged(Command.Release.class).stream()
        .filter(each -> each.attempt().pod().ref().name().equals(pod))
        .findAny()
        .orElseThrow();
  }
}
