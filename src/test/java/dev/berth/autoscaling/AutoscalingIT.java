package dev.berth.autoscaling;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.AutoscalingNames;
import dev.berth.api.Names;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.scaling.PlaceholderPods;
import dev.berth.sandbox.autoscaler.Pool;
import dev.berth.sandbox.autoscaler.PretendAutoscaler;
import dev.berth.testing.Custom;
import dev.berth.testing.Dra;
import dev.berth.testing.Fault;
import dev.berth.testing.Jar;
import dev.berth.testing.LongRun;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Pools that start empty, on the real control plane. Each scenario runs under one provider, and
 * with {@code -Dlong} under both.
 */
class AutoscalingIT {
  static final String ZONE = "topology.kubernetes.io/zone";
  private static final String CA = "cluster-autoscaler";
  private static final String KARPENTER = "karpenter";

  @RegisterExtension final TestCluster cluster = new TestCluster();
  @TempDir Path dir;

  private final Set<String> bought = ConcurrentHashMap.newKeySet();
  private final Deque<AutoCloseable> running = new ArrayDeque<>();

  static Stream<String> ca() {
    return System.getProperty("long") == null ? Stream.of(CA) : Stream.of(CA, KARPENTER);
  }

  static Stream<String> karpenter() {
    return System.getProperty("long") == null ? Stream.of(KARPENTER) : ca();
  }

  /**
   * Gives the autoscaler a pool in each of these zones, whose nodes have four GPUs of 40000 MiB.
   */
  AutoCloseable startAutoscaler(String provider, int max, String... zones) {
    for (String zone : zones) {
      cluster.create(
          JsonObject.of(
                  "apiVersion",
                  "v1",
                  "kind",
                  "ConfigMap",
                  "metadata",
                  Map.of(
                      "name",
                      zone,
                      "namespace",
                      Names.NAMESPACE,
                      "labels",
                      Map.of(Pool.LABEL, "true")),
                  "data",
                  Map.of(
                      "node",
                      Jsons.of(machine("any", zone).build()).encode(),
                      "max",
                      "" + max,
                      "bootTime",
                      "300ms",
                      "unneededTime",
                      "2500ms"))
              .encode());
    }
    return new PretendAutoscaler(cluster.admin(), provider, Duration.ofMillis(200));
  }

  /** Long enough for the autoscaler's nodes to come. */
  String shortTimeout() {
    return "5s";
  }

  static TestNode machine(String name, String zone) {
    return node(name, 4).gpuMemory(40_000).labelled(ZONE, zone);
  }

  private static String[] settings(String provider, String timeout) {
    return new String[] {
      "autoscaling.provider=" + provider,
      "autoscaling.delay=0s",
      "autoscaling.timeout=" + timeout,
      "topology.levels=" + ZONE
    };
  }

  private void scale(String provider, int max, String... zones) {
    Set<String> before = Set.copyOf(nodes());
    running.push(
        cluster
            .admin()
            .nodes()
            .inform(
                new ResourceEventHandler<Node>() {
                  @Override
                  public void onAdd(Node node) {
                    Stream.of(node.getMetadata().getName())
                        .filter(name -> !before.contains(name))
                        .forEach(bought::add);
                  }

                  @Override
                  public void onUpdate(Node old, Node node) {}

                  @Override
                  public void onDelete(Node node, boolean unknown) {}
                }));
    running.push(startAutoscaler(provider, max, zones));
  }

  @AfterEach
  void stopAutoscaler() throws Exception {
    while (!running.isEmpty()) {
      running.pop().close();
    }
  }

  private List<String> nodes() {
    return cluster.admin().nodes().list().getItems().stream()
        .map(node -> node.getMetadata().getName())
        .toList();
  }

  private List<Pod> placeholders() {
    return cluster
        .admin()
        .pods()
        .inNamespace(TestCluster.RESERVATIONS)
        .withLabel(AutoscalingNames.PLACEHOLDER)
        .list()
        .getItems();
  }

  private List<String> awaitPlaceholders(int count) {
    eventually(
        () ->
            assertThat(placeholders())
                .hasSize(count)
                .allMatch(pod -> PlaceholderPods.marks(pod).unschedulable()));
    return placeholders().stream().map(pod -> pod.getMetadata().getUid()).toList();
  }

  private void addPods(int count, UnaryOperator<TestPod> each) {
    IntStream.range(0, count).forEach(i -> cluster.add(each.apply(pod("p" + i))));
  }

  private List<String> awaitNodes(int count) {
    return IntStream.range(0, count).mapToObj(i -> cluster.awaitNode("p" + i)).toList();
  }

