package dev.berth.pods;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.testing.TestCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class UnitSizesIT {
  private static final String SLICE = "nvidia.com/mig-1g.10gb";

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void sevenSlicesRunOnABudgetOfOneOnceDoctorsAdviceIsTaken() throws IOException {
    cluster
        .add(node("a", 0).has(SLICE, "14"))
        .add(budget(cluster.namespace()).limit("total", 1))
        .start();
    assertThat(cluster.berth("doctor").out()).contains("counts against no total", "unitSize: 142m");
    for (Object size : List.of(0, 2, "0m", "1001m", "0.0001", "half")) {
      assertThatThrownBy(() -> cluster.add(gpuClass("bad").spec("unitSize", size)))
          .hasMessageContaining("unitSize must be");
    }

    cluster.create(Files.readString(Path.of("docs/examples/mig-class.yaml")));
    eventually(
        () ->
            assertThat(
                    cluster
                        .admin()
                        .resource(pod("p").in(cluster.namespace()).limit(SLICE, "1").build())
                        .dryRun()
                        .create()
                        .getSpec()
                        .getSchedulingGates())
                .isNotEmpty());
    IntStream.range(0, 8).forEach(i -> cluster.add(pod("p" + i).limit(SLICE, "1")));
    cluster.awaitWaiting("p7", "Budget");
    eventually(() -> assertThat(cluster.pods()).filteredOn(TestCluster::isRunning).hasSize(7));
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpubudget", cluster.namespace()))
                .contains("total 0.994/1"));
    assertThat(cluster.berth("doctor").out()).doesNotContain("unitSize");
  }
}
