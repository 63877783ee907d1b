package dev.berth.election;

import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.cli.Controller;
import dev.berth.config.Settings;
import dev.berth.testing.Calls;
import dev.berth.testing.Cli;
import dev.berth.testing.Fault;
import dev.berth.testing.FaultProxy.Call;
import dev.berth.testing.Http;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Two replicas, and the Lease between them. */
class FailoverIT {
  private static final Predicate<Call> RENEWAL = Calls.of("PATCH", "/leases/berth");

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void aStandbyKeepsTheLedgerAndTakesOverWithoutWaitingForTheLease() {
    cluster.add(node("a", 1)).start("leaderElection.leaseDuration=1h");
    try (Controller standby = standby()) {
      cluster.add(pod("first").gpus(1)).awaitRunning("first");
      cluster.add(pod("second").gpus(1)).awaitWaiting("second", "Capacity");
      eventually(
          () ->
              assertThat(Http.get(standby.httpPort(), "/metrics"))
                  .contains("berth_leader 0.0")
                  .containsPattern("berth_class_used_gpus\\{.*} 1.0"));
      assertThat(Http.get(standby.httpPort(), "/readyz")).startsWith("200");
      int term = termOf(cluster.podNamed("first").get());

      cluster.stop();
      cluster.podNamed("first").delete();

      assertThat(termOf(cluster.awaitRunning("second"))).isEqualTo(term + 1);
    }
  }

  @Test
  void aNewLeaderDecidesNothingUntilItsWatchHasShownWhatWasWrittenBefore() {
    Fault.Hold lease = Fault.hold();
    cluster.proxy().on(Calls.TAKE_LEASE, lease, Integer.MAX_VALUE);
    cluster.add(node("a", 1)).startUnsynced("leaderElection.leaseDuration=1h").synced().join();
    cluster.add(pod("waiter").gpus(1));
    eventually(() -> assertThat(cluster.get("/readyz")).startsWith("200"));
    cluster.proxy().pauseWatches();
    cluster.add(pod("unseen").gpus(1).on("a"));

    lease.release();
    eventually(
        () ->
            assertThat(cluster.proxy().calls())
                .filteredOn(Calls.LIST_PODS.and(call -> call.status() == 200))
                .hasSize(2));
    assertThat(cluster.get("/metrics")).contains("berth_leader 0.0");
    cluster.proxy().resumeWatches();

    cluster.awaitWaiting("waiter", "Capacity");
    assertThat(cluster.proxy().calls()).noneMatch(Calls.RELEASE);
  }

  /** On a large cluster, a second list beside the first would double the time to start. */
  @Test
  void aListFromBeforeTheLeaseWasWonIsBegunAgainAndIsTheOnlyOneNeeded() {
    Fault.Hold list = Fault.hold();
    Fault.Hold lease = Fault.hold();
    cluster.proxy().on(Calls.LIST_PODS, list, 1);
    cluster.proxy().on(Calls.TAKE_LEASE, lease, Integer.MAX_VALUE);
    Controller berth = cluster.add(node("a", 1)).startUnsynced("leaderElection.leaseDuration=1h");
    list.awaitHeld();

    lease.release();

    berth.leading().orTimeout(90, TimeUnit.SECONDS).join();
    cluster.add(pod("p").gpus(1)).awaitRunning("p");
    assertThat(cluster.proxy().calls()).filteredOn(Calls.LIST_PODS).hasSize(2);
  }

  @Test
  void aLeaderThatCannotRenewStopsWritingAndStillServesTheWebhook() {
    cluster.add(node("a", 1)).start("leaderElection.leaseDuration=3s");
    cluster.proxy().on(RENEWAL, Fault.status(500), Integer.MAX_VALUE);
    eventually(() -> assertThat(cluster.get("/metrics")).contains("berth_leader 0.0"));

    cluster.add(pod("p").gpus(1));
    try (Controller standby = standby()) {
      standby.leading().orTimeout(90, TimeUnit.SECONDS).join();
      cluster.awaitRunning("p");
    }

    assertThat(cluster.proxy().calls()).noneMatch(Calls.RELEASE);
  }

  @Test
  void decisionsThatArriveAfterTheirTermAreRefused() {
    Predicate<Call> decision =
        Calls.RELEASE
            .or(Calls.RESERVE)
            .or(Calls.of("POST", "/gpugangs"))
            .or(Calls.of("PATCH", "/gpuclaims/c/status"));
    Fault.Hold late = Fault.hold();
    cluster.add(node("a", 8)).add(gpuClass("h100")).start("api.timeout=2m");
    cluster.proxy().on(decision, late, Integer.MAX_VALUE);
    cluster
        .add(
            pod("whole").gpus(1), pod("half").fraction("0.5"), pod("member").gpus(1).inGang("g", 1))
        .add(claim("c", "h100", 1));
    eventually(() -> assertThat(late.held()).hasSize(4));

    int term = Integer.parseInt(lease("get", "-o=jsonpath={.spec.leaseTransitions}"));
    lease(
        "patch",
        "--type=merge",
        "-p",
        "spec: {holderIdentity: next, leaseDurationSeconds: 3600, leaseTransitions: "
            + (term + 1)
            + "}");
    try {
      eventually(
          () ->
              assertThat(
                      Cli.run("doctor", "--kubeconfig=" + SharedSandbox.get().adminKubeconfig())
                          .out())
                  .contains("next leads")
                  .doesNotContain("earlier term"));
      late.release();

      eventually(
          () ->
              assertThat(cluster.proxy().calls())
                  .filteredOn(decision)
                  .extracting(Call::status)
                  .containsExactly(403, 403, 403, 403));
      eventually(
          () ->
              assertThat(cluster.get("/metrics"))
                  .as("a former leader has no backlog")
                  .doesNotContainPattern("berth_queue_depth\\{.*} [1-9]"));
    } finally {
      lease("patch", "--type=merge", "-p", "spec: {holderIdentity: ''}");
    }
    Stream.of("whole", "half", "member")
        .forEach(name -> assertThat(termOf(cluster.awaitRunning(name))).isEqualTo(term + 2));
  }

  private String lease(String verb, String... flags) {
    return cluster.kubectl(
        Stream.concat(Stream.of(verb, "lease/berth", "-n", Names.NAMESPACE), Stream.of(flags))
            .toArray(String[]::new));
  }

  private Controller standby() {
    return Controller.start(
        Settings.load(null, cluster.settings("admission.port=0")),
        SharedSandbox.get().berthKubeconfig(),
        null);
  }

  private static int termOf(Pod pod) {
    return Integer.parseInt(pod.getMetadata().getAnnotations().get(Names.TERM));
  }
}
