package dev.berth.core.scheduler;

import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which nodes take sharers, by the labels and the status that real ones have. */
class StockNodesTest {
  private final World world = new World();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      nvidia.com/mig.strategy: single, nvidia.com/gpu.product: NVIDIA-L4, nvidia.com/gpu.replicas: "1" | Ubuntu |
      nvidia.com/mig.strategy: mixed, nvidia.com/gpu.product: NVIDIA-H100 | Ubuntu |
      nvidia.com/mig.strategy: single, nvidia.com/gpu.product: NVIDIA-H100-MIG-1g.10gb | Ubuntu | MIG
      nvidia.com/mig.strategy: single | Ubuntu | MIG
      cloud.google.com/gke-gpu-partition-size: 1g.5gb, berth.dev/sharing: "true" | COS | MIG
      nvidia.com/gpu.replicas: "4" | Ubuntu | time-sliced
      cloud.google.com/gke-max-shared-clients-per-gpu: "2" | COS | time-sliced
      cloud.google.com/gke-accelerator: nvidia-l4 | COS | GKE
      cloud.google.com/gke-accelerator: nvidia-l4, gke-no-default-nvidia-gpu-device-plugin: "true" | COS |
      zone: a | Bottlerocket OS 1.62.0 | Bottlerocket
      berth.dev/sharing: "true" | Bottlerocket OS 1.62.0 |
      berth.dev/sharing: "false" | Ubuntu | berth.dev/sharing=false
      """)
  void aShareGoesOnlyWhereItWouldGetItsGpuAndAWholeGpuAnywhere(
      String labels, String os, String cause) {
    world
        .add(
            node("a", 2)
                .with(
                    "{metadata: {labels: {%s}}, status: {nodeInfo: {osImage: %s}}}"
                        .formatted(labels, os)))
        .add(pod("half").fraction("0.5"), pod("whole").gpus(1))
        .settle();

    assertThat(world.pin("whole")).isEqualTo("a");
    if (cause == null) {
      assertThat(world.pin("half")).isEqualTo("a");
    } else {
      assertThat(world.condition("half").message()).contains(cause);
    }
  }

  @Test
  void noSharerJoinsAGpuThatMayBeTheUnhealthyOne() {
    world.add(node("a", 2)).add(pod("first").fraction("0.3")).settle();

    world.add(node("a", 1).unhealthy(1)).add(pod("second").fraction("0.3")).settle();
    assertThat(world.condition("second").message()).contains("has an unhealthy GPU");

    world.add(node("b", 1)).settle();
    assertThat(world.pin("second")).isEqualTo("b");
  }

  @Test
  void sharersJoinAgainOnceTheGpuIsBack() {
    world.add(node("a", 2)).add(pod("first").fraction("0.3")).settle();
    world.add(node("a", 1).unhealthy(1)).add(pod("second").fraction("0.3")).settle();

    world.add(node("a", 2)).settle();

    assertThat(world.pin("second")).isEqualTo("a");
    assertThat(world.reservations()).hasSize(1);
  }
}
