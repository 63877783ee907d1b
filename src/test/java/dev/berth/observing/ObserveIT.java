package dev.berth.observing;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.testing.Cli;
import dev.berth.testing.FaultProxy;
import dev.berth.testing.Jar;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class ObserveIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();
  @TempDir Path dir;

  @Test
  void anObserverGatesAndWritesNothingAndSaysWhatItWouldDo() {
    cluster
        .add(node("a", 4))
        .add(gpuClass("h100"), budget(cluster.namespace()).limit("total", 2))
        .start("mode=observe");

    cluster.add(pod("within").gpus(2)).awaitRunning("within");
    awaitVerdicts("Placed", 1);
    cluster.add(pod("beyond").gpus(1)).awaitRunning("beyond");
    awaitVerdicts("Budget", 1);
    cluster.add(claim("c", "h100", 1));
    awaitVerdicts("Budget", 2);

    assertThat(cluster.get("/metrics")).containsPattern("berth_budget_used_gpus\\{.*total\"} 3.0");
    assertThat(
            Cli.run(
                    "status",
                    "--set=mode=observe",
                    "-o=json",
                    "--kubeconfig=" + SharedSandbox.get().adminKubeconfig())
                .json()
                .getJsonArray("budgets")
                .encode())
        .contains("\"used\":3");
    assertThat(cluster.pods())
        .allSatisfy(
            pod ->
                assertThat(pod.getMetadata().getAnnotations())
                    .doesNotContainKeys(Names.NODE, Names.CHARGE));
    assertThat(cluster.proxy().calls()).extracting(FaultProxy.Call::method).containsOnly("GET");
    cluster.stop();
  }

  @Test
  void anObserverSaysWhomItWouldEvict() throws IOException {
    String lender = cluster.newNamespace();
    cluster
        .add(node("a", 1))
        .add(budget(cluster.namespace()).weight(1), budget(lender).guaranteed(1));
    try (Jar observer = cluster.startJar(dir, "mode=observe", "fairness.minRunTime=0s")) {
      cluster.add(pod("borrower").gpus(1)).awaitRunning("borrower");
      observer.awaitOutput("borrower would go to node a");
      cluster.add(pod("owner").in(lender).gpus(1));
      observer.awaitOutput(
          "owner.*Berth would evict pod %s/borrower .Reclaim".formatted(cluster.namespace()));
      assertThat(cluster.proxy().calls()).extracting(FaultProxy.Call::method).containsOnly("GET");
    }
  }

  private void awaitVerdicts(String verdict, int count) {
    eventually(
        () ->
            assertThat(cluster.get("/metrics"))
                .contains("berth_observed_total{verdict=\"%s\"} %d.0".formatted(verdict, count)));
  }
}
