package dev.berth.pods;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Change;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.scheduler.Scheduler;
import dev.berth.core.score.PreferenceScores;
import dev.berth.kube.convert.ClusterFacts;
import dev.berth.kube.convert.PodFacts;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Random preferences, with the real scheduler as the judge. */
class PreferencesIT {
  private static final int NODES = 6;
  private static final int CASES = Integer.getInteger("preferences.cases", 25);

  @RegisterExtension final TestCluster cluster = new TestCluster();

  /**
   * The nodes are so large that the scheduler's scores for resources are equal on all. So it takes
   * one of the nodes that a pod prefers most, and these are Berth's best.
   */
  @Test
  void theSchedulerTakesOneOfTheNodesThatBerthScoresBest() {
    Random random = new Random(1);
    for (int i = 0; i < NODES; i++) {
      TestNode node =
          node("n" + i, 1)
              .has("cpu", "100000")
              .has("memory", "1000Ti")
              .labelled("gen", "g" + i % 2);
      node = i == 0 ? node : node.labelled("zone", "z" + i % 3);
      cluster.add(
          i < NODES - 2
              ? node
              : node.with(
                  "spec: {taints: [{key: soft%d, effect: PreferNoSchedule}]}".formatted(i)));
    }
    IntStream.range(0, 12)
        .forEach(
            i ->
                cluster.add(
                    pod("old" + i).labelled("app", "a" + i % 3).on("n" + random.nextInt(NODES))));
    Settings settings = Settings.load(null, List.of());
    Scheduler berth =
        new Scheduler(settings.rules(), settings.policy(), Instant::now, () -> "unused");
    cluster
        .admin()
        .nodes()
        .list()
        .getItems()
        .forEach(node -> berth.apply(Change.seen(ClusterFacts.node(node))));
    cluster.pods().forEach(pod -> berth.apply(Change.seen(PodFacts.seen(pod))));
    // Once it has bound a later pod, the scheduler has seen the others.
    cluster.add(pod("first")).awaitRunning("first");

    int decisive = 0;
    for (int i = 0; i < CASES; i++) {
      TestPod pod = randomPod("p" + i, random);
      String chosen = cluster.add(pod).awaitNode("p" + i);
      PodFact asked =
          PodFacts.of(
              pod.in(cluster.namespace())
                  .spec("schedulingGates: [{name: %s}]".formatted(Names.GATE))
                  .build());
      List<NodeState> best =
          new PreferenceScores(asked, berth.planners().cluster())
              .best(List.copyOf(berth.ledger().nodes()));
      assertThat(best).as("%s", asked.demand()).extracting(NodeState::name).contains(chosen);
      decisive += best.size() <= 2 ? 1 : 0;
    }
    assertThat(decisive).isGreaterThan(CASES / 2);
  }

  @Test
  void theDocumentedServiceIsSpreadOverTheNodes() throws IOException {
    IntStream.range(0, 3).forEach(i -> cluster.add(node("n" + i, 4)));
    cluster.start().create(Files.readString(Path.of("docs/examples/service.yaml")));

    eventually(
        () ->
            assertThat(cluster.pods())
                .allMatch(TestCluster::isRunning)
                .extracting(pod -> pod.getSpec().getNodeName())
                .containsExactlyInAnyOrder("n0", "n1", "n2"));
  }

  /** No term selects these pods, so that only each pod's own preferences count. */
  private static TestPod randomPod(String name, Random random) {
    TestPod pod = pod(name);
    Supplier<String> pods =
        () ->
            "topologyKey: %s, labelSelector: {matchLabels: {app: a%d}}"
                .formatted(random.nextBoolean() ? "zone" : Names.HOSTNAME, random.nextInt(3));
    IntSupplier weight = () -> 1 + random.nextInt(100);
    String preferred = "affinity: {%s: {preferredDuringSchedulingIgnoredDuringExecution: [%s]}}";
    for (int rules = 2 + random.nextInt(3); rules > 0; rules--) {
      pod.spec(
          switch (random.nextInt(5)) {
            case 0 ->
                preferred.formatted(
                    "nodeAffinity",
                    "{weight: %d, preference: {matchExpressions: [{key: gen, operator: In, values: [g1]}]}}, {weight: %d, preference: {matchExpressions: [{key: zone, operator: NotIn, values: [z1]}]}}"
                        .formatted(weight.getAsInt(), weight.getAsInt()));
            case 1, 2 ->
                preferred.formatted(
                    random.nextBoolean() ? "podAffinity" : "podAntiAffinity",
                    "{weight: %d, podAffinityTerm: {%s}}".formatted(weight.getAsInt(), pods.get()));
            case 3 ->
                "topologySpreadConstraints: [{maxSkew: %d, whenUnsatisfiable: ScheduleAnyway, %s}]"
                    .formatted(1 + random.nextInt(3), pods.get());
            default -> "tolerations: [{key: soft%d, operator: Exists}]".formatted(NODES - 1);
          });
    }
    return pod;
  }
}
