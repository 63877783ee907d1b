package dev.berth.pods;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.testing.Chart;
import dev.berth.testing.Cli;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The defaults of NVIDIA's GPU Operator, of the clouds and of service meshes. */
class StockClustersIT {
  private static final String CDI = "k8s.device-plugin.nvidia.com/gpu=GPU-";

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void sharersFollowTheGpuOperatorFromCdiToNri() throws IOException {
    TestNode node = node("a", 2).tainted("nvidia.com/gpu");
    TestNode.OPERATOR_LABELS.forEach(node::labelled);
    cluster.add(node).create(Files.readString(Path.of("src/test/resources/gpu-operator-crd.yaml")));
    eventually(
        () ->
            assertThat(cluster.kubectl("apply", "-f", "src/test/resources/gpu-operator.yaml"))
                .contains("created"));

    Pod cdi = cluster.start().add(pod("cdi").fraction("0.3")).awaitRunning("cdi");
    String name = cluster.mapOf(cdi).get(KaiNames.VISIBLE_DEVICES);
    assertThat(name).startsWith(CDI);
    assertThat(cdi.getSpec().getRuntimeClassName()).isEqualTo("nvidia");
    assertThat(cluster.berth("doctor", "--set=sharing.cdi=false").out())
        .contains("so no sharer starts");

    cluster.kubectl(
        "patch",
        "clusterpolicy/cluster-policy",
        "--type=merge",
        "-p",
        "spec: {cdi: {nriPluginEnabled: true}}");
    eventually(
        () ->
            assertThat(
                    cluster
                        .admin()
                        .resource(pod("p").fraction("0.3").in(cluster.namespace()).build())
                        .dryRun()
                        .create()
                        .getSpec()
                        .getRuntimeClassName())
                .isNull());

    Pod nri = cluster.add(pod("nri").fraction("0.3")).awaitRunning("nri");
    assertThat(nri.getMetadata().getAnnotations())
        .containsEntry("nvidia.cdi.k8s.io/container.main", name);
  }

  @Test
  void aPodOfGkesRenamedSchedulerIsPlacedAndKeepsThatName() {
    String scheduler = "schedulerName: gke.io/optimize-utilization-scheduler";
    cluster
        .add(node("a", 4))
        .start()
        .add(pod("half").fraction("0.5").spec(scheduler), pod("eight").gpus(8).spec(scheduler));

    assertThat(cluster.awaitWaiting("eight", "Capacity")).contains("less than 8");
    eventually(
        () ->
            assertThat(cluster.podNamed("half").get().getMetadata().getAnnotations())
                .containsEntry(Names.NODE, "a"));
    Pod half = cluster.podNamed("half").get();
    assertThat(half.getSpec().getSchedulerName()).startsWith("gke.io/");
    assertThat(cluster.mapOf(half).get(KaiNames.VISIBLE_DEVICES)).startsWith("GPU-");
    assertThat(cluster.berth("why", "pod/eight", "-n", cluster.namespace()).out())
        .contains("less than 8");
  }

  @Test
  void doctorCountsTheNodesThatCanShareAndTheTrialCleansUp() {
    cluster
        .add(
            node("able", 1),
            node("gke", 1).labelled("cloud.google.com/gke-accelerator", "nvidia-l4"),
            node("sliced", 8).labelled("nvidia.com/gpu.replicas", "4"),
            node("faulty", 0).unhealthy(2))
        .start();

    Cli doctor = cluster.berth("doctor", "--trial", "-n", cluster.namespace());

    assertThat(doctor.out())
        .contains(
            "1 of 4 GPU nodes can share",
            "gke has GKE's device plugin",
            "sliced has time-sliced",
            "GPUs are unhealthy on faulty",
            "a pod with a whole GPU sees GPU-",
            "two sharers see what they were given");
    assertThat(doctor.code()).as(doctor.out()).isZero();
    assertThat(cluster.pods()).isEmpty();
    assertThat(cluster.get("/metrics")).contains("berth_node_unhealthy_gpus{node=\"faulty\"} 2.0");
    assertThat(cluster.berth("status").out()).containsPattern("faulty +2 +0");
    eventually(
        () -> assertThat(cluster.kubectl("describe", "node", "faulty")).contains("GPUUnhealthy"));

    cluster.kubectl("cordon", "able");
    doctor = cluster.berth("doctor", "--trial", "-n", cluster.namespace());

    assertThat(doctor.out()).contains("a sharer waits: ", "1 is cordoned");
    assertThat(doctor.code()).isOne();
    assertThat(cluster.pods()).isEmpty();
  }

  @Test
  void onOpenShiftDoctorNamesTheConstraintsThatBerthMayNotUse() {
    cluster
        .start()
        .create(
            """
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: securitycontextconstraints.security.openshift.io}
        spec:
          group: security.openshift.io
          scope: Cluster
          names: {kind: SecurityContextConstraints, plural: securitycontextconstraints}
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
        """);
    eventually(
        () ->
            cluster.create(
                "{apiVersion: security.openshift.io/v1, kind: SecurityContextConstraints, metadata: {name: kubevirt-controller}}"),
        KubernetesClientException.class);
    cluster.add(pod("p").gpus(1).annotated("openshift.io/scc", "anyuid"));
    assertThat(cluster.berth("doctor").out())
        .contains("securityContextConstraints={kubevirt-controller,anyuid}");

    String role =
        Chart.objects("--set=platform=openshift,securityContextConstraints={anyuid}").stream()
            .filter(each -> each.kind().equals("ClusterRole") && each.key().name().equals("berth"))
            .findAny()
            .orElseThrow()
            .json()
            .put("metadata", JsonObject.of("name", "on-openshift"))
            .encode();
    cluster
        .create(role)
        .create(
            """
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: on-openshift}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: on-openshift}
        subjects: [{kind: ServiceAccount, name: berth, namespace: berth-system}]
        """);

    eventually(
        () ->
            assertThat(cluster.berth("doctor").out())
                .contains("Berth may use the SecurityContextConstraints"));
  }

  @Test
  void doctorAndKubectlNameTheBudgetsThatLimitNothingAndTheNamespacesWithNone() {
    String other = cluster.newNamespace();
    cluster
        .add(node("a", 2))
        .add(
            budget(cluster.namespace()).limit("class/h-100", 1),
            budget("misspelt").limit("total", 1))
        .start();
    cluster.add(pod("limited").gpus(1), pod("free").in(other).fraction("0.5"));

    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpubudgets"))
                .contains("UnknownClass", "NoNamespace"));
    eventually(() -> assertThat(cluster.get("/metrics")).contains("berth_suspect_budgets 2.0"));
    assertThat(cluster.berth("doctor").out())
        .contains(
            "the key class/h-100 names no GPUClass",
            "there is no namespace misspelt",
            "these namespaces use GPUs and have no budget: " + other + "\n");
  }
}
