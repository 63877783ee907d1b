package dev.berth.core.scheduler;

import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.TestPod;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Of the nodes that fit, a pod gets one that it prefers, and packing chooses among those. */
class PreferencesTest extends GangWorld {
  private static final String WEB = "labelSelector: {matchLabels: {app: web}}";
  private static final String APART =
      "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, %s}}]}}"
          .formatted(WEB);
  private static final String TO_BLOCK_B =
      "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: block, operator: In, values: [b]}]}}]}}";

  private void replicas(int count, UnaryOperator<TestPod> each) {
    given(
        IntStream.range(0, count)
            .mapToObj(i -> each.apply(pod("web" + i).labelled("app", "web")))
            .toList());
  }

  @Test
  void replicasWithSoftAntiAffinityGetANodeEachAndThenDoubleUp() {
    hosts(4, "a1x", "a1y", "b1x");
    replicas(4, pod -> pod.gpus(1).spec(APART));

    assertThat(fates("web", 4)).isEqualTo("a1x a1y b1x a1x");
  }

  @Test
  void replicasWithNoPreferenceArePacked() {
    hosts(4, "a1x", "a1y", "b1x");
    replicas(4, pod -> pod.gpus(1));

    assertThat(fates("web", 4)).isEqualTo("a1x a1x a1x a1x");
  }

  @Test
  void aSoftSpreadAlternatesDomainsAndPacksWithinEach() {
    hosts(4, "a1x", "a1y", "b1x", "b1y");
    replicas(
        4,
        pod ->
            pod.gpus(1)
                .spec(
                    "topologySpreadConstraints: [{maxSkew: 1, topologyKey: block, whenUnsatisfiable: ScheduleAnyway, %s}]"
                        .formatted(WEB)));

    assertThat(fates("web", 4)).isEqualTo("a1x b1x a1x b1x");
  }

  @Test
  void aPreferredNodeIsFilledFirstAndNoPodWaitsForIt() {
    hosts(2, "a1x", "b1x");
    replicas(3, pod -> pod.gpus(1).spec(TO_BLOCK_B));

    assertThat(fates("web", 3)).isEqualTo("b1x b1x a1x");
  }

  @Test
  void aSoftTaintOutweighsNodeAffinityUnlessItIsTolerated() {
    given(
        host("a1x", 1),
        host("b1x", 3).with("spec: {taints: [{key: spot, effect: PreferNoSchedule}]}"));
    given(
        pod("tolerant").gpus(1).spec(TO_BLOCK_B + "\ntolerations: [{key: spot, operator: Exists}]"),
        pod("wary").gpus(1).spec(TO_BLOCK_B),
        pod("last").gpus(1));

    assertThat(Stream.of("tolerant", "wary", "last").map(this::fate))
        .containsExactly("b1x", "a1x", "b1x");
  }

  @Test
  void aPodWithNoPreferenceAvoidsASoftTaintThoughThatNodePacksBetter() {
    given(
        host("a1x", 1).with("spec: {taints: [{key: spot, effect: PreferNoSchedule}]}"),
        host("b1x", 8),
        pod("p").gpus(1));

    assertThat(fate("p")).isEqualTo("b1x");
  }

  @Test
  void sharersThatPreferToBeApartTakeOtherGpusOfOneNodeWhileThereAreAny() {
    hosts(2, "a1x");
    replicas(2, pod -> pod.fraction("0.25").spec(APART));
    assertThat(world.reservations()).hasSize(2);

    given(pod("third").labelled("app", "web").fraction("0.25").spec(APART));
    assertThat(fate("third")).isEqualTo("a1x");
  }
}
