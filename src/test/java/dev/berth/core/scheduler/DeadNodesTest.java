package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.ledger.Limits;
import dev.berth.core.model.Resources;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A deleted pod on a node that is down stops costing, and keeps its GPUs. */
class DeadNodesTest extends GangWorld {
  private void deleteWithGrace(String pod) {
    String due = world.now().plusSeconds(30).toString();
    world.store.edit(pod, stored -> stored.getMetadata().setDeletionTimestamp(due));
    settle();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aReplacementStartsOnceTheGracePeriodIsOver(boolean nodeIsDeleted) {
    given(
        host("a1x", 1),
        host("a1y", 1),
        budget("team").limit("total", 1).limit(Limits.SHARED_GPUS, 1),
        pod("old").fraction("0.9"));
    if (nodeIsDeleted) {
      world.store.deleteNode("a1x");
    } else {
      given(host("a1x", 1).notReady());
    }
    deleteWithGrace("old");
    given(pod("new").fraction("0.9"));
    assertThat(fate("new")).isEqualTo("Budget");

    pass(Duration.ofSeconds(30));

    assertThat(fate("new")).isEqualTo("a1y");
    assertThat(charged()).isEqualTo(900);
    world.restart().settle();
    assertThat(charged()).isEqualTo(900);
  }

  @Test
  void aPodThatIsStuckOnAReadyNodeStillCostsAndSoDoesOneWhoseNodeComesBack() {
    given(host("a1x", 1), host("a1y", 1), budget("team").limit("total", 1), pod("old").gpus(1));
    deleteWithGrace("old");
    pass(Duration.ofMinutes(1));
    assertThat(charged()).isEqualTo(1000);

    given(host("a1x", 1).notReady());
    assertThat(charged()).isZero();
    assertThat(world.scheduler.ledger().node("a1x").free(Resources.GPU)).isZero();

    given(host("a1x", 1));
    assertThat(charged()).isEqualTo(1000);
  }

  @Test
  void aGangWithAFullBudgetMovesTheDeadPodsSlotAndNobodyElseGetsItsCharge() {
    given(budget("team").limit("total", 2));
    hosts(1, "a1x", "a1y", "a1z");
    runJob(2, IN_RACK);
    given(host("a1y", 1).notReady(), pod("other").gpus(1));
    deleteWithGrace("j1");
    given(ofJob("j1-again", 1));

    pass(Duration.ofSeconds(30));

    assertThat(fate("j1-again")).isEqualTo("a1z");
    assertThat(fate("other")).isEqualTo("Budget");
  }
}
