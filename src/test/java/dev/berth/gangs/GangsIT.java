package dev.berth.gangs;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.api.GangNames;
import dev.berth.api.Names;
import dev.berth.testing.Calls;
import dev.berth.testing.Custom;
import dev.berth.testing.Fault;
import dev.berth.testing.Jar;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.DeletionPropagation;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Native gangs, through the real Job and StatefulSet controllers and the real scheduler. */
class GangsIT {
  private static final Path UPSTREAM = Path.of("../shared/upstream/kueue");
  private static final String JOB =
      """
      apiVersion: batch/v1
      kind: Job
      metadata: {name: %s}
      spec:
        completionMode: Indexed
        completions: %2$d
        parallelism: %2$d
        template:
          metadata: {annotations: {berth.dev/topology-required: rack}}
          spec:
            restartPolicy: Never
            containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]
      """;

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void kueuesExampleJobsRunUnchangedWithRanksInTheOrderOfTheTopology() throws IOException {
    assumeTrue(Files.exists(UPSTREAM), "skipped: Kueue's examples are not at " + UPSTREAM);
    String block = "cloud.provider.com/topology-block";
    String rack = "cloud.provider.com/topology-rack";
    // The names run against the order of the labels.
    for (int i = 0; i < 8; i++) {
      cluster.add(
          node("n" + (7 - i), 0)
              .has("cpu", "10")
              .labelled(block, "b" + i / 4)
              .labelled(rack, "r" + i / 2)
              .labelled(Names.HOSTNAME, "h" + i));
    }
    cluster.start("topology.levels=" + block + "," + rack);
    int pods = 0;
    for (Map.Entry<String, Integer> example :
        List.of(
            Map.entry("preferred", 40), Map.entry("required", 10), Map.entry("unconstrained", 6))) {
      String file = "sample-job-" + example.getKey() + ".yaml";
      cluster.create(Files.readString(UPSTREAM.resolve(file)));
      pods += example.getValue();
      awaitRunning(pods);
    }
    assertThat(hostsByRank("tas-sample-preferred"))
        .isEqualTo("n7".repeat(10) + "n6".repeat(10) + "n5".repeat(10) + "n4".repeat(10));
    assertThat(hostsByRank("tas-sample-required")).isEqualTo("n3".repeat(10));
    assertThat(hostsByRank("tas-sample-unconstrained")).isEqualTo("n2".repeat(6));
  }

  @Test
  void ofTwoJobsThatRaceForOneRackOneRunsWholeAndTheOtherFollows() {
    cluster.add(host("a1x", 2), host("a1y", 2), host("a2x", 2)).start(TestNode.LEVELS);
    TestCluster.atOnce(List.of("one", "two"), name -> cluster.create(JOB.formatted(name, 3)));
    awaitRunning(3);
    String winner = hostsByRank("one").isEmpty() ? "two" : "one";
    String loser = winner.equals("one") ? "two" : "one";
    assertThat(hostsByRank(winner)).isEqualTo("a1xa1xa1y");
    eventually(
        () ->
            assertThat(table())
                .containsPattern(winner + "-\\w+ +Job +Released +3 +rack a1")
                .containsPattern(
                    loser
                        + "-\\w+ +Job +Pending +3 +Capacity .*needs 3 pods in one rack; the best, a2, has room for 2"));
    cluster.awaitSettled();
    assertThat(cluster.proxy().calls())
        .filteredOn(Calls.RELEASE)
        .noneMatch(call -> call.path().contains(loser));

    cluster
        .admin()
        .batch()
        .v1()
        .jobs()
        .inNamespace(cluster.namespace())
        .withName(winner)
        .withPropagationPolicy(DeletionPropagation.BACKGROUND)
        .delete();
    eventually(() -> assertThat(hostsByRank(loser)).matches("a1xa1[xy]a1y"));
  }

  @Test
  void aReleaseOfAHundredPodsIsFinishedAfterAKillWithNoHostOverfull(@TempDir Path dir)
      throws IOException {
    IntStream.range(10, 35).forEach(i -> cluster.add(host("a1-" + i, 4)));
    Fault.Hold secondHalf = Fault.hold();
    cluster
        .proxy()
        .on(Calls.RELEASE.and(call -> call.path().matches(".*/big-[5-9]\\d-.*")), secondHalf, 1000);
    try (Jar berth = cluster.startJar(dir, TestNode.LEVELS)) {
      cluster.create(JOB.formatted("big", 100));
      secondHalf.awaitHeld();
      eventually(() -> assertThat(cluster.pods()).hasSize(100).anyMatch(TestCluster::isRunning));
      berth.kill();
    }
    secondHalf.drop();
    cluster.proxy().clear();
    assertThat(cluster.pods())
        .filteredOn(pod -> pod.getSpec().getSchedulingGates().isEmpty())
        .hasSizeBetween(1, 50);
    cluster.start(TestNode.LEVELS);
    awaitRunning(100);
    assertThat(hostsByRank("big"))
        .isEqualTo(
            IntStream.range(10, 35)
                .mapToObj(i -> ("a1-" + i).repeat(4))
                .collect(Collectors.joining()));
  }