  @ParameterizedTest
  @MethodSource("ca")
  void aNodeIsBoughtOnlyForThePodsThatTheBudgetAllows(String provider) {
    cluster.add(budget(cluster.namespace()).limit("total", 4)).start(settings(provider, "15m"));
    addPods(6, pod -> pod.gpus(1));
    awaitPlaceholders(4);
    assertThat(cluster.awaitWaiting("p0", "ScalingUp"))
        .contains("1 GPU", "placeholder-" + cluster.podNamed("p0").get().getMetadata().getUid());
    eventually(
        () ->
            assertThat(cluster.awaitWaiting("p5", "Capacity")).endsWith("not scaling up: budget"));
    eventually(
        () ->
            assertThat(cluster.get("/metrics"))
                .contains("berth_placeholders 4.0", "berth_placeholder_gpus 4.0"));
    assertThat(cluster.berth("why", "pod/p0", "-n", cluster.namespace()).out())
        .contains("ScalingUp", "wait for the autoscaler");

    scale(provider, 9, "a");
    awaitNodes(4);
    cluster.awaitWaiting("p4", "Budget");
    cluster.awaitWaiting("p5", "Budget");
    assertThat(placeholders()).isEmpty();
    assertThat(bought).hasSize(1);
  }

  @ParameterizedTest
  @MethodSource("karpenter")
  void sharersGetAsManyGpusAsTheyFillAndTheirNodesGoWithTheLastOfThem(String provider) {
    cluster.start(settings(provider, "15m"));
    addPods(9, pod -> pod.fraction("0.5"));
    awaitPlaceholders(5);
    scale(provider, 9, "a");
    awaitNodes(9);
    assertThat(cluster.reservations())
        .allSatisfy(
            pod ->
                assertThat(pod.getMetadata().getAnnotations())
                    .containsEntry("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")
                    .containsEntry("karpenter.sh/do-not-disrupt", "true"));
    cluster.deletePods(0);
    eventually(() -> assertThat(nodes()).isEmpty());
    assertThat(bought).hasSize(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {CA, KARPENTER})
  void anIdleClaimKeepsItsNodeUntilItIsDeleted(String provider) {
    cluster.add(gpuClass("x")).start(settings(provider, "15m")).add(claim("c", "x", 4));
    scale(provider, 9, "a");
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpuclaim/c", "-o=jsonpath={.status.phase}"))
                .isEqualTo("Bound"));
    String first = nodes().get(0);
    String second = cluster.add(pod("p").gpus(1)).awaitNode("p");
    assertThat(second).isNotEqualTo(first);
    cluster.deletePods(0);
    eventually(
        () -> assertThat(nodes()).as("the older node outlasts the newer").containsExactly(first));
    cluster.kubectl("delete", "gpuclaim/c");
    eventually(() -> assertThat(nodes()).isEmpty());
    assertThat(bought).hasSize(2);
  }

  @LongRun
  @ParameterizedTest
  @MethodSource("ca")
  void aGangGetsTheNodesThatItLacks(String provider) {
    cluster.add(machine("old", "a")).start(settings(provider, "15m"));
    addPods(3, pod -> pod.gpus(4).inGang("g", 3));
    awaitPlaceholders(3);
    scale(provider, 9, "a");
    assertThat(awaitNodes(3)).contains("old");
    assertThat(bought).hasSize(2);
  }

  @LongRun
  @ParameterizedTest
  @MethodSource("karpenter")
  void aGangThatThePoolIsTooSmallForPausesAndItsNodesGo(String provider) {
    scale(provider, 2, "a");
    cluster.start(settings(provider, shortTimeout()));
    addPods(3, pod -> pod.gpus(4).inGang("g", 3));
    assertThat(cluster.awaitWaiting("p0", "ScaleUpPaused"))
        .contains("asks again at", "needs 3 pods");
    assertThat(bought).hasSize(2);
    eventually(() -> assertThat(nodes()).isEmpty());
    assertThat(cluster.pods()).allMatch(pod -> !pod.getSpec().getSchedulingGates().isEmpty());
  }

  @ParameterizedTest
  @MethodSource("karpenter")
  void aGangThatRequiresAZoneGetsItsNodesInOne(String provider) {
    cluster.start(settings(provider, "15m"));
    addPods(2, pod -> pod.gpus(4).inGang("g", 2).requiring(ZONE));
    awaitPlaceholders(2);
    scale(provider, 9, "a", "b");
    assertThat(
            awaitNodes(2).stream()
                .map(
                    name ->
                        cluster
                            .admin()
                            .nodes()
                            .withName(name)
                            .get()
                            .getMetadata()
                            .getLabels()
                            .get(ZONE))
                .distinct())
        .hasSize(1);
    assertThat(bought).hasSize(2);
  }

