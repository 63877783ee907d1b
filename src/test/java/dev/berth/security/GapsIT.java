package dev.berth.security;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.cli.Controller;
import dev.berth.config.Settings;
import dev.berth.testing.Custom;
import dev.berth.testing.Fault;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import dev.berth.testing.Yaml;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Budgets, rights and Leases that come and go. */
class GapsIT {
  private static final String CRD = "k8s/crds/gpubudgets.yaml";

  @RegisterExtension final TestCluster cluster = new TestCluster();
  @TempDir Path dir;

  @Test
  void aBudgetThatIsReplacedLetsNothingThrough() throws IOException {
    Custom budget = backlogUnderABudget("1h");
    Path file = Files.writeString(dir.resolve("budget.json"), Yaml.json(budget.build()).encode());

    cluster.kubectl("delete", "gpubudget", cluster.namespace());
    cluster.add(pod("during").gpus(1)).awaitWaiting("during", "Budget");
    cluster.kubectl("create", "-f", file.toString());
    cluster.kubectl("replace", "--force", "-f", file.toString());
    cluster.add(pod("after").gpus(1)).awaitWaiting("after", "Budget");

    assertThat(cluster.pods()).filteredOn(TestCluster::isRunning).hasSize(1);
  }

  @Test
  void aLostCrdStopsEveryNamespaceAlsoAfterARestart() {
    backlogUnderABudget("1s");
    try {
      cluster.kubectl("delete", "-f", CRD);
      assertThat(cluster.awaitWaiting("waits", "BudgetsUnavailable"))
          .contains("gpubudgets.berth.dev is missing");
      cluster.stop();
      cluster
          .start("budgets.deleteGrace=1s")
          .add(pod("later").gpus(1))
          .awaitWaiting("later", "BudgetsUnavailable");
      assertThat(cluster.berth("why", "pod/later", "-n", cluster.namespace()).out())
          .contains("install the missing CRD");
    } finally {
      cluster.kubectl("apply", "-f", CRD);
    }
    cluster.awaitRunning("waits");
  }

  @Test
  void theDefaultBudgetTakesOverFromADeletedOneAndDoctorAdvisesACapOnShares() {
    cluster.add(node("a", 8)).add(budget(cluster.namespace()).limit("total", 0));
    cluster.start(
        "budgets.deleteGrace=1s", "budgets.default={total: 1}", "sharing.minFraction=0.05");
    cluster.add(pod("p").gpus(1)).awaitWaiting("p", "Budget");
    assertThatThrownBy(() -> cluster.add(pod("tiny").fraction("0.001")))
        .hasMessageContaining("less than this cluster's least, 0.05");

    cluster.kubectl("delete", "gpubudget", cluster.namespace());
    cluster.awaitRunning("p");

    assertThat(cluster.add(pod("q").gpus(1)).awaitWaiting("q", "Budget")).contains("(default)");
    assertThatThrownBy(() -> cluster.add(pod("r").gpus(1).on("a")))
        .hasMessageContaining("spec.nodeName would bypass");
    eventually(
        () ->
            assertThat(cluster.berth("status").out()).contains(cluster.namespace() + " (default)"));
    assertThat(cluster.berth("doctor").out()).doesNotContain("sharedGPUs");
    assertThat(cluster.berth("doctor", "--set=sharing.minFraction=0").out())
        .contains("add the limit sharedGPUs");
  }

  @Test
  void aJobThatItsQuotaCanNeverCompleteHoldsNoSlots() {
    cluster
        .add(node("a", 8))
        .start()
        .create(
            """
        {apiVersion: v1, kind: ResourceQuota, metadata: {name: one}, spec: {hard: {pods: 1}}}
        """);
    eventually(() -> assertThat(cluster.kubectl("get", "resourcequota/one")).contains("pods: 0/1"));
    cluster.create(
        """
        apiVersion: batch/v1
        kind: Job
        metadata: {name: hoard}
        spec:
          parallelism: 8
          template:
            metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: "true"}}
            spec: {restartPolicy: Never, containers: [{name: main, image: workload}]}
        """);

    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpugangs", "-o=wide"))
                .contains("Pending", "needs 8 pods, and ResourceQuota one allows 1"));
  }

  @Test
  void nothingIsDecidedOnAWatchThatIsNoLongerAllowed() {
    backlogUnderABudget("1s");
    cluster
        .proxy()
        .on(
            call -> call.method().equals("GET") && call.path().endsWith("/gpubudgets"),
            Fault.status(403),
            Integer.MAX_VALUE);
    cluster.proxy().cutWatches();
    cluster.proxy().restoreWatches();
    eventually(
        () ->
            assertThat(cluster.get("/readyz"))
                .startsWith("503")
                .contains("gpubudgets", "403")
                .doesNotContain("pods"));
    assertThat(cluster.get("/metrics")).contains("berth_watch_down{resource=\"gpubudgets\"} 1.0");

    // On the budget that it last saw, Berth would now release the waiter.
    cluster.kubectl(
        "patch",
        "gpubudget",
        cluster.namespace(),
        "--type=merge",
        "-p",
        "spec: {limits: {total: 0}}");
    cluster.kubectl("delete", "pod/runs");
    cluster.proxy().clear();

    eventually(
        () ->
            assertThat(cluster.awaitWaiting("waits", "Budget"))
                .contains("the limit is 0, and 0 are in use"));
  }

  @Test
  void anOptionalKindThatIsNoLongerAllowedIsForgottenAndTheRestGoesOn() {
    cluster.installKind("kueue.x-k8s.io", "v1beta2", "Workload");
    cluster.add(node("a", 8)).start();
    cluster
        .proxy()
        .on(call -> call.path().endsWith("/workloads"), Fault.status(403), Integer.MAX_VALUE);
    cluster.proxy().cutWatches();
    cluster.proxy().restoreWatches();

    eventually(
        () ->
            assertThat(cluster.get("/metrics"))
                .contains("berth_watch_down{resource=\"workloads\"} 1.0"));
    cluster.add(pod("p").gpus(1)).awaitRunning("p");
    eventually(() -> assertThat(cluster.get("/readyz")).startsWith("200"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"leaderElection.namespace=default", "leaderElection.enabled=false"})
  void aSecondInstallationRefusesToStartUntilTheFirstHasStopped(String setting) {
    cluster.start();
    Settings second =
        Settings.load(
            null,
            List.of(
                "kubeconfig=" + SharedSandbox.get().adminKubeconfig(),
                "http.host=127.0.0.1",
                "http.port=0",
                "admission.enabled=false",
                setting));

    assertThatThrownBy(() -> Controller.start(second, null, null).close())
        .hasMessageContaining("holds the Lease berth-system/berth");

    cluster.stop();
    try (Controller berth = Controller.start(second, null, null)) {
      assertThat(berth.leading()).succeedsWithin(Duration.ofSeconds(90));
    }
  }

  private Custom backlogUnderABudget(String grace) {
    Custom budget = budget(cluster.namespace()).limit("total", 2);
    cluster.add(node("a", 8)).add(budget).start("budgets.deleteGrace=" + grace);
    cluster.add(pod("runs").gpus(2)).awaitRunning("runs");
    cluster.add(pod("waits").gpus(2)).awaitWaiting("waits", "Budget");
    return budget;
  }
}
