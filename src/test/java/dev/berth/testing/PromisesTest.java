package dev.berth.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.sandbox.Knobs;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Each test starts from a sound cluster: a node of two GPUs, one of them half shared. */
class PromisesTest {
  private final List<Pod> pods = new ArrayList<>();
  private final List<ConfigMap> maps = new ArrayList<>();
  private final Pod reservation = reservation("r", "g", "GPU-0");
  private final Pod sharer = sharer("s", "gpu-fraction", "0.5");

  @Test
  void aSoundClusterHasNoFindings() {
    pod("whole", 1);
    waiting(gate(pod("waiter", 1)), "NoCapacity");

    assertThat(broken()).isEmpty();
    assertThat(unsettled()).isEmpty();
  }

  @Test
  void aReleasedPodCountsOnItsNodeBeforeItIsBoundAndUntilItFinishes() {
    Pod released = pod("released", 2);
    released.getSpec().setNodeName(null);
    assertBroken("node n has 2 nvidia.com/gpu, but");

    released.getStatus().setPhase("Succeeded");
    assertThat(broken()).isEmpty();
  }

  @Test
  void anInitContainersGpusCount() {
    Pod pod = pod("init", 2);
    pod.getSpec().setInitContainers(pod.getSpec().getContainers());
    pod.getSpec().setContainers(List.of());

    assertBroken("hold 3");
  }

  @Test
  void aGroupMayBeExactlyFullButNotAMebibyteMoreInEitherLabelForm() {
    sharer("rest", "gpu-memory", "8000");
    assertThat(broken()).isEmpty();

    sharer("more", "gpu-memory", "1")
        .getMetadata()
        .setLabels(Map.of(KaiNames.GROUP_PREFIX + "g", "g"));
    assertBroken("group g is over one GPU");
  }

  @Test
  void aGroupOnTwoNodesIsFound() {
    sharer.getSpec().setNodeName("other");
    assertBroken("group g is on several nodes");
  }

  @Test
  void aSecondReservationIsFound() {
    reservation("r2", "g", "GPU-1");
    assertBroken("group g has several reservations");
  }

  @Test
  void aDeviceOfTwoGroupsIsFound() {
    reservation("r2", "h", "GPU-0");
    assertBroken("device GPU-0 is held by the groups [g, h]");
  }

  @Test
  void aDeviceOfTwoPodsIsFound() {
    annotate(reservation, Knobs.DEVICES, "GPU-0");
    annotate(pod("whole", 1), Knobs.DEVICES, "GPU-1,GPU-0");
    assertBroken("device GPU-0 is held by the pods");
  }

  @Test
  void aPodThatTheKubeletRefusedIsFound() {
    pod("late", 1).getStatus().setReason("UnexpectedAdmissionError");
    assertBroken("t/late failed with UnexpectedAdmissionError");
  }

  @Test
  void aGatedPodMustGiveAReason() {
    Pod waiter = gate(pod("waiter", 1));
    assertUnsettled("does not say why");
    waiting(waiter, "");
    assertUnsettled("does not say why");
  }

  @Test
  void aReleasedPodThatSaysItWaitsIsFound() {
    waiting(sharer, "NoCapacity");
    assertUnsettled("still says that it waits");
  }

  @Test
  void aReservationWhoseSharersHaveFinishedIsFound() {
    sharer.getStatus().setPhase("Failed");
    assertUnsettled("has no live sharer");
  }

  @Test
  void aGatedPodInAGroupIsFound() {
    waiting(gate(sharer), "NoCapacity");
    assertUnsettled("is gated and has group labels");
  }

  @Test
  void aMapWithoutItsPodIsFound() {
    map("gone-shared-gpu-0", "gone", Map.of());
    assertUnsettled("t/gone-shared-gpu-0 has no owner pod");
  }

  @Test
  void aSharerWithTheWrongGpuAMissingMapOrNoGroupIsFound() {
    annotate(reservation, KaiNames.GPU_ID, "GPU-1");
    assertUnsettled("is told [GPU-0], but its groups hold [GPU-1]");

    maps.remove(1);
    assertUnsettled("lacks one of its maps");

    pods.remove(reservation);
    sharer.getMetadata().setLabels(Map.of());
    assertUnsettled("is in the groups []");
  }

  private void assertBroken(String text) {
    assertThat(broken()).singleElement().asString().contains(text);
  }

  private void assertUnsettled(String text) {
    assertThat(unsettled()).singleElement().asString().contains(text);
  }

  private List<String> broken() {
    return Promises.check(Promises.ALWAYS, snapshot());
  }

  private List<String> unsettled() {
    return Promises.check(Promises.AT_REST, snapshot());
  }

  private PromisesSnapshot snapshot() {
    Node node =
        new NodeBuilder()
            .withNewMetadata()
            .withName("n")
            .addToLabels("nvidia.com/gpu.memory", "16099")
            .endMetadata()
            .withNewStatus()
            .addToAllocatable("nvidia.com/gpu", new Quantity("2"))
            .endStatus()
            .build();
    return new PromisesSnapshot(List.of(node), pods, maps);
  }

  private Pod pod(String name, int gpus) {
    Pod pod =
        new PodBuilder()
            .withNewMetadata()
            .withNamespace("t")
            .withName(name)
            .withUid(name)
            .addToAnnotations(Names.NODE, "n")
            .endMetadata()
            .withNewSpec()
            .withNodeName("n")
            .addNewContainer()
            .withName("main")
            .withNewResources()
            .addToLimits("nvidia.com/gpu", new Quantity(Integer.toString(gpus)))
            .endResources()
            .endContainer()
            .endSpec()
            .withNewStatus()
            .withPhase("Pending")
            .endStatus()
            .build();
    pods.add(pod);
    return pod;
  }

  private Pod reservation(String name, String group, String gpu) {
    Pod pod = pod(name, 1);
    pod.getMetadata().setNamespace("kai-resource-reservation");
    pod.getMetadata().setLabels(Map.of(KaiNames.GROUP, group));
    annotate(pod, KaiNames.GPU_ID, gpu);
    return pod;
  }

  private Pod sharer(String name, String key, String amount) {
    Pod pod = pod(name, 0);
    pod.getMetadata().setLabels(Map.of(KaiNames.GROUP, "g"));
    annotate(pod, key, amount);
    annotate(pod, KaiNames.SHARED_MAP, name + "-shared-gpu");
    map(name + "-shared-gpu-0", name, Map.of(KaiNames.VISIBLE_DEVICES, "GPU-0"));
    map(name + "-shared-gpu-0-evar", name, Map.of());
    return pod;
  }

  private void map(String name, String owner, Map<String, String> data) {
    maps.add(
        new ConfigMapBuilder()
            .withNewMetadata()
            .withNamespace("t")
            .withName(name)
            .addNewOwnerReference()
            .withUid(owner)
            .endOwnerReference()
            .endMetadata()
            .withData(data)
            .build());
  }

  private static Pod gate(Pod pod) {
    pod.getSpec().setNodeName(null);
    pod.getSpec().setSchedulingGates(List.of(new PodSchedulingGate(Names.GATE)));
    return pod;
  }

  private static void waiting(Pod pod, String reason) {
    pod.getStatus()
        .setConditions(
            List.of(
                new PodConditionBuilder()
                    .withType(Names.WAITING)
                    .withStatus("True")
                    .withReason(reason)
                    .withMessage("0 of 2 GPUs are free")
                    .build()));
  }

  private static void annotate(Pod pod, String key, String value) {
    pod.getMetadata().getAnnotations().put(key, value);
  }
}
