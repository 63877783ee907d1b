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
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ObserveIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();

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

  private void awaitVerdicts(String verdict, int count) {
    eventually(
        () ->
            assertThat(cluster.get("/metrics"))
                .contains("berth_observed_total{verdict=\"%s\"} %d.0".formatted(verdict, count)));
  }
}