  @Test
  void aJobThatAQuotaKeepsIncompleteSaysSoAndAFailedHostsRankMovesAlone() {
    cluster
        .add(host("a1w", 1), host("a1x", 1), host("a1y", 1), host("a1z", 1))
        .start(TestNode.LEVELS);
    cluster.create(
        "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 3}}}");
    Resource<ResourceQuota> quota =
        cluster.admin().resourceQuotas().inNamespace(cluster.namespace()).withName("q");
    eventually(() -> assertThat(quota.get().getStatus().getUsed()).isNotEmpty());
    cluster.add(pod("other")).create(JOB.formatted("j", 3));
    eventually(
        () -> assertThat(table()).contains("GangIncomplete", "1 of the gang's 3 pods is missing"));
    quota.delete();
    cluster.podNamed("other").delete();
    eventually(() -> assertThat(cluster.podNamed("other").get()).isNull());
    awaitRunning(3);

    cluster.kubectl("cordon", "a1x");
    cluster
        .admin()
        .pods()
        .inNamespace(cluster.namespace())
        .withLabel(GangNames.JOB_INDEX, "1")
        .delete();
    eventually(() -> assertThat(hostsByRank("j")).isEqualTo("a1wa1za1y"));
  }

  @Test
  void anOrderedStatefulSetOfSharesHasAllItsGpusBeforeItsFirstPodStarts() {
    cluster.add(host("a1x", 1), host("a1y", 1), host("b1x", 1)).start(TestNode.LEVELS);
    cluster.proxy().on(Calls.of("POST", "/gpugangs"), Fault.loseReply(), 1);
    cluster.create(
        """
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: s}
        spec:
          replicas: 4
          selector: {matchLabels: {app: s}}
          template:
            metadata: {labels: {app: s}, annotations: {berth.dev/topology-preferred: rack, gpu-fraction: '0.5'}}
            spec: {containers: [{name: main, image: x}]}
        """);
    assertThat(Stream.of("s-0", "s-1", "s-2", "s-3").map(cluster::awaitNode))
        .containsExactly("a1x", "a1x", "a1y", "a1y");
    assertThat(cluster.proxy().calls())
        .filteredOn(Calls.RESERVE.or(Calls.RELEASE))
        .extracting(call -> call.method())
        .startsWith("POST", "POST", "PATCH");
    assertThat(cluster.reservationsMade()).isEqualTo(2);
    cluster.awaitSettled();
  }

  @Test
  void theDocumentedPlainGangRunsUnrankedIfARankIsOutOfRangeAndALargePodIsNotStarved()
      throws IOException {
    cluster
        .add(node("a", 2).labelled("berth.dev/rack", "r"))
        .start("topology.levels=berth.dev/rack", "gangs.holdAfter=0s");
    cluster.create(
        Files.readString(Path.of("docs/examples/gang-of-pods.yaml"))
            .replace("index: \"1\"", "index: \"7\""));
    awaitRunning(2);
    eventually(() -> assertThat(cluster.events("pair")).contains("Unranked"));

    cluster.add(pod("large").gpus(2));
    eventually(
        () ->
            assertThat(cluster.podNamed("large").get().getMetadata().getAnnotations())
                .containsEntry(Names.HOLD, "a"));
    cluster.kubectl("delete", "pods", "-l", "berth.dev/gang", "--wait=false");
    assertThat(cluster.awaitRunning("large").getMetadata().getAnnotations())
        .doesNotContainKey(Names.HOLD);
  }

  @Test
  void theOwnersOfOtherProjectsAreReadOnceTheirKindsAppear() {
    cluster.add(host("a1x", 1), host("a1y", 1)).start(TestNode.LEVELS);
    String template =
        "{metadata: {annotations: {berth.dev/topology-required: rack}}, spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}}";
    cluster.installKind("kubeflow.org", "v1", "PyTorchJob");
    cluster.create(
        "{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: t}, spec: {pytorchReplicaSpecs: {Master: {template: %s}, Worker: {template: %1$s}}}}"
            .formatted(template));
    TestPod worker =
        pod("w")
            .gpus(1)
            .requiring("rack")
            .labelled(GangNames.KUBEFLOW_NAME, "t")
            .labelled(GangNames.KUBEFLOW_SET, "worker");
    worker
        .build()
        .getMetadata()
        .getOwnerReferences()
        .add(
            Custom.controlledBy(
                cluster
                    .admin()
                    .genericKubernetesResources("kubeflow.org/v1", "PyTorchJob")
                    .inNamespace(cluster.namespace())
                    .withName("t")
                    .get()));
    assertThat(cluster.add(worker).awaitNode("w")).isEqualTo("a1y");
    cluster.add(pod("other").gpus(1)).awaitWaiting("other", "Capacity");
  }

  private static TestNode host(String name, int gpus) {
    return node(name, gpus).inRack(name.substring(0, 2));
  }

  private void awaitRunning(int count) {
    eventually(() -> assertThat(cluster.pods()).filteredOn(TestCluster::isRunning).hasSize(count));
  }

  /** The nodes of a Job's running pods, joined in the order of their indexes. */
  private String hostsByRank(String job) {
    return cluster.pods().stream()
        .filter(pod -> TestCluster.isRunning(pod) && pod.getMetadata().getName().startsWith(job))
        .sorted(
            Comparator.comparing(
                pod -> Integer.valueOf(pod.getMetadata().getLabels().get(GangNames.JOB_INDEX))))
        .map(pod -> pod.getSpec().getNodeName())
        .collect(Collectors.joining());
  }

  private String table() {
    return cluster.kubectl("get", "gpugangs", "-o", "wide");
  }
}
