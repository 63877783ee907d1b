package dev.berth.intake;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.testing.Calls;
import dev.berth.testing.Fault;
import dev.berth.testing.LongRun;
import dev.berth.testing.TestCluster;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Lists of several pages, which come compressed and are read two at a time. */
class PagesIT {
  private static final int PODS = 1100;

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  @LongRun
  void everyPageCountsBeforeAnythingIsDecidedEvenIfOneFails() {
    cluster.add(node("a", PODS).has("pods", "2000").labelled(Names.SIMULATED, "false")).start();
    IntStream.range(0, PODS).parallel().forEach(i -> cluster.add(pod("p" + i).gpus(1).on("a")));
    cluster.add(pod("late").gpus(1)).awaitWaiting("late", "Capacity");
    cluster.stop();
    cluster.podNamed("p0").withGracePeriod(0).delete();
    cluster
        .proxy()
        .on(call -> String.valueOf(call.query()).contains("continue="), Fault.status(500), 1);
    cluster.start().add(pod("later").gpus(1)).awaitWaiting("later", "Capacity");
    assertThat(cluster.podNamed("late").get().getSpec().getSchedulingGates()).isEmpty();
    cluster.deletePods(0);
  }

  @Test
  @LongRun
  void aNewLeaderWhoseWatchHasPassedTheFirstPageReadsNoMore() {
    Fault.Hold lease = Fault.hold();
    Fault.Hold laterPages = Fault.hold();
    cluster.proxy().on(Calls.TAKE_LEASE, lease, Integer.MAX_VALUE);
    cluster.add(node("a", 1).has("pods", "2000").labelled(Names.SIMULATED, "false"));
    cluster.startUnsynced("leaderElection.leaseDuration=1h").synced().join();
    IntStream.range(0, PODS).parallel().forEach(i -> cluster.add(pod("p" + i).on("a")));
    cluster
        .proxy()
        .on(Calls.LIST_PODS.and(call -> call.query().matches(".*continue=[^&].*")), laterPages, 1);
    lease.release();
    laterPages.awaitHeld();

    cluster.add(pod("late").gpus(1));

    eventually(
        () -> assertThat(cluster.podNamed("late").get().getSpec().getNodeName()).isEqualTo("a"));
    cluster.deletePods(0);
  }
}
