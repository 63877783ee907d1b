package dev.berth.node;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.testing.Cli;
import dev.berth.testing.Manifests;
import dev.berth.testing.MissingMap;
import dev.berth.testing.Promises;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/**
 * The chart and the image on real kubelets. The tests marked {@link OnDemand} run with {@code
 * -Dnode.all}.
 */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class RealNodeIT {
  @Retention(RetentionPolicy.RUNTIME)
  @EnabledIfSystemProperty(
      named = "node.all",
      matches = ".*",
      disabledReason = "runs with -Dnode.all")
  @interface OnDemand {}

  private static final String ON_FIRST = "nodeSelector: {kubernetes.io/hostname: gpu-1}";
  private static RealNodes nodes;

  private Promises.Watcher promises;

  @BeforeAll
  static void installBerthOnTheSecondNode() throws IOException {
    nodes = RealNodes.start();
    nodes.installGpuOperator();
    nodes.kubectl("cordon", "gpu-1");
    nodes.helm("install", "berth", "k8s");
    nodes.awaitBerth();
    nodes.kubectl("uncordon", "gpu-1");
  }

  @AfterAll
  static void stop() throws IOException {
    if (nodes != null) {
      nodes.close();
    }
  }

  @BeforeEach
  void watchThePromises() {
    promises = Promises.watch(nodes.admin);
  }

  @AfterEach
  void leaveNothing() {
    try (Promises.Watcher closing = promises) {
      // A kubelet that has just started offers no GPU until its device plugin is back.
      assertThat(closing.broken()).allMatch(breach -> breach.contains("has 0 nvidia.com/gpu"));
    } finally {
      nodes.kubectl("delete", "deployments,jobs,pdb,pods,gpuclaims,gpuclasses", "--all", "--now");
      nodes.kubectl("uncordon", "gpu-1", "gpu-2");
    }
    eventually(() -> assertThat(reservations()).isEmpty());
  }

  @Test
  @Order(1)
  void theExampleSeesItsReservedGpuAndDoctorsTrialPasses() throws IOException {
    nodes.apply(example("half-gpu.yaml"));

    awaitRunning("half-gpu");
    Pod reservation = reservations().get(0);
    awaitRunning(reservation);
    assertThat(gpusSeenBy("half-gpu"))
        .hasSize(1)
        .containsExactly(reservation.getMetadata().getAnnotations().get(KaiNames.GPU_ID))
        .isEqualTo(gpusSeenBy(reservation));

    Cli doctor = nodes.berth("doctor", "--trial");
    assertThat(doctor.out())
        .contains(
            "2 of 2 GPU nodes can share",
            "by its CDI name",
            "a pod with a whole GPU sees GPU-",
            "two sharers see what they were given")
        .doesNotContain("warning", "error");
    assertThat(pods()).hasSize(1);
  }

  @Test
  @OnDemand
  @Order(2)
  void aPlainDrainWaitsForTheSharersBudgetAndEndsWhenTheyHaveMoved() {
    nodes.kubectl("cordon", "gpu-2");
    nodes.apply(
        Manifests.sharers("serve", 2, RealNodes.BUSYBOX) + Manifests.disruptionBudget("serve", 2));
    awaitSharersOn("gpu-1");
    List<String> before = names(pods());
    nodes.kubectl("uncordon", "gpu-2");

    assertThatThrownBy(() -> nodes.kubectl("drain", "gpu-1", "--timeout=2s"))
        .hasMessageContainingAll("this pod holds the GPU of default/serve-", "disruption budget");
    assertThat(pods()).allMatch(pod -> pod.getMetadata().getDeletionTimestamp() == null);
    assertThat(names(pods())).isEqualTo(before);

    nodes.apply(Manifests.disruptionBudget("serve", 1));
    assertThat(nodes.kubectl("drain", "gpu-1", "--timeout=90s")).contains("node/gpu-1 drained");
    awaitSharersOn("gpu-2");
    assertThat(nodes.kubectl("get", "events")).doesNotContain("ReservationLost");
  }

  @Test
  @OnDemand
  @Order(3)
  void wholeGpusSharesAClaimAndAGangSeeSeparateGpusAlsoAfterAKubeletRestart() throws IOException {
    nodes.kubectl("label", "nodes", "--all", "--overwrite", "berth.dev/rack=one");
    nodes.helm("upgrade", "berth", "k8s", "--set=settings.topology.levels={berth.dev/rack}");
    nodes.awaitBerth();
    for (String file : List.of("class.yaml", "claim.yaml", "gang-of-pods.yaml")) {
      nodes.apply(example(file));
    }
    create(pod("whole").gpus(2));
    create(pod("first").fraction("0.4"));
    create(pod("second").fraction("0.4"));
    List<String> all = List.of("lab", "pair-0", "pair-1", "whole", "first", "second");
    all.forEach(RealNodeIT::awaitRunning);
    Map<String, List<String>> seen = gpusSeenBy(all);

    assertThat(all.stream().map(name -> seen.get(name).size())).containsExactly(2, 1, 1, 2, 1, 1);
    assertThat(seen.get("first")).isEqualTo(seen.get("second"));
    assertThat(seen.values().stream().flatMap(List::stream).distinct()).hasSize(7);

    RealNodes.NODES.forEach(nodes::restartKubelet);

    // The eighth GPU can be had only once its kubelet has heard from the device plugin again.
    create(pod("last").gpus(1));
    awaitRunning("last");
    RealNodes.NODES.forEach(node -> nodes.awaitGpus(node, 4));
    eventually(() -> assertThat(gpusSeenBy(all)).isEqualTo(seen));
    assertThat(gpusSeenBy("last"))
        .hasSize(1)
        .doesNotContainAnyElementsOf(seen.values().stream().flatMap(List::stream).toList());
    assertThat(pods())
        .allMatch(TestCluster::isRunning)
        .allMatch(pod -> pod.getStatus().getContainerStatuses().get(0).getRestartCount() == 0);
  }

  @Test
  @OnDemand
  @Order(4)
  void noSharerJoinsAGpuOnANodeWhereOneHasTurnedUnhealthy() {
    create(pod("first").fraction("0.3").spec(ON_FIRST));
    awaitRunning("first");
    String gpu = gpusSeenBy("first").get(0);

    nodes.plugins.get("gpu-1").setHealthy(gpu, false);
    try {
      eventually(
          () -> assertThat(nodes.kubectl("describe", "node", "gpu-1")).contains("GPUUnhealthy"));
      assertThat(nodes.berth("status").out()).containsPattern("UNHEALTHY GPUS.*\\ngpu-1 +1 +3");
      create(pod("second").fraction("0.3").spec(ON_FIRST));
      awaitRunning("second");

      assertThat(gpusSeenBy("second")).hasSize(1).doesNotContain(gpu);
      assertThat(pods()).allMatch(TestCluster::isRunning);
    } finally {
      nodes.plugins.get("gpu-1").setHealthy(gpu, true);
      nodes.awaitGpus("gpu-1", 4);
    }
  }

  @Test
  @OnDemand
  @Order(5)
  void theSimulatedKubeletWaitsForConfigMapsAsTheRealOneDoes() {
    for (MissingMap each : MissingMap.values()) {
      create(each.pod());
      eventually(
          () ->
              assertThat(MissingMap.state(nodes.admin.pods().withName(each.podName()).get()))
                  .isEqualTo(each.expected()));
    }
  }

  @Test
  @OnDemand
  @Order(6)
  void aRollingUpgradeUnderAnotherUserRefusesNoPodAndRestartsNone() {
    create(pod("before").fraction("0.5"));
    awaitRunning("before");
    List<String> replicas =
        names(nodes.admin.pods().inNamespace(Names.NAMESPACE).list().getItems());

    nodes.kubectl(
        "-n",
        Names.NAMESPACE,
        "patch",
        "deployment/berth",
        "-p",
        "spec: {template: {spec: {securityContext: {runAsUser: 43210, runAsGroup: 0}}}}");
    // Only an assertion is tried again, so one refused pod fails the test.
    eventually(
        () -> {
          nodes.admin.resource(pod("during").gpus(1).in("default").build()).dryRun().create();
          assertThat(names(nodes.admin.pods().inNamespace(Names.NAMESPACE).list().getItems()))
              .doesNotContainAnyElementsOf(replicas);
        });

    create(pod("after").fraction("0.5"));
    awaitRunning("after");
    assertThat(gpusSeenBy("after")).isEqualTo(gpusSeenBy("before"));
    assertThat(nodes.kubectl("-n", Names.NAMESPACE, "exec", "deployment/berth", "--", "id", "-u"))
        .startsWith("43210");
  }

  @Test
  @OnDemand
  @Order(7)
  void theNodeThatBerthItselfRunsOnCanBeDrained() {
    String node =
        nodes
            .admin
            .pods()
            .inNamespace(Names.NAMESPACE)
            .list()
            .getItems()
            .get(0)
            .getSpec()
            .getNodeName();
    String other = node.equals("gpu-1") ? "gpu-2" : "gpu-1";
    nodes.kubectl("cordon", other);
    nodes.apply(
        Manifests.sharers("serve", 2, RealNodes.BUSYBOX) + Manifests.disruptionBudget("serve", 1));
    awaitSharersOn(node);
    nodes.kubectl("uncordon", other);

    assertThat(nodes.kubectl("drain", node, "--timeout=3m")).contains("drained");

    awaitSharersOn(other);
    nodes.awaitBerth();
  }

  @Test
  @OnDemand
  @Order(8)
  void afterUninstallSharersRunOnAndWaitingPodsGoToTheScheduler() {
    create(pod("sharer").fraction("0.5"));
    awaitRunning("sharer");
    List<String> gpu = gpusSeenBy("sharer");
    create(pod("waiting").gpus(1).annotated(Names.CLASS, "absent"));
    eventually(
        () -> assertThat(nodes.kubectl("get", "pod/waiting", "-o=json")).contains("ClassNotFound"));

    Cli uninstall = nodes.berth("uninstall");
    assertThat(uninstall.code()).as(uninstall.err()).isZero();
    nodes.helm("uninstall", "berth");

    awaitRunning("waiting");
    assertThat(gpusSeenBy("waiting")).hasSize(1).isNotEqualTo(gpu);
    assertThat(gpusSeenBy("sharer")).isEqualTo(gpu);
    nodes.kubectl("delete", "pod/sharer", "--now");
    nodes.kubectl("delete", "namespace", TestCluster.RESERVATIONS);
  }

  private static String example(String name) throws IOException {
    return Files.readString(Path.of("docs/examples", name))
        .replaceAll("image: .*", "image: " + RealNodes.BUSYBOX);
  }

  private static void create(TestPod given) {
    nodes.admin.resource(RealNodes.runnable(given)).create();
  }

  private static void awaitRunning(String name) {
    awaitRunning(pod(name).in("default").build());
  }

  private static void awaitRunning(Pod pod) {
    eventually(
        () ->
            assertThat(nodes.admin.resource(pod).get())
                .matches(TestCluster::isRunning, "is running"));
  }

  private static void awaitSharersOn(String node) {
    eventually(
        () ->
            assertThat(pods())
                .hasSize(2)
                .allMatch(
                    pod -> TestCluster.isRunning(pod) && node.equals(pod.getSpec().getNodeName())));
  }

  private static Map<String, List<String>> gpusSeenBy(List<String> names) {
    return names.stream().collect(Collectors.toMap(name -> name, RealNodeIT::gpusSeenBy));
  }

  private static List<String> gpusSeenBy(String name) {
    return gpusSeenBy(pod(name).in("default").build());
  }

  private static List<String> gpusSeenBy(Pod pod) {
    return nodes
        .kubectl(
            "exec",
            "--quiet",
            "-n",
            pod.getMetadata().getNamespace(),
            pod.getMetadata().getName(),
            "--",
            "nvidia-smi")
        .lines()
        .toList();
  }

  private static List<Pod> pods() {
    return nodes.admin.pods().inNamespace("default").list().getItems();
  }

  private static List<Pod> reservations() {
    return nodes.admin.pods().inNamespace(TestCluster.RESERVATIONS).list().getItems();
  }

  private static List<String> names(List<Pod> pods) {
    return pods.stream().map(pod -> pod.getMetadata().getName()).toList();
  }
}
