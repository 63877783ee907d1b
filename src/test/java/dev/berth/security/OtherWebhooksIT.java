package dev.berth.security;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.testing.OtherWebhook;
import dev.berth.testing.OtherWebhook.Act;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Another webhook alters, refuses or delays Berth's releases. */
class OtherWebhooksIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();
  private OtherWebhook webhook;

  @BeforeEach
  void install() throws IOException {
    webhook = new OtherWebhook(SharedSandbox.get(), 30);
    cluster
        .add(node("a", 64).has("pods", "200"))
        .start("placement.refusedAfter=1s", "api.timeout=60s");
  }

  @AfterEach
  void remove() {
    webhook.close();
  }

  @Test
  void anAlteredReleaseStartsNoPodAndSaysWhy() {
    Map<String, Act> acts =
        Map.of(
            "labels",
            Act.DROP_LABELS,
            "annotations",
            Act.DROP_ANNOTATIONS,
            "pin",
            Act.DROP_PIN,
            "gate",
            Act.KEEP_GATE,
            "all",
            Act.UNDO_ALL);
    webhook.does(pod -> acts.getOrDefault(pod.name(), Act.NOTHING));
    cluster.add(
        pod("labels").fraction("0.9"),
        pod("annotations").gpus(1),
        pod("pin").gpus(1),
        pod("gate").gpus(1),
        pod("all").gpus(1));

    for (String name : acts.keySet()) {
      assertThat(cluster.awaitWaiting(name, "WriteFailed"))
          .contains(
              name.equals("all")
                  ? "another admission webhook keeps the gate"
                  : "another admission webhook has altered this release");
    }

    webhook.does(pod -> Act.NOTHING);
    acts.keySet().forEach(cluster::awaitRunning);
  }

  @Test
  void aMarkThatIsDroppedUnnoticedByThePolicyIsWrittenAgain() {
    AtomicBoolean first = new AtomicBoolean(true);
    webhook.does(
        pod ->
            pod.name().equals("p") && first.getAndSet(false) ? Act.DROP_MEMBERSHIP : Act.NOTHING);
    // Without the mark, the pod would leave its gang with this label.
    cluster.add(pod("p").gpus(1).inGang("g", 1)).awaitRunning("p");
    cluster.kubectl("label", "pod/p", "berth.dev/gang-");

    eventually(
        () ->
            assertThat(
                    cluster
                        .podNamed("p")
                        .get()
                        .getMetadata()
                        .getAnnotations()
                        .get(Names.RELEASED_FOR))
                .contains("\"name\":\"g\""));
    eventually(() -> assertThat(cluster.events("p")).contains("ReleaseAltered"));
  }

  @ParameterizedTest
  @EnumSource(names = {"REFUSE", "DROP_ANNOTATIONS"})
  void theGpuOfAReservationPodIsNotedOnceTheWebhookAllowsIt(Act act) {
    webhook.does(pod -> pod.namespace().equals(cluster.namespace()) ? Act.NOTHING : act);
    cluster.add(pod("p").fraction("0.5")).awaitRunning("p");
    assertThat(cluster.reservations().get(0).getMetadata().getAnnotations())
        .doesNotContainKey(Names.GPU_ID);

    webhook.does(pod -> Act.NOTHING);

    eventually(
        () ->
            assertThat(cluster.reservations().get(0).getMetadata().getAnnotations())
                .containsKeys(Names.GPU_ID, KaiNames.GPU_ID));
  }

  @Test
  void aNamespaceWhoseReleasesHangDelaysNoOtherAndItsPodsSayWhy() {
    String other = cluster.newNamespace();
    webhook.does(pod -> pod.namespace().equals(cluster.namespace()) ? Act.HANG : Act.NOTHING);
    cluster.addAtOnce(IntStream.range(0, 40).mapToObj(i -> pod("p" + i).gpus(1)).toList());
    eventually(
        () ->
            assertThat(cluster.pods())
                .allMatch(
                    pod ->
                        TestCluster.waiting(pod)
                            .filter(each -> each.getReason().equals("Releasing"))
                            .isPresent()));

    TestPod neighbour = pod("neighbour").gpus(1).in(other);
    cluster.add(neighbour);

    eventually(() -> assertThat(cluster.get(neighbour)).matches(TestCluster::isRunning));
    assertThat(cluster.proxy().calls())
        .as("none of the hung calls has ended")
        .filteredOn(call -> call.method().equals("PATCH") && call.path().matches(".*/pods/p\\d+"))
        .isNotEmpty()
        .allMatch(call -> call.status() == 0);
  }

  @Test
  void aJobWhoseMemberIsRefusedIsTakenBackAndStartsWholeLater() {
    webhook.does(pod -> pod.name().startsWith("train-1-") ? Act.REFUSE : Act.NOTHING);
    cluster.create(
        """
        apiVersion: batch/v1
        kind: Job
        metadata: {name: train}
        spec:
          parallelism: 2
          completions: 2
          completionMode: Indexed
          template:
            metadata: {annotations: {berth.dev/topology-required: kubernetes.io/hostname}}
            spec:
              restartPolicy: Never
              containers: [{name: main, image: workload, resources: {limits: {nvidia.com/gpu: 1}}}]
        """);

    eventually(() -> assertThat(cluster.kubectl("get", "events")).contains("GangTakenBack"));
    eventually(
        () -> {
          assertThat(cluster.pods()).noneMatch(TestCluster::isRunning);
          assertThat(cluster.kubectl("get", "gpugangs", "-o=wide"))
              .contains("Placed", "not this pod");
        });

    webhook.does(pod -> Act.NOTHING);
    eventually(() -> assertThat(cluster.pods()).filteredOn(TestCluster::isRunning).hasSize(2));
  }
}
