package dev.berth.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.testing.MissingMap;
import dev.berth.testing.SharedSandbox;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.batch.v1.JobBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.PodResource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class KubeletIT {
  /** The webhook lets this resource pass, so these tests need no Berth. */
  private static final String CARD = "example.com/card";

  private static final PatchContext MERGE = PatchContext.of(PatchType.STRATEGIC_MERGE);

  private final KubernetesClient client = SharedSandbox.get().admin();
  private final String namespace = "kubelet-" + UUID.randomUUID();
  private final String node = namespace;

  @BeforeEach
  void createNamespaceAndNode() {
    client
        .resource(new NamespaceBuilder().withNewMetadata().withName(namespace).and().build())
        .create();
    client
        .resource(
            new NodeBuilder()
                .withNewMetadata()
                .withName(node)
                .addToLabels(Names.SIMULATED, "true")
                .addToLabels("kubernetes.io/hostname", node)
                .endMetadata()
                .withNewStatus()
                .addToAllocatable(Map.of("pods", new Quantity("500"), CARD, new Quantity("2")))
                .addNewCondition()
                .withType("Ready")
                .withStatus("True")
                .endCondition()
                .endStatus()
                .build())
        .create();
  }

  @AfterEach
  void removeThem() {
    client.raw(
        "/api/v1/namespaces/" + namespace + "/pods", "DELETE", Map.of("gracePeriodSeconds", 0));
    client.nodes().withName(node).delete();
    client.namespaces().withName(namespace).delete();
  }

  @Test
  void aJobIsScheduledRunsForItsTimeAndCompletes() {
    Pod template =
        pod("unused", 1)
            .editSpec()
            .withNodeName(null)
            .addToNodeSelector("kubernetes.io/hostname", node)
            .withRestartPolicy("Never")
            .endSpec()
            .build();
    var job =
        client.resource(
            new JobBuilder()
                .withNewMetadata()
                .withName("job")
                .withNamespace(namespace)
                .endMetadata()
                .withNewSpec()
                .withNewTemplate()
                .withNewMetadata()
                .addToAnnotations(Knobs.RUN_FOR, "100ms")
                .endMetadata()
                .withSpec(template.getSpec())
                .endTemplate()
                .endSpec()
                .build());
    job.create();

    soon().untilAsserted(() -> assertThat(job.get().getStatus().getSucceeded()).isEqualTo(1));

    job.delete();
    soon().until(() -> client.pods().inNamespace(namespace).list().getItems().isEmpty());
  }

  @Test
  void podsGetDistinctDevicesUntilNoneIsLeft() {
    create(pod("a", 1), pod("b", 1), pod("c", 1));

    assertThat(devices(inPhase("a", "Running")))
        .matches("GPU-[0-9a-f-]{36}")
        .isNotEqualTo(devices(inPhase("b", "Running")));
    assertThat(inPhase("c", "Failed").getStatus().getReason())
        .isEqualTo("UnexpectedAdmissionError");
  }

  @Test
  void devicesAreFreeAsSoonAsTheirHolderIsForceDeletedOrFinished() {
    create(pod("a", 2));
    String both = devices(inPhase("a", "Running"));

    named("a").withGracePeriod(0).delete();
    create(pod("b", 2));
    assertThat(devices(inPhase("b", "Running"))).isEqualTo(both);

    named("b").subresource("status").patch(MERGE, "{\"status\":{\"phase\":\"Succeeded\"}}");
    create(pod("c", 2));
    assertThat(devices(inPhase("c", "Running"))).isEqualTo(both);
    assertThat(named("b").get().getStatus().getPhase()).isEqualTo("Succeeded");
  }

  @Test
  void aPodWaitsForItsConfigMapKeyAndKeepsOtherWritersConditions() {
    create(
        pod("a", 0)
            .editSpec()
            .editFirstContainer()
            .addNewEnv()
            .withName("X")
            .withNewValueFrom()
            .withNewConfigMapKeyRef("x", "settings", false)
            .endValueFrom()
            .endEnv()
            .addNewEnvFrom()
            .withNewConfigMapRef("never-made", true)
            .endEnvFrom()
            .endContainer()
            .endSpec());
    until("a", pod -> waitsFor(pod, "configmap \"settings\" not found"));
    named("a")
        .subresource("status")
        .patch(MERGE, "{\"status\":{\"conditions\":[{\"type\":\"Mine\",\"status\":\"True\"}]}}");

    ConfigMapBuilder map =
        new ConfigMapBuilder()
            .withNewMetadata()
            .withName("settings")
            .withNamespace(namespace)
            .and();
    client.resource(map.build()).create();
    until("a", pod -> waitsFor(pod, "couldn't find key x"));
    client.resource(map.addToData("x", "1").build()).update();

    assertThat(inPhase("a", "Running").getStatus().getConditions())
        .filteredOn(condition -> condition.getStatus().equals("True"))
        .extracting(PodCondition::getType)
        .contains("Mine", "Ready");
  }

  @Test
  void aHeldPodStaysTerminatingWithItsDevicesUntilLetGo() {
    create(pod("a", 2).editMetadata().addToAnnotations(Knobs.HOLD_TERMINATION, "true").and());
    inPhase("a", "Running");

    named("a").delete();
    create(pod("b", 1));
    inPhase("b", "Failed");
    assertThat(named("a").get().getStatus().getPhase()).isEqualTo("Running");

    named("a").patch(MERGE, annotation(Knobs.HOLD_TERMINATION, null));
    soon().until(() -> named("a").get() == null);
  }

  @ParameterizedTest
  @EnumSource(MissingMap.class)
  void aMissingConfigMapShowsAsOnARealNode(MissingMap each) {
    client.resource(each.pod().in(namespace).on(node).build()).create();

    until(each.podName(), pod -> MissingMap.state(pod).equals(each.expected()));
  }

  @Test
  void aReservationPodReportsItsDeviceUnlessItsNodeSaysOtherwise() {
    client.nodes().withName(node).patch(MERGE, annotation(Knobs.RESERVATIONS, "fail"));
    create(reservation("gpu-reservation-a"));
    inPhase("gpu-reservation-a", "Failed");

    client.nodes().withName(node).patch(MERGE, annotation(Knobs.RESERVATIONS, "silent"));
    create(reservation("gpu-reservation-b"));
    Pod silent = inPhase("gpu-reservation-b", "Running");
    assertThat(silent.getMetadata().getAnnotations()).doesNotContainKey(KaiNames.GPU_ID);

    client.nodes().withName(node).patch(MERGE, annotation(Knobs.RESERVATIONS, null));
    until(
        "gpu-reservation-b", pod -> Knobs.annotation(pod, KaiNames.GPU_ID).equals(devices(silent)));
  }

  @Test
  void aRunForThatIsNoDurationFailsThePodAndSaysSo() {
    create(pod("a", 0).editMetadata().addToAnnotations(Knobs.RUN_FOR, "a while").and());

    assertThat(inPhase("a", "Failed").getStatus().getMessage()).contains(Knobs.RUN_FOR, "a while");
  }

  @Test
  void twoHundredPodsAtOnceAllStartWithADeviceEach() {
    client
        .nodes()
        .withName(node)
        .subresource("status")
        .patch(MERGE, "{\"status\":{\"allocatable\":{\"" + CARD + "\":\"200\"}}}");

    IntStream.range(0, 200).parallel().forEach(i -> create(pod("p" + i, 1)));

    var running = client.pods().inNamespace(namespace).withField("status.phase", "Running");
    List<Pod> pods = soon().until(() -> running.list().getItems(), all -> all.size() == 200);
    assertThat(pods).extracting(KubeletIT::devices).doesNotHaveDuplicates();
  }

  private PodBuilder pod(String name, int cards) {
    return new PodBuilder()
        .withNewMetadata()
        .withName(name)
        .withNamespace(namespace)
        .endMetadata()
        .withNewSpec()
        .withNodeName(node)
        .addNewContainer()
        .withName("main")
        .withImage("none")
        .withNewResources()
        .addToLimits(CARD, new Quantity(Integer.toString(cards)))
        .endResources()
        .endContainer()
        .endSpec();
  }

  private PodBuilder reservation(String name) {
    return pod(name, 1).editMetadata().addToLabels(KaiNames.GROUP, name).endMetadata();
  }

  private void create(PodBuilder... pods) {
    for (PodBuilder pod : pods) {
      client.resource(pod.build()).create();
    }
  }

  private PodResource named(String name) {
    return client.pods().inNamespace(namespace).withName(name);
  }

  private Pod inPhase(String name, String phase) {
    return until(name, pod -> pod.getStatus().getPhase().equals(phase));
  }

  private Pod until(String name, Predicate<Pod> condition) {
    return soon().until(named(name)::get, condition);
  }

  private static boolean waitsFor(Pod pod, String text) {
    return pod.getStatus().getPhase().equals("Pending")
        && pod.getStatus().getContainerStatuses().stream()
            .anyMatch(status -> status.getState().getWaiting().getMessage().contains(text));
  }

  private static String devices(Pod pod) {
    return Knobs.annotation(pod, Knobs.DEVICES);
  }

  private static String annotation(String key, String value) {
    return "{\"metadata\":{\"annotations\":{\"%s\":%s}}}"
        .formatted(key, value == null ? "null" : "\"" + value + "\"");
  }

  private static ConditionFactory soon() {
    return await().atMost(Duration.ofSeconds(60));
  }
}
