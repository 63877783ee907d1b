package dev.berth.pods;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.api.KaiNames;
import dev.berth.core.sharing.SharingNames;
import dev.berth.sandbox.Knobs;
import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Fractions of a GPU, from creation to Running. */
class SharingIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void theExampleInTheReadmeRunsOnAReservedGpu() throws IOException {
    cluster
        .add(node("a", 1))
        .start()
        .create(Files.readString(Path.of("docs/examples/half-gpu.yaml")));
    Pod pod = cluster.awaitRunning("half-gpu");

    Pod reservation = cluster.reservations().get(0);
    String group = pod.getMetadata().getLabels().get(KaiNames.GROUP);
    assertThat(reservation.getMetadata().getName())
        .isEqualTo(SharingNames.reservationPod("a", group));
    assertThat(reservation.getMetadata().getLabels())
        .isEqualTo(Map.of("app", "kai-resource-reservation", KaiNames.GROUP, group));
    assertThat(reservation.getStatus().getQosClass()).isEqualTo("Burstable");
    assertThat(reservation.getSpec().getSecurityContext().getRunAsUser()).isNull();
    assertThat(cluster.mapOf(pod))
        .isEqualTo(
            Map.of(
                "GPU_PORTION",
                "0.50",
                "RUNAI_NUM_OF_GPUS",
                "0.50",
                "NVIDIA_VISIBLE_DEVICES",
                gpuOf(reservation)));
    assertThat(pod.getMetadata().getAnnotations())
        .containsEntry("berth.dev/node", "a")
        .containsEntry(
            "berth.dev/charge", "[{\"resource\":\"nvidia.com/gpu\",\"amount\":\"500m\"}]")
        .containsEntry("received-resource-type", "Fraction");
  }

  @Test
  void kaisExamplesRunUnchangedWhenItsSchedulerIsAdopted() throws IOException {
    Path examples = Path.of("../shared/upstream/kai");
    assumeTrue(Files.isDirectory(examples), "skipped: KAI's examples are not in " + examples);
    cluster.add(node("a", 4).gpuMemory(46068)).start("adoptSchedulers=kai-scheduler");
    List<Path> files;
    try (Stream<Path> all = Files.list(examples)) {
      files = all.filter(file -> file.getFileName().toString().startsWith("gpu-")).toList();
    }
    assertThat(files).isNotEmpty();
    for (Path file : files) {
      // Two of them have one name.
      var resource = cluster.admin().pods().inNamespace(cluster.newNamespace()).load(file.toFile());
      resource.create();
      eventually(() -> assertThat(resource.get()).as("%s", file).matches(TestCluster::isRunning));
      Pod pod = resource.get();
      String group = pod.getMetadata().getLabels().get(KaiNames.GROUP);
      Pod reservation =
          cluster
              .admin()
              .pods()
              .inNamespace(TestCluster.RESERVATIONS)
              .withName(SharingNames.reservationPod("a", group))
              .get();
      assertThat(cluster.mapOf(pod))
          .containsEntry("NVIDIA_VISIBLE_DEVICES", gpuOf(reservation))
          .containsEntry(
              "GPU_PORTION",
              pod.getMetadata().getAnnotations().containsKey("gpu-memory") ? "0.05" : "0.50");
    }
  }

  @Test
  void severalDevicesAreNamedForCdiAndLimitedForHami() {
    cluster.add(node("a", 2).gpuMemory(46068)).start("sharing.cdi=true", "sharing.hamiCore=true");
    Pod pod = cluster.add(pod("p").fraction("0.25").devices(2)).awaitRunning("p");
    assertThat(pod.getMetadata().getLabels())
        .hasSize(2)
        .allSatisfy((key, group) -> assertThat(key).isEqualTo("runai-gpu-group/" + group));
    assertThat(cluster.mapOf(pod)).containsEntry("CUDA_DEVICE_MEMORY_LIMIT", "11500m");
    assertThat(cluster.mapOf(pod).get("NVIDIA_VISIBLE_DEVICES").split(","))
        .containsExactlyInAnyOrderElementsOf(
            cluster.reservations().stream()
                .map(r -> "k8s.device-plugin.nvidia.com/gpu=" + gpuOf(r))
                .toList());
  }

  @Test
  void aRequestForMemoryIsNeverRoundedDown() {
    cluster.add(node("a", 1).gpuMemory(46068)).start();
    cluster.addAtOnce(IntStream.range(0, 24).mapToObj(i -> pod("p" + i).memory(2000)).toList());
    awaitRunningAndWaiting(23, 1, "0 of 1 nodes fit: 1 has no GPU with 2000 MiB free");
  }

  @Test
  void aBurstOfSharersMakesOneReservationPodPerGpu() {
    cluster.add(node("a", 2)).start();
    cluster.addAtOnce(IntStream.range(0, 20).mapToObj(i -> pod("p" + i).fraction("0.3")).toList());
    awaitRunningAndWaiting(6, 14, "0 of 1 nodes fit: 1 has no GPU with 0.3 free");
    assertThat(cluster.reservationsMade()).isEqualTo(2);
  }

  @Test
  void withNoMemoryLabelTheReasonNamesItAndFractionsStillWork() {
    cluster
        .add(node("a", 2))
        .start()
        .add(pod("memory").memory(2000), pod("fraction").fraction("0.5"));
    assertThat(cluster.awaitWaiting("memory", "Capacity")).contains("nvidia.com/gpu.memory");
    assertThat(cluster.awaitNode("fraction")).isEqualTo("a");
  }

  @Test
  void aFinishedSharerFreesItsGpu() {
    cluster
        .add(node("a", 1))
        .start()
        .add(pod("short").fraction("0.5").annotated(Knobs.RUN_FOR, "200ms"));
    eventually(() -> assertThat(cluster.reservationsMade()).isEqualTo(1));
    assertThat(cluster.add(pod("whole").gpus(1)).awaitNode("whole")).isEqualTo("a");
    assertThat(cluster.reservations()).isEmpty();
  }

  @Test
  void aSilentReservationDelaysNoOtherGroup() {
    cluster
        .add(node("silent", 1).annotated(Knobs.RESERVATIONS, "silent"), node("well", 2))
        .start("reservation.timeout=1h");
    cluster.add(pod("stuck").fraction("0.6"));
    assertThat(cluster.awaitWaiting("stuck", "Reserving"))
        .isEqualTo("waiting for 1 GPU on node silent to be reserved");
    assertThat(cluster.add(pod("other").fraction("0.6")).awaitNode("other")).isEqualTo("well");

    cluster.podNamed("stuck").delete();
    eventually(
        () ->
            assertThat(cluster.reservations())
                .extracting(pod -> pod.getSpec().getNodeName())
                .containsExactly("well"));
  }

  @Test
  void aSilentReservationTimesOutOnceForAllWhoWaitAndTheyGoElsewhere() {
    cluster
        .add(node("silent", 1).annotated(Knobs.RESERVATIONS, "silent"))
        .start("reservation.timeout=3s");
    cluster.add(pod("p").fraction("0.3"), pod("q").fraction("0.3"));
    assertThat(cluster.awaitWaiting("q", "NodeRejected")).contains("reported no GPU within 3s");
    eventually(() -> assertThat(cluster.reservations()).isEmpty());
    assertThat(cluster.get("/metrics")).contains("berth_reservation_timeouts_total 1.0");

    cluster.add(node("well", 2));
    assertThat(List.of(cluster.awaitNode("p"), cluster.awaitNode("q"))).containsOnly("well");
  }

  @Test
  void aReservationPodThatTheKubeletFailsIsNotMadeAgainOnThatNode() {
    cluster.expectBreach("UnexpectedAdmissionError");
    cluster
        .add(node("broken", 2).annotated(Knobs.RESERVATIONS, "fail"), node("well", 4))
        .start("reservation.timeout=1h");
    assertThat(cluster.add(pod("p").fraction("0.5")).awaitNode("p")).isEqualTo("well");
    assertThat(cluster.reservationsMade()).isEqualTo(2);
    eventually(() -> assertThat(cluster.reservations()).hasSize(1));
  }

  @Test
  void theSharersOfALostReservationAreDeletedAndTheNodeGrantsNothingUntilTheyAreGone() {
    cluster
        .add(node("a", 2))
        .start()
        .add(pod("sharer").fraction("0.2").annotated(Knobs.HOLD_TERMINATION, "true"))
        .awaitRunning("sharer");
    cluster.admin().pods().inNamespace(TestCluster.RESERVATIONS).withGracePeriod(0).delete();
    eventually(() -> assertThat(cluster.events("sharer")).contains("ReservationLost"));
    assertThat(cluster.podNamed("sharer").get().getMetadata().getDeletionTimestamp()).isNotNull();
    assertThat(cluster.add(pod("next").fraction("0.2")).awaitWaiting("next", "Capacity"))
        .contains("lost GPU");

    cluster.podNamed("sharer").withGracePeriod(0).delete();
    cluster.awaitRunning("next");
    assertThat(cluster.reservationsMade()).isEqualTo(2);
  }

  @Test
  void aMapOfAnotherLivePodIsNotTakenButAnAbandonedOneIs() {
    cluster.add(node("a", 2)).start();
    cluster.create(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: same-shared-gpu-0}, data: {old: x}}");
    Pod first =
        cluster
            .add(pod("first").fraction("0.6").annotated(KaiNames.SHARED_MAP, "same-shared-gpu"))
            .awaitRunning("first");
    Map<String, String> data = cluster.mapOf(first);
    assertThat(data).doesNotContainKey("old");

    cluster.add(pod("second").fraction("0.6").annotated(KaiNames.SHARED_MAP, "same-shared-gpu"));
    assertThat(cluster.awaitWaiting("second", "WriteFailed")).contains("belongs to pod first");
    assertThat(cluster.mapOf(first)).isEqualTo(data);
  }

  private void awaitRunningAndWaiting(int running, int waiting, String message) {
    eventually(
        () -> {
          List<Pod> pods = cluster.pods();
          assertThat(pods).filteredOn(TestCluster::isRunning).hasSize(running);
          assertThat(
                  pods.stream()
                      .flatMap(pod -> TestCluster.waiting(pod).stream())
                      .map(PodCondition::getMessage))
              .hasSize(waiting)
              .containsOnly(message);
        });
  }

  private static String gpuOf(Pod reservation) {
    return reservation.getMetadata().getAnnotations().get(KaiNames.GPU_ID);
  }

  @Test
  void aSavedSharerIsRestoredOnAnotherNodeWithItsOwnAffinityAndMaps() {
    String affinity =
        "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [b]}]}]}}}";
    cluster.add(node("a", 1), node("b", 1)).start().add(pod("p").fraction("0.5").spec(affinity));
    Pod saved = cluster.awaitRunning("p");
    cluster.deletePods(0);
    cluster.admin().nodes().withName("a").delete();
    cluster.add(node("c", 1));

    saved.getMetadata().setResourceVersion(null);
    cluster.admin().resource(saved).create();

    Pod restored = cluster.awaitRunning("p");
    assertThat(restored.getSpec().getNodeName()).isEqualTo("c");
    assertThat(restored.getSpec().getContainers().get(0).getEnvFrom())
        .hasSize(1)
        .isNotEqualTo(saved.getSpec().getContainers().get(0).getEnvFrom());
  }

  @Test
  void aLimitOfZeroGpusFromALimitRangeDoesNotStopASharer() {
    cluster
        .add(node("a", 1))
        .start()
        .create(
            "{apiVersion: v1, kind: LimitRange, metadata: {name: none}, spec: {limits: [{type: Container, default: {nvidia.com/gpu: 0}}]}}");

    Pod pod = cluster.add(pod("p").fraction("0.5")).awaitRunning("p");

    assertThat(pod.getSpec().getContainers().get(0).getResources().getLimits())
        .containsKey("nvidia.com/gpu");
  }
}
