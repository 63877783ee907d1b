package dev.berth.pods;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.sandbox.Knobs;
import dev.berth.testing.Manifests;
import dev.berth.testing.TestCluster;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.TolerationBuilder;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What drains, driver upgrades and taints do to shared GPUs. */
class DrainIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void aReservationPodIsNotEvictedFromANodeThatIsNotCordoned() {
    cluster.add(node("a", 1)).start().add(pod("p").fraction("0.5")).awaitRunning("p");

    Reply reply = evictReservation(false);

    assertThat(reply.code()).isEqualTo(429);
    assertThat(reply.message())
        .contains("holds the GPU of " + cluster.namespace() + "/p", "cordon node a");
    assertThat(cluster.pods()).singleElement().matches(DrainIT::stays);
  }

  /** NVIDIA's driver upgrade cordons a node, and evicts only the pods that request a GPU. */
  @Test
  void evictingOnlyTheReservationPodMovesItsSharersWithinTheirBudget() {
    cluster
        .add(node("a", 1))
        .start()
        .create(Manifests.sharers("serve", 2, "workload") + Manifests.disruptionBudget("serve", 2));
    eventually(() -> assertThat(cluster.pods()).hasSize(2).allMatch(TestCluster::isRunning));
    cluster.add(node("b", 1)).kubectl("cordon", "a");
    String reservation = cluster.reservations().get(0).getMetadata().getName();

    assertThat(evictReservation(false).message())
        .contains("cannot be evicted yet", "disruption budget");
    assertThat(cluster.pods()).hasSize(2).allMatch(DrainIT::stays);

    cluster.kubectl("patch", "pdb/serve", "--type=merge", "-p", "spec: {minAvailable: 1}");
    eventually(() -> assertThat(evict(reservation, false).code()).isEqualTo(404));

    eventually(
        () ->
            assertThat(cluster.pods())
                .hasSize(2)
                .allMatch(
                    pod -> TestCluster.isRunning(pod) && pod.getSpec().getNodeName().equals("b")));
    assertThat(cluster.kubectl("get", "events"))
        .contains("SharedGPUDrained")
        .doesNotContain("ReservationLost");
  }

  @Test
  void aDryRunEvictsNobodyAndATerminatingSharerKeepsItsGpu() {
    cluster
        .add(node("a", 2))
        .start()
        .add(pod("p").fraction("0.5").devices(2).annotated(Knobs.HOLD_TERMINATION, "true"))
        .awaitRunning("p");
    cluster.kubectl("cordon", "a");

    assertThat(evictReservation(true).ok()).isTrue();
    assertThat(cluster.kubectl("drain", "a", "--force", "--dry-run=server")).contains("drained");
    assertThat(cluster.pods()).singleElement().matches(DrainIT::stays);

    assertThat(evictReservation(false).code()).isEqualTo(429);
    assertThat(cluster.pods()).singleElement().matches(pod -> !stays(pod));
    assertThat(evictReservation(false).code()).isEqualTo(429);
    assertThat(cluster.reservations()).hasSize(2).allMatch(DrainIT::stays);
  }

  @Test
  void aTaintThatOneSharerToleratesEvictsOnlyTheOther() {
    cluster.add(node("a", 1)).start().add(pod("first").fraction("0.3")).awaitRunning("first");
    cluster
        .add(pod("tolerant").fraction("0.3").spec("tolerations: [{key: repair, operator: Exists}]"))
        .awaitRunning("tolerant");

    cluster.kubectl("taint", "node", "a", "repair=now:NoExecute");

    eventually(() -> assertThat(cluster.podNamed("first").get()).isNull());
    assertThat(cluster.reservations()).singleElement().matches(DrainIT::stays);
    assertThat(cluster.pods()).singleElement().matches(DrainIT::stays);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{metadata: {annotations: {run.ai/reserve_for_gpu_index: GPU-other}}}",
        "{status: {initContainerStatuses: [{name: report-gpu, state: {terminated: {exitCode: 0, message: GPU-other}}}]}}"
      })
  void sharersDoNotKeepAGpuThatTheirReservationNoLongerHasEvenIfBerthWasDown(String report) {
    cluster.add(node("a", 1)).start().add(pod("p").fraction("0.5")).awaitRunning("p");
    cluster.stop();
    cluster
        .admin()
        .resource(cluster.reservations().get(0))
        .subresource("status")
        .patch(PatchContext.of(PatchType.JSON_MERGE), Yaml.json(report).encode());

    cluster.start();

    eventually(() -> assertThat(cluster.events("p")).contains("ReservationLost"));
    eventually(() -> assertThat(cluster.pods()).isEmpty());
  }

  @Test
  void aReservationPodOfTheLastReleaseIsMadeReadyForDrainsWithoutARestart() {
    cluster
        .add(node("a", 1))
        .start("reservation.command=[sh, -c, berth agent]")
        .add(pod("p").fraction("0.5"))
        .awaitRunning("p");
    cluster.stop();
    // Tolerations cannot be taken off a pod, so it is made again as that release made it.
    Pod made = cluster.reservations().get(0);
    cluster.admin().resource(made).withGracePeriod(0).delete();
    Pod old =
        made.edit()
            .withStatus(null)
            .editMetadata()
            .withResourceVersion(null)
            .withUid(null)
            .withOwnerReferences()
            .removeFromAnnotations(Names.GPU_ID)
            .endMetadata()
            .editSpec()
            .withTolerations()
            .endSpec()
            .build();
    String uid = cluster.admin().resource(old).create().getMetadata().getUid();
    assertThat(cluster.berth("doctor").out())
        .contains("stops at reservation pods with no controller");

    cluster.start();

    eventually(
        () ->
            assertThat(cluster.reservations().get(0).getMetadata().getOwnerReferences())
                .singleElement()
                .matches(OwnerReference::getController));
    Pod adopted = cluster.reservations().get(0);
    assertThat(adopted.getMetadata().getUid()).isEqualTo(uid);
    assertThat(adopted.getMetadata().getAnnotations().get(Names.GPU_ID))
        .isEqualTo(made.getMetadata().getAnnotations().get(KaiNames.GPU_ID));
    assertThat(adopted.getSpec().getTolerations().get(0))
        .isEqualTo(new TolerationBuilder().withOperator("Exists").build());
    assertThat(cluster.pods()).singleElement().matches(DrainIT::stays);
  }

  private static boolean stays(Pod pod) {
    return pod.getMetadata().getDeletionTimestamp() == null;
  }

  private Reply evictReservation(boolean dryRun) {
    return evict(cluster.reservations().get(0).getMetadata().getName(), dryRun);
  }

  private Reply evict(String name, boolean dryRun) {
    JsonObject eviction =
        JsonObject.of(
            "apiVersion", "policy/v1", "kind", "Eviction", "metadata", JsonObject.of("name", name));
    try (Transport transport =
        new Transport(
            cluster.admin(), Settings.load(null, List.of()).api(), new SimpleMeterRegistry())) {
      return transport
          .send(
              Call.create(
                  ApiPaths.pod(new Key(TestCluster.RESERVATIONS, name))
                      + "/eviction"
                      + (dryRun ? "?dryRun=All" : ""),
                  eviction))
          .join();
    }
  }
}
