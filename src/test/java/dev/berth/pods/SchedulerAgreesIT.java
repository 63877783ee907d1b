package dev.berth.pods;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random pods and nodes that use every fit check, with the real scheduler as the judge. */
class SchedulerAgreesIT {
  private static final int NODES = 9;
  private static final String HOST = "kubernetes.io/hostname";

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void theSchedulerBindsEveryPodThatBerthPinsAndSpreadHolds(int seed) {
    Random random = new Random(seed);
    IntStream.range(0, NODES).forEach(i -> cluster.add(randomNode(i, random)));
    IntStream.range(0, 3)
        .forEach(
            i ->
                cluster.create(
                    LocalVolumes.manifest(
                        cluster.namespace(), "data" + i, "n" + random.nextInt(NODES))));
    eventually(
        () ->
            assertThat(
                    cluster
                        .admin()
                        .persistentVolumeClaims()
                        .inNamespace(cluster.namespace())
                        .list()
                        .getItems())
                .allMatch(claim -> "Bound".equals(claim.getStatus().getPhase())));
    // The spreading pods go first, so that every zone is sure to have room for some.
    List<TestPod> spreading = new ArrayList<>();
    IntStream.range(0, 8).forEach(i -> spreading.add(spreading("even" + i, "even", 1)));
    IntStream.range(0, 5).forEach(i -> spreading.add(spreading("sparse" + i, "sparse", 4)));
    cluster.start("placement.refusedAfter=1h").addAtOnce(spreading);
    cluster.addAtOnce(IntStream.range(0, 60).mapToObj(i -> randomPod("p" + i, random)).toList());

    eventually(
        () -> {
          List<Pod> now = cluster.pods();
          assertThat(now)
              .filteredOn(pod -> !TestCluster.isRunning(pod))
              .allSatisfy(SchedulerAgreesIT::isHeldByBerth);
          assertThat(cluster.get("/metrics")).contains("berth_placements_in_flight 0.0");
          assertThat(now).filteredOn(TestCluster::isRunning).hasSizeBetween(25, now.size() - 5);
          assertThat(perZone(now, "even")).containsExactlyInAnyOrder(3L, 3L, 2L);
          assertThat(perZone(now, "sparse"))
              .as("with fewer zones than minDomains")
              .containsExactly(1L, 1L, 1L);
        });
  }

  private static void isHeldByBerth(Pod pod) {
    assertThat(pod.getSpec().getSchedulingGates())
        .as(
            "%s is pinned and not bound: %s",
            pod.getMetadata().getName(), pod.getStatus().getConditions())
        .isNotEmpty();
    assertThat(TestCluster.waiting(pod)).isPresent();
  }

  private static List<Long> perZone(List<Pod> pods, String app) {
    return IntStream.range(0, 3)
        .mapToObj(
            zone ->
                pods.stream()
                    .filter(
                        pod ->
                            TestCluster.isRunning(pod)
                                && app.equals(pod.getMetadata().getLabels().get("app")))
                    .filter(
                        pod ->
                            Integer.parseInt(pod.getSpec().getNodeName().substring(1)) % 3 == zone)
                    .count())
        .toList();
  }

  private static TestNode randomNode(int i, Random random) {
    TestNode node =
        node("n" + i, 5 + random.nextInt(4))
            .labelled("zone", "z" + i % 3)
            .labelled("gen", Integer.toString(random.nextInt(4)))
            .has("cpu", Integer.toString(8 + random.nextInt(12)))
            .has("memory", (16 + random.nextInt(32)) + "Gi")
            .has("pods", Integer.toString(10 + random.nextInt(10)))
            .has("example.io/nic", Integer.toString(random.nextInt(3)));
    return i == 6 ? node.cordoned() : i >= 7 ? node.tainted("taint" + i) : node;
  }

  private static TestPod spreading(String name, String app, int minDomains) {
    return pod(name)
        .fraction("0.1")
        .labelled("app", app)
        .spec(
            "topologySpreadConstraints: [{maxSkew: 1, minDomains: %d, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: %s}}}]"
                .formatted(minDomains, app));
  }

  private static TestPod randomPod(String name, Random random) {
    TestPod pod = pod(name).labelled("app", "a" + random.nextInt(5));
    if (random.nextInt(5) == 0) {
      pod.spec(
          "containers: [{name: main, image: x, resources: {}, ports: [{containerPort: 80, hostPort: 80, protocol: %s}]}]"
              .formatted(random.nextBoolean() ? "TCP" : "UDP"));
    }
    pod.limit("cpu", (100 + random.nextInt(2500)) + "m")
        .limit("memory", (1 + random.nextInt(6)) + "Gi");
    if (random.nextBoolean()) {
      pod.gpus(1);
    } else {
      pod.fraction("0." + (1 + random.nextInt(6)));
    }
    for (int rules = random.nextInt(3); rules > 0; rules--) {
      addRule(pod, random);
    }
    return pod;
  }

  private static void addRule(TestPod pod, Random random) {
    String term =
        "requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: a%d}}}]"
            .formatted(random.nextInt(3) == 0 ? "zone" : HOST, random.nextInt(5));
    switch (random.nextInt(8)) {
      case 0 -> pod.spec("nodeSelector: {zone: z%d}".formatted(random.nextInt(3)));
      case 1 ->
          pod.spec(
              "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gen, operator: %s, values: ['%d']}]}]}}}"
                  .formatted(
                      List.of("In", "NotIn", "Gt", "Lt").get(random.nextInt(4)),
                      random.nextInt(4)));
      case 2 ->
          pod.spec(
              random.nextBoolean()
                  ? "tolerations: [{operator: Exists}]"
                  : "tolerations: [{key: taint7}]");
      case 3 -> pod.spec("affinity: {podAffinity: {%s}}".formatted(term));
      case 4 -> pod.spec("affinity: {podAntiAffinity: {%s}}".formatted(term));
      case 5 ->
          pod.spec(
              "volumes: [{name: v, persistentVolumeClaim: {claimName: data%d}}]"
                  .formatted(random.nextInt(3)));
      case 6 -> pod.limit("example.io/nic", "1");
      default ->
          pod.spec(
              "initContainers: [{name: s, image: x, restartPolicy: Always, resources: {requests: {cpu: 1}}}, {name: i, image: x, resources: {requests: {cpu: 3}}}]");
    }
  }
}
