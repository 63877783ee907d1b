package dev.berth.pods;

import static dev.berth.testing.Calls.DELETE;
import static dev.berth.testing.Calls.MAP;
import static dev.berth.testing.Calls.RELEASE;
import static dev.berth.testing.Calls.RESERVE;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.kube.client.KubeApi;
import dev.berth.testing.Calls;
import dev.berth.testing.Fault;
import dev.berth.testing.FaultProxy;
import dev.berth.testing.FaultProxy.Call;
import dev.berth.testing.Jar;
import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Failed writes, lost replies, broken watches and crashes. */
class FaultsIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void berthIsKilledBetweenReservingAndUngating(@TempDir Path dir) throws IOException {
    cluster.add(node("a", 1));
    Fault.Hold hold = Fault.hold();
    cluster.proxy().on(RELEASE, hold, 1);
    try (Jar berth = cluster.startJar(dir)) {
      cluster.add(pod("p").fraction("0.5"));
      hold.awaitHeld();
      berth.kill();
      hold.drop();
    }
    assertThat(cluster.reservations()).hasSize(1);

    Pod pod = cluster.start().awaitRunning("p");
    cluster.awaitSettled();
    assertThat(cluster.reservations())
        .singleElement()
        .extracting(r -> r.getMetadata().getLabels().get(KaiNames.GROUP))
        .isEqualTo(pod.getMetadata().getLabels().get(KaiNames.GROUP));
  }

  @Test
  void groupLabelsLeftOnAGatedPodAreRemovedAtStartUp() {
    cluster.start().add(pod("p").fraction("0.5")).awaitWaiting("p", "Capacity");
    cluster.stop();
    cluster
        .podNamed("p")
        .edit(
            pod ->
                new PodBuilder(pod)
                    .editMetadata()
                    .addToLabels(KaiNames.GROUP_PREFIX + "old", "old")
                    .endMetadata()
                    .build());
    cluster
        .add(node("a", 1))
        .add(
            pod("gpu-reservation-old")
                .in(TestCluster.RESERVATIONS)
                .on("a")
                .labelled(KaiNames.GROUP, "old")
                .spec(
                    """
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers: [{name: c, image: x, resources: {limits: {nvidia.com/gpu: 1}}, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]
        """));
    assertThat(cluster.start("reservation.timeout=1h").awaitRunning("p").getMetadata().getLabels())
        .containsOnlyKeys(KaiNames.GROUP);
    assertThat(cluster.reservations()).hasSize(1);
  }

  @Test
  void everyWriteSurvivesALostReplyAndAServerError() {
    cluster.add(node("a", 1)).start();
    for (Predicate<Call> write : List.of(RESERVE, MAP, RELEASE, DELETE)) {
      cluster.proxy().on(write, Fault.status(500), 1);
      cluster.proxy().on(write, Fault.loseReply(), 1);
    }
    cluster.add(pod("p").fraction("0.5")).awaitRunning("p");
    cluster.awaitSettled();
    assertThat(cluster.get("/metrics")).contains("berth_rollbacks_total 0.0");
    assertThat(cluster.reservations()).hasSize(1);
  }

  @Test
  void aWriteThatMayHaveLandedKeepsItsGpuUntilALiveReadSettlesIt() {
    cluster
        .add(node("a", 1))
        .start()
        .add(pod("q").gpus(1).spec("schedulingGates: [{name: example.io/later}]"))
        .awaitWaiting("q", "OtherGates");
    Predicate<Call> read = Calls.of("GET", "/pods/p");
    Fault.Hold hold = Fault.hold();
    cluster.proxy().on(RELEASE, Fault.status(504), 1);
    cluster.proxy().on(read, Fault.status(500), KubeApi.TRIES);
    cluster.proxy().on(read, hold, 1);
    cluster.add(pod("p").gpus(1));
    hold.awaitHeld();
    cluster
        .podNamed("q")
        .edit(
            pod ->
                new PodBuilder(pod)
                    .editSpec()
                    .removeMatchingFromSchedulingGates(gate -> !gate.getName().equals(Names.GATE))
                    .endSpec()
                    .build());
    cluster.awaitWaiting("q", "Capacity");

    hold.release();
    cluster.awaitRunning("p");
  }

  @Test
  void aReleaseThatIsRefusedIsRolledBackExplainedAndTriedAgain() {
    cluster.add(node("a", 1)).start();
    cluster.proxy().on(RELEASE, Fault.status(403), Integer.MAX_VALUE);
    assertThat(cluster.add(pod("p").fraction("0.5")).awaitWaiting("p", "WriteFailed"))
        .contains("could not release the pod", "403");
    eventually(
        () -> {
          assertThat(cluster.reservations()).isEmpty();
          assertThat(
                  cluster.admin().configMaps().inNamespace(cluster.namespace()).list().getItems())
              .noneMatch(map -> map.getMetadata().getName().contains("shared-gpu"));
        });
    cluster.proxy().clear();
    cluster.awaitRunning("p");
  }

  @Test
  void aConflictIsReadLiveAndAChangedPodIsDecidedAgain() {
    cluster.add(node("a", 1), node("b", 2).labelled("pool", "x")).start();
    Fault.Hold hold = Fault.hold();
    cluster.proxy().on(RELEASE, hold, 1);
    cluster.add(pod("p").gpus(1));
    hold.awaitHeld();
    cluster
        .podNamed("p")
        .edit(
            pod -> new PodBuilder(pod).editSpec().addToNodeSelector("pool", "x").endSpec().build());
    hold.release();
    assertThat(cluster.awaitNode("p")).isEqualTo("b");
  }

  @Test
  void workOnOneGroupNeverOverlaps() {
    cluster.add(node("a", 1), node("b", 2)).start();
    Fault.Hold hold = Fault.hold();
    cluster.proxy().on(RESERVE, hold, 1);
    cluster.add(pod("first").fraction("0.3"), pod("second").fraction("0.3"));
    hold.awaitHeld();
    cluster.awaitWaiting("second", "Reserving");
    cluster.podNamed("first").delete();
    cluster.podNamed("second").delete();

    // Another group is reserved meanwhile, and this one's clean-up waits behind its create.
    cluster.add(pod("other").fraction("0.3").devices(2)).awaitRunning("other");
    assertThat(cluster.proxy().calls()).filteredOn(DELETE).isEmpty();
    hold.release();
    eventually(() -> assertThat(cluster.proxy().calls()).filteredOn(DELETE).isNotEmpty());
    eventually(
        () ->
            assertThat(cluster.reservations())
                .extracting(pod -> pod.getSpec().getNodeName())
                .containsExactly("b", "b"));
    assertThat(cluster.reservationsMade()).isEqualTo(3);
  }

  @Test
  void aLaneThatIsAheadOfTheWatchMakesAndDeletesNothingTwice() {
    cluster.add(node("a", 1).cordoned()).start("reservation.timeout=2s");
    cluster.add(pod("p").fraction("0.3"), pod("q").fraction("0.3")).awaitWaiting("q", "Capacity");
    Fault.Hold hold = Fault.hold();
    cluster.proxy().on(RESERVE, hold, 1);
    cluster
        .admin()
        .nodes()
        .withName("a")
        .edit(node -> new NodeBuilder(node).editSpec().withUnschedulable(false).endSpec().build());
    hold.awaitHeld();
    cluster.proxy().pauseWatches();
    hold.release();

    cluster.awaitWaiting("q", "NodeRejected");
    eventually(() -> assertThat(cluster.reservations()).isEmpty());
    assertThat(cluster.reservationsMade()).isEqualTo(1);
  }

  @Test
  void aPodDeletedWhileTheWatchIsDownFreesItsGpusAtTheRelist() {
    cluster.add(node("a", 8)).start().add(pod("old").gpus(8)).awaitRunning("old");
    cluster.add(pod("new").gpus(8)).awaitWaiting("new", "Capacity");
    cluster.proxy().cutWatches();
    eventually(() -> assertThat(cluster.get("/readyz")).startsWith("503").contains("pods"));
    cluster.podNamed("old").withGracePeriod(0).delete();
    cluster.proxy().restoreWatches();
    cluster.awaitRunning("new");
    eventually(() -> assertThat(cluster.get("/readyz")).isEqualTo("200 ok\n"));
  }

  @Test
  void nothingIsDecidedUntilEveryWatchHasSynced() {
    cluster.add(node("a", 1)).start().add(pod("old").gpus(1)).awaitRunning("old");
    cluster.add(pod("new").gpus(1)).awaitWaiting("new", "Capacity");
    cluster.stop();
    cluster.podNamed("old").withGracePeriod(0).delete();
    long releases = cluster.proxy().calls().stream().filter(RELEASE).count();
    Fault.Hold hold = Fault.hold();
    cluster.proxy().on(call -> call.isList() && call.path().endsWith("/storageclasses"), hold, 1);

    cluster.startUnsynced();
    eventually(
        () -> assertThat(cluster.get("/readyz")).isEqualTo("503 still listing storageclasses\n"));
    assertThat(cluster.get("/healthz")).isEqualTo("200 ok\n");
    assertThat(cluster.proxy().calls().stream().filter(RELEASE).count()).isEqualTo(releases);
    hold.release();
    cluster.awaitRunning("new");
    cluster.awaitSettled();
  }

  @Test
  void aWatchThatHasGoneSilentIsOpenedAgain() {
    Predicate<FaultProxy.Call> podWatch = Calls.of("GET", "/pods").and(FaultProxy.Call::isWatch);
    cluster.add(node("a", 1)).start("api.watchSilence=2s");
    cluster.proxy().pauseWatches();
    long before = cluster.proxy().calls().stream().filter(podWatch).count();
    cluster.add(pod("p").gpus(1));

    eventually(
        () ->
            assertThat(cluster.proxy().calls())
                .filteredOn(podWatch)
                .hasSizeGreaterThan((int) before));

    cluster.proxy().resumeWatches();
    cluster.awaitRunning("p");
  }
}
