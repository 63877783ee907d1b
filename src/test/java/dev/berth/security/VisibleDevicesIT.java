package dev.berth.security;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.kube.client.Connections;
import dev.berth.testing.Chart;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** The policy that comes with {@code sharing.blockVisibleDevices}. */
class VisibleDevicesIT {
  private static final String ALL = "env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]";
  private static final String VARIABLE = "may not set NVIDIA_VISIBLE_DEVICES";
  private static final String RUNTIME = "may not use NVIDIA's runtime class";
  private static final String ANNOTATION = "annotations that name CDI devices";

  @RegisterExtension final TestCluster cluster = new TestCluster();
  @TempDir Path dir;
  private KubernetesClient tenant;

  @BeforeEach
  void installThePolicy() throws IOException {
    cluster.create(
        Chart.render(
            "--set=settings.sharing.blockVisibleDevices=true",
            "--show-only=templates/policy-visible-devices.yaml"));
    tenant = Connections.open(cluster.kubeconfigFor(dir, cluster.tokenWith("edit", false)), null);
    eventually(() -> assertThat(refusal(withContainer(ALL))).contains(VARIABLE));
  }

  @AfterEach
  void signOut() {
    tenant.close();
  }

  @Test
  void whileBerthIsDownAPodWithNoGpuIsRefusedOnlyIfItReachesForOne() {
    assertThat(
            refusal(
                withContainer(
                    "env: [{name: NVIDIA_VISIBLE_DEVICES, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]")))
        .contains(VARIABLE);
    assertThat(refusal(pod("p").spec("initContainers: [{name: i, image: x, " + ALL + "}]")))
        .contains(VARIABLE);
    assertThat(refusal(pod("p").spec("runtimeClassName: nvidia"))).contains(RUNTIME);
    assertThat(refusal(pod("p").annotated("nvidia.cdi.k8s.io/pod", "x"))).contains(ANNOTATION);

    assertThat(refusal(pod("p"))).isEmpty();
    assertThat(
            refusal(
                withContainer("env: [{name: NVIDIA_VISIBLE_DEVICES, value: void}]")
                    .spec("runtimeClassName: nvidia")))
        .isEmpty();
    // As the GPU Operator's own pods are.
    assertThat(
            refusal(
                withContainer(ALL + ", securityContext: {privileged: true}")
                    .spec("runtimeClassName: nvidia")))
        .isEmpty();
  }

  @Test
  void gpuPodsRunAndOnlyPretendingToBeOneDoesNotHelp() {
    cluster.add(node("a", 2)).start("sharing.blockVisibleDevices=true");
    cluster.add(
        pod("sharer").fraction("0.5"), pod("whole").gpus(1).spec("runtimeClassName: nvidia"));
    cluster.awaitRunning("sharer");
    cluster.awaitRunning("whole");

    assertThat(refusal(withContainer(ALL + ", resources: {limits: {nvidia.com/gpu: 0}}")))
        .contains(VARIABLE);
    assertThat(refusal(withContainer(ALL + ", resources: {limits: {nvidia.com/other: 0}}")))
        .contains(VARIABLE);
    assertThat(refusal(withContainer(ALL).fraction("0.5").on("a"))).contains(VARIABLE);
    assertThatThrownBy(
            () ->
                tenant
                    .pods()
                    .inNamespace(cluster.namespace())
                    .withName("sharer")
                    .patch(
                        PatchContext.of(PatchType.JSON_MERGE),
                        Yaml.json("metadata: {annotations: {nvidia.cdi.k8s.io/pod: x}}").encode()))
        .hasMessageContaining(ANNOTATION);
    assertThatThrownBy(
            () ->
                cluster.kubectl(
                    "debug",
                    "sharer",
                    "--image=x",
                    "--profile=baseline",
                    "--env=NVIDIA_VISIBLE_DEVICES=all"))
        .hasMessageContaining(VARIABLE);
    assertThat(cluster.berth("uninstall", "--dry-run").out())
        .contains("would delete ValidatingAdmissionPolicy berth-visible-devices");
  }

  private static TestPod withContainer(String fields) {
    return pod("p").spec("containers: [{name: main, image: x, " + fields + "}]");
  }

  /** Empty if the pod would be created. */
  private String refusal(TestPod pod) {
    try {
      tenant.resource(pod.in(cluster.namespace()).build()).dryRun().create();
      return "";
    } catch (KubernetesClientException refused) {
      return refused.getMessage();
    }
  }
}
