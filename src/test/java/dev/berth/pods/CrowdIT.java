package dev.berth.pods;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.LongRun;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.Quantity;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Many pods at once, judged from API objects alone. */
class CrowdIT {
  private static final int GPUS = 8;
  private static final int GPU_MIB = 40_000;
  private static final int CORES = 24;

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  @LongRun
  void twoHundredMixedPodsAreEachRunningOrReallyDoNotFitAndLeaveNothingBehind() {
    IntStream.range(0, 8)
        .forEach(
            i ->
                cluster.add(
                    node("n" + i, GPUS).gpuMemory(GPU_MIB).has("cpu", Integer.toString(CORES))));
    Random random = new Random(7);
    cluster
        .start()
        .addAtOnce(IntStream.range(0, 200).mapToObj(i -> mixed("p" + i, random)).toList());
    eventually(
        () -> {
          List<Pod> pods = cluster.pods();
          List<Pod> running = pods.stream().filter(TestCluster::isRunning).toList();
          List<Pod> waiting = pods.stream().filter(pod -> !TestCluster.isRunning(pod)).toList();
          assertThat(running).hasSizeGreaterThan(60);
          assertThat(waiting)
              .isNotEmpty()
              .allSatisfy(
                  pod ->
                      assertThat(TestCluster.waiting(pod).map(PodCondition::getReason))
                          .contains("Capacity"));
          IntStream.range(0, 8)
              .forEach(
                  i ->
                      assertThat(waiting)
                          .as("waiting, though n%d has room", i)
                          .noneMatch(pod -> fits(pod, "n" + i, running)));
        });
    cluster.awaitSettled();

    cluster.deletePods(30);
    eventually(
        () -> {
          assertThat(cluster.reservations()).isEmpty();
          assertThat(
                  cluster.admin().configMaps().inNamespace(cluster.namespace()).list().getItems())
              .noneMatch(map -> map.getMetadata().getName().contains("shared-gpu"));
        });
  }

  private static TestPod mixed(String name, Random random) {
    TestPod pod = pod(name).limit("cpu", Integer.toString(1 + random.nextInt(2)));
    return switch (random.nextInt(10)) {
      case 0 -> pod.gpus(1 + random.nextInt(3));
      case 1 -> pod.fraction("0." + (1 + random.nextInt(6))).devices(2);
      case 2, 3, 4 -> pod.memory(1000 * (1 + random.nextInt(30)));
      default -> pod.fraction("0." + (1 + random.nextInt(8)));
    };
  }

  private static boolean fits(Pod pod, String node, List<Pod> running) {
    List<Pod> there =
        running.stream().filter(other -> node.equals(other.getSpec().getNodeName())).toList();
    Map<String, Integer> usedMib = new HashMap<>();
    there.forEach(
        other ->
            other
                .getMetadata()
                .getLabels()
                .values()
                .forEach(group -> usedMib.merge(group, mib(other), Integer::sum)));
    int freeGpus =
        GPUS
            - usedMib.size()
            - there.stream().mapToInt(other -> limit(other, "nvidia.com/gpu")).sum();
    if (there.stream().mapToInt(other -> limit(other, "cpu")).sum() + limit(pod, "cpu") > CORES) {
      return false;
    }
    if (mib(pod) == 0) {
      return limit(pod, "nvidia.com/gpu") <= freeGpus;
    }
    int devices =
        Integer.parseInt(
            pod.getMetadata().getAnnotations().getOrDefault("gpu-fraction-num-devices", "1"));
    return freeGpus + usedMib.values().stream().filter(used -> used + mib(pod) <= GPU_MIB).count()
        >= devices;
  }

  private static int mib(Pod pod) {
    Map<String, String> annotations = pod.getMetadata().getAnnotations();
    return Integer.parseInt(annotations.getOrDefault("gpu-memory", "0"))
        + new BigDecimal(annotations.getOrDefault("gpu-fraction", "0"))
            .multiply(BigDecimal.valueOf(GPU_MIB))
            .intValueExact();
  }

  private static int limit(Pod pod, String resource) {
    return pod.getSpec()
        .getContainers()
        .get(0)
        .getResources()
        .getLimits()
        .getOrDefault(resource, new Quantity("0"))
        .getNumericalAmount()
        .intValueExact();
  }
}
