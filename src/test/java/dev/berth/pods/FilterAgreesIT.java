package dev.berth.pods;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Change;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.scheduler.Scheduler;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.kinds.Kind;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Asks Berth's filter and the real scheduler which nodes each of some random pods fits. {@code
 * -Dfilter.pairs=N} asks about more.
 */
class FilterAgreesIT {
  private static final int PAIRS = Integer.getInteger("filter.pairs", 1000);
  private static final int PODS = 100;
  private static final int RESIDENTS = 25;

  @RegisterExtension final TestCluster cluster = new TestCluster();

  static IntStream seeds() {
    return IntStream.range(0, Math.max(1, PAIRS / PODS / RandomCluster.NODES));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void theyAgreeInBothDirections(int seed, @TempDir Path dir) throws IOException {
    RandomCluster random = new RandomCluster(seed, cluster.namespace());
    build(random);
    cluster.addAtOnce(IntStream.range(0, PODS).mapToObj(i -> random.candidate("p" + i)).toList());
    Settings settings = Settings.load(null, List.of());
    Scheduler berth =
        new Scheduler(settings.rules(), settings.policy(), Instant::now, () -> "unused");
    Kind.ALL.stream()
        .filter(kind -> !kind.model().equals(GenericKubernetesResource.class))
        .forEach(kind -> hear(berth, kind));
    List<Pod> candidates =
        cluster.pods().stream().filter(pod -> pod.getSpec().getNodeName() == null).toList();
    Map<String, Long> verdicts = new TreeMap<>();
    SoftAssertions softly = new SoftAssertions();
    try (JudgingScheduler judge = new JudgingScheduler(SharedSandbox.get(), dir)) {
      eventually(
          () ->
              assertThat(cluster.pods())
                  .filteredOn(
                      pod ->
                          pod.getStatus().getConditions().stream()
                              .anyMatch(each -> "Unschedulable".equals(each.getReason())))
                  .hasSize(PODS));
      for (Pod pod : candidates) {
        String name = pod.getMetadata().getName();
        pod.getSpec().getSchedulingGates().add(new PodSchedulingGate(Names.GATE));
        PodFact fact = PodFacts.of(pod);
        NodeFilter filter = new NodeFilter(fact, berth.planners().cluster());
        for (NodeState node : berth.ledger().nodes()) {
          String verdict =
              filter.check(node) instanceof FilterFailure failure ? failure.kind().name() : "fits";
          verdicts.merge(verdict, 1L, Long::sum);
          softly
              .assertThat(verdict.equals("fits"))
              .as(
                  () ->
                      "%s on %s, where Berth says %s: %s; the scheduler says %s"
                          .formatted(
                              name,
                              node.name(),
                              verdict,
                              fact.demand(),
                              cluster.podNamed(name).get().getStatus().getConditions()))
              .isEqualTo(judge.nodesFor(name).contains(node.name()));
        }
      }
    }
    System.err.println("Seed " + seed + ": " + verdicts);
    softly.assertAll();
    assertThat(verdicts)
        .containsKeys("fits", "SHORT", "VOLUME", "NO_VOLUME", "NOT_SELECTED")
        .hasSizeGreaterThan(8);
  }

  private void build(RandomCluster random) {
    // The residents take no heed of what their nodes have.
    cluster.expectBreach(RandomCluster.DEVICE);
    IntStream.range(0, RandomCluster.NODES).forEach(i -> cluster.add(random.node(i)));
    cluster.create(String.join("\n---\n", random.storage()));
    // The API server reads RuntimeClasses from a cache.
    eventually(
        () -> cluster.add(pod("first").spec("runtimeClassName: " + cluster.namespace()).on("none")),
        KubernetesClientException.class);
    cluster.podNamed("first").withGracePeriod(0).delete();
    for (int i = 0; i < RESIDENTS; i++) {
      cluster.add(random.resident("r" + i));
      cluster
          .podNamed("r" + i)
          .subresource("status")
          .patch(
              PatchContext.of(PatchType.JSON_MERGE),
              Yaml.json("{status: {%s}}".formatted(random.status())).encode());
      if (random.oneIn(8)) {
        cluster.podNamed("r" + i).delete();
      }
    }
    eventually(
        () -> {
          assertThat(cluster.admin().persistentVolumes().list().getItems())
              .noneMatch(volume -> "Pending".equals(volume.getStatus().getPhase()));
          assertThat(
                  cluster
                      .admin()
                      .persistentVolumeClaims()
                      .inNamespace(cluster.namespace())
                      .list()
                      .getItems())
              .allMatch(
                  claim ->
                      claim.getSpec().getVolumeName() == null
                          || "Bound".equals(claim.getStatus().getPhase()));
        });
  }

  private <T extends HasMetadata> void hear(Scheduler berth, Kind<T> kind) {
    cluster
        .admin()
        .resources(kind.model())
        .inAnyNamespace()
        .list()
        .getItems()
        .forEach(object -> berth.apply(Change.seen(kind.toFact().apply(object))));
  }
}
