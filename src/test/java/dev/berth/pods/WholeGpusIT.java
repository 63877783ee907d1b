package dev.berth.pods;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.sandbox.Knobs;
import dev.berth.testing.Calls;
import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Whole GPUs, and living beside the stock scheduler. */
class WholeGpusIT {
  private static final String NEVER_BINDS =
      "resourceClaims: [{name: c, resourceClaimName: hopeless}]";

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void aWaitingPodSaysWhyOnceAndIsReleasedWhenATerminatingPodIsGone() {
    cluster.add(node("a", 8), node("b", 8).tainted("other")).start();
    cluster.add(pod("old").gpus(8).annotated(Knobs.HOLD_TERMINATION, "true")).awaitRunning("old");
    cluster.podNamed("old").delete();
    assertThat(cluster.add(pod("new").gpus(8)).awaitWaiting("new", "Capacity"))
        .isEqualTo("0 of 2 nodes fit: 1 is tainted, 1 has less than 8 nvidia.com/gpu free");
    eventually(() -> assertThat(cluster.events("new")).containsExactly("Capacity"));
    assertThat(cluster.get("/metrics")).contains("berth_waiters{reason=\"Capacity\"} 1.0");

    cluster.podNamed("old").withGracePeriod(0).delete();
    assertThat(cluster.awaitNode("new")).isEqualTo("a");
    cluster.awaitSettled();
  }

  @Test
  void aPodThatBerthNeverGatedIsCounted() {
    cluster
        .add(node("a", 2), node("b", 8))
        .start()
        .add(pod("direct").gpus(2).on("a"), pod("p").gpus(1));
    assertThat(cluster.awaitNode("p")).isEqualTo("b");
  }

  @Test
  void thePinNarrowsEachTermOfThePodsOwnAffinity() {
    cluster.add(node("best", 1), node("allowed", 8).labelled("cores", "96")).start();
    cluster.add(
        pod("p")
            .gpus(1)
            .spec(
                """
            affinity:
              nodeAffinity:
                preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: x, operator: Exists}]}}]
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms:
                    - {}
                    - matchExpressions: [{key: cores, operator: Gt, values: ["64"]}]
                    - matchExpressions: [{key: z, operator: In, values: [b, a]}, {key: y, operator: DoesNotExist}]
                      matchFields: [{key: metadata.name, operator: NotIn, values: [x]}]
            """));
    NodeAffinity affinity = cluster.awaitRunning("p").getSpec().getAffinity().getNodeAffinity();
    assertThat(cluster.awaitNode("p")).isEqualTo("allowed");
    assertThat(affinity.getRequiredDuringSchedulingIgnoredDuringExecution().getNodeSelectorTerms())
        .extracting(term -> term.getMatchFields().size())
        .containsExactly(0, 1, 2);
    assertThat(affinity.getPreferredDuringSchedulingIgnoredDuringExecution()).hasSize(1);
  }

  @Test
  void aPodGoesToItsVolumeThoughAnotherNodePacksBetter() {
    cluster.add(node("a", 1), node("b", 8)).start();
    cluster
        .add(
            pod("p").gpus(1).spec("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"))
        .awaitWaiting("p", "VolumeNotReady");
    cluster.create(LocalVolumes.manifest(cluster.namespace(), "data", "b"));
    assertThat(cluster.awaitNode("p")).isEqualTo("b");
  }

  @Test
  void otherGatesAndOtherSchedulersAreRespected() {
    cluster.add(node("a", 2)).start();
    cluster.add(
        pod("gated").gpus(1).spec("schedulingGates: [{name: example.io/quota}]"),
        pod("foreign").gpus(1).spec("schedulerName: other"));
    assertThat(cluster.awaitWaiting("gated", "OtherGates")).contains("example.io/quota");
    eventually(
        () ->
            assertThat(cluster.podNamed("foreign").get().getSpec().getSchedulingGates()).isEmpty());
    assertThat(cluster.podNamed("foreign").get().getSpec().getAffinity()).isNull();

    cluster
        .podNamed("gated")
        .patch(
            PatchContext.of(PatchType.JSON),
            "[{\"op\":\"remove\",\"path\":\"/spec/schedulingGates/0\"}]");
    cluster.awaitRunning("gated");
  }

  @Test
  void aRefusedPodIsDeletedOnlyIfItWillBeReplaced() {
    cluster.add(node("a", 8)).start("placement.refusedAfter=2s");
    cluster.create(
        "{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: hopeless}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: missing}}]}}}");
    String template =
        "template: {metadata: {labels: {app: %s}}, spec: {restartPolicy: %s, "
            + NEVER_BINDS
            + ", containers: [{name: c, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}";
    cluster.add(pod("bare").gpus(1).spec(NEVER_BINDS));
    cluster.create(
        "{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {parallelism: 2, backoffLimit: 1, %s}}"
            .formatted(template.formatted("job", "Never")));
    cluster.create(
        "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: set}, spec: {selector: {matchLabels: {app: set}}, %s}}"
            .formatted(template.formatted("set", "Always")));

    assertThat(cluster.awaitWaiting("bare", "NodeRejected"))
        .contains("the scheduler refuses node a");
    eventually(
        () ->
            assertThat(messagesOf("set"))
                .singleElement()
                .asString()
                .contains("refused by the scheduler for a pod of this owner"));
    eventually(
        () ->
            assertThat(messagesOf("job"))
                .hasSize(2)
                .anyMatch(message -> message.contains("for a pod of this owner")));
    assertThat(cluster.proxy().calls())
        .filteredOn(Calls.DELETE.and(call -> call.status() == 200))
        .hasSize(2);
    assertThat(
            cluster
                .admin()
                .batch()
                .v1()
                .jobs()
                .inNamespace(cluster.namespace())
                .withName("job")
                .get()
                .getStatus()
                .getConditions())
        .isEmpty();
    eventually(
        () ->
            assertThat(
                    cluster
                        .admin()
                        .v1()
                        .events()
                        .inNamespace(cluster.namespace())
                        .withField("reason", "RefusedPodDeleted")
                        .list()
                        .getItems())
                .hasSize(2));
  }

  private List<String> messagesOf(String app) {
    return cluster.pods().stream()
        .filter(
            pod ->
                app.equals(pod.getMetadata().getLabels().get("app"))
                    && pod.getMetadata().getDeletionTimestamp() == null)
        .flatMap(pod -> TestCluster.waiting(pod).stream())
        .map(PodCondition::getMessage)
        .toList();
  }
}