  @LongRun
  @ParameterizedTest
  @MethodSource("ca")
  void aNodeThatIsNoUseIsBoughtOnce(String provider) {
    scale(provider, 9, "a");
    cluster
        .start(settings(provider, shortTimeout()))
        .add(pod("p").memory(90_000))
        .awaitWaiting("p", "ScaleUpPaused");
    assertThat(bought).hasSize(1);
  }

  @LongRun
  @ParameterizedTest
  @MethodSource("ca")
  void aKilledBerthsSuccessorGoesOnWithTheSamePlaceholders(String provider) throws IOException {
    Jar first = cluster.startJar(dir, settings(provider, "15m"));
    running.push(first::kill);
    addPods(6, pod -> pod.gpus(1));
    List<String> before = awaitPlaceholders(6);
    first.kill();
    cluster.start(settings(provider, "15m"));
    eventually(() -> assertThat(cluster.get("/metrics")).contains("berth_placeholder_gpus 6.0"));
    assertThat(awaitPlaceholders(6)).isEqualTo(before);

    cluster.stop();
    scale(provider, 9, "a");
    eventually(() -> assertThat(bought).hasSize(2));
    cluster.start(settings(provider, "15m"));
    awaitNodes(6);
    awaitPlaceholders(0);
    assertThat(bought).hasSize(2);
  }

  @LongRun
  @ParameterizedTest
  @MethodSource("ca")
  void podsThatCannotShareAHostGetANodeEach(String provider) {
    cluster.start(settings(provider, "15m"));
    addPods(
        3,
        pod ->
            pod.gpus(1)
                .labelled("app", "a")
                .spec(
                    "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a}}}]}}"));
    awaitPlaceholders(3);
    scale(provider, 9, "a");
    assertThat(awaitNodes(3)).doesNotHaveDuplicates();
    assertThat(bought).hasSize(3);
  }

  @Test
  void aPlaceholderOwnsItsResourceClaimsAndOneThatCannotBeDeletedHoldsUpNoRelease() {
    cluster
        .add(Dra.deviceClasses().toArray(Custom[]::new))
        .add(Dra.template("two", Dra.request("gpu", Dra.GPU, "count: 2")));
    cluster.start(
        Stream.concat(Stream.of(settings(CA, "15m")), Stream.of(Dra.SETTING))
            .toArray(String[]::new));
    cluster.awaitDraGated().add(Dra.fromTemplate("p", "two"));
    String uid = awaitPlaceholders(1).get(0);
    String copies =
        "-o=jsonpath={range .items[*]}{.metadata.ownerReferences[0].uid} {.spec.devices.requests[0].exactly.count}{end}";
    assertThat(cluster.kubectl("get", "resourceclaims", "-n", TestCluster.RESERVATIONS, copies))
        .isEqualTo(uid + " 2");

    cluster
        .proxy()
        .on(call -> call.method().equals("DELETE"), Fault.status(500), Integer.MAX_VALUE);
    cluster.add(Dra.draNode("a")).add(Dra.gpus("a", 2)).awaitRunning("p");
    assertThat(placeholders()).hasSize(1);
    cluster.proxy().clear();
    eventually(
        () ->
            assertThat(
                    cluster.kubectl(
                        "get", "pods,resourceclaims", "-n", TestCluster.RESERVATIONS, "-o=name"))
                .isEmpty());
  }

  @Test
  void doctorKnowsTheAutoscalerAndUninstallWouldRemoveWhatBerthHasSet() {
    cluster.create(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status, namespace: kube-system}}");
    cluster
        .add(machine("a", "a"))
        .add(gpuClass("x"))
        .start(settings(KARPENTER, "15m"))
        .add(claim("c", "x", 1))
        .add(pod("p").gpus(8));
    cluster.create(
        TestCluster.anyObject("karpenter.sh", "v1", "NodePool").replace("Namespaced", "Cluster"));
    eventually(
        () ->
            cluster.create("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: gpus}}"),
        KubernetesClientException.class);
    awaitPlaceholders(1);
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "node/a", "--show-labels"))
                .contains("berth.dev/closed=true"));

    assertThat(cluster.berth("doctor", "--set=autoscaling.provider=karpenter").out())
        .contains("NodePools: gpus", "WhenEmpty")
        .doesNotContain("may not patch", "has no effect:");
    assertThat(cluster.berth("doctor", "--set=autoscaling.provider=none").out())
        .contains(
            "set autoscaling.provider to cluster-autoscaler",
            "still have Berth's marks for an autoscaler: a");
    assertThat(cluster.berth("uninstall", "--dry-run").out())
        .contains("delete placeholder", "marks for the autoscaler from node a");
  }
}
