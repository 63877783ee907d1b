package dev.berth.pods;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Rollouts and successors, through the real Deployment controller. */
class ServingIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void theDocumentedServerRollsOutThroughItsSurgeAndWithoutOneKeepsItsGpusFromAWaiter()
      throws IOException {
    String namespace = cluster.namespace();
    String manifest =
        Files.readString(Path.of("docs/examples/model-server.yaml")).split("---\n", 2)[1];
    cluster
        .add(node("a", 4), node("b", 4))
        .start("serving.successorFor=1h")
        .create(manifest.replace(": inference", ": " + namespace));
    awaitRolledOut("");
    cluster.add(pod("other").gpus(1)).awaitWaiting("other", "Budget");

    cluster.kubectl("set", "env", "deployment/model", "VERSION=2");
    awaitRolledOut("2");
    assertThat(replicas())
        .extracting(pod -> pod.getSpec().getNodeName())
        .containsExactlyInAnyOrder("a", "b");

    cluster.kubectl(
        "patch", "gpubudget", namespace, "--type=merge", "-p", "{\"spec\": {\"surge\": 0}}");
    // Berth has seen the edit once it shows one that comes later.
    cluster.kubectl(
        "patch",
        "gpubudget",
        namespace,
        "--type=merge",
        "-p",
        "{\"spec\": {\"limits\": {\"sharedGPUs\": 7}}}");
    eventually(
        () ->
            assertThat(
                    cluster.kubectl(
                        "get", "gpubudget", namespace, "-o=jsonpath={.status.remaining}"))
                .contains("sharedGPUs"));
    cluster.kubectl("set", "env", "deployment/model", "VERSION=3");
    eventually(
        () ->
            assertThat(replicas())
                .anyMatch(
                    pod ->
                        TestCluster.waiting(pod)
                            .filter(
                                why -> why.getMessage().contains("the rollout of Deployment model"))
                            .isPresent()));
    assertThat(cluster.berth("why", "deployment/model", "-n", namespace).out())
        .contains("set maxSurge: 0 and maxUnavailable: 1", "set surge: 1 in budget " + namespace);

    cluster.kubectl(
        "patch",
        "deployment/model",
        "-p",
        "{\"spec\": {\"strategy\": {\"rollingUpdate\": {\"maxSurge\": 0, \"maxUnavailable\": 1}}}}");
    awaitRolledOut("3");
    cluster.awaitWaiting("other", "Budget");

    cluster.kubectl("scale", "deployment/model", "--replicas=1");
    cluster.awaitRunning("other");
    eventually(
        () -> assertThat(cluster.get("/metrics")).contains("berth_holds{kind=\"successor\"} 0.0"));
  }

  private List<Pod> replicas() {
    return cluster.pods().stream()
        .filter(pod -> pod.getMetadata().getName().startsWith("model-"))
        .toList();
  }

  private void awaitRolledOut(String version) {
    eventually(
        () ->
            assertThat(replicas())
                .hasSize(2)
                .allMatch(
                    pod ->
                        TestCluster.isRunning(pod)
                            && pod.getSpec().getContainers().get(0).getEnv().stream()
                                .map(EnvVar::getValue)
                                .collect(Collectors.joining())
                                .equals(version)));
  }
}
