package dev.berth.core.scheduler;

import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.core.commands.Command;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Resources;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Which node and GPU a pod gets, and what it is told when there is none. */
class PodPlannerTest {
  private final World world = new World();

  @Test
  void wholeGpusGoToTheFullestNodeThatFits() {
    world.add(node("a", 8), node("b", 4), node("c", 1)).add(pod("p").gpus(2)).settle();
    assertThat(world.pin("p")).isEqualTo("b");
    assertThat(world.scheduler.ledger().budgets().charged("team"))
        .containsEntry(Resources.GPU, 2000L);
  }

  @Test
  void aShareJoinsTheFullestGroupThatFitsAndOpensANewOneLast() {
    world
        .add(node("a", 4))
        .add(pod("x").fraction("0.6"), pod("y").fraction("0.7"), pod("z").fraction("0.3"))
        .settle();
    assertThat(groups("z")).isEqualTo(groups("y")).isNotEqualTo(groups("x"));
    assertThat(world.reservations()).hasSize(2);
  }

  @Test
  void severalDevicesAreDistinctGroupsOnOneNode() {
    world
        .add(node("a", 2), node("b", 3))
        .add(pod("p").fraction("0.2").devices(3), pod("q").fraction("0.9").devices(3))
        .settle();
    assertThat(world.pin("p")).isEqualTo("b");
    assertThat(groups("p")).hasSize(3);
    assertThat(world.scheduler.ledger().budgets().charged("team"))
        .containsEntry(Resources.GPU, 600L);
    assertThat(world.condition("q").message())
        .isEqualTo("0 of 2 nodes fit: 2 have fewer than 3 GPUs with 0.9 free");
  }

  @ParameterizedTest
  @CsvSource({"0.3333333333333333, 3", "0.3333333333333334, 2", "0.1, 10", "0.25, 4", "0.2501, 3"})
  void fractionsAddUpExactly(String fraction, int perGpu) {
    world.add(node("a", 1));
    IntStream.rangeClosed(0, perGpu).forEach(i -> world.add(pod("p" + i).fraction(fraction)));
    world.settle();
    assertThat(world.pin("p" + (perGpu - 1))).isEqualTo("a");
    assertThat(world.pin("p" + perGpu)).isNull();
  }

  @Test
  void theMessageCountsTheNodesByCause() {
    IntStream.range(0, 8)
        .forEach(i -> world.add(node("full" + i, 1)).add(pod("holder" + i).gpus(1)));
    IntStream.range(0, 4).forEach(i -> world.add(node("tainted" + i, 1).tainted("team-b")));
    world.add(pod("p").fraction("0.5")).settle();
    assertThat(world.condition("p"))
        .isEqualTo(
            new WaitingCondition(
                "Capacity", "0 of 12 nodes fit: 8 have no GPU with 0.5 free, 4 are tainted"));
  }

  static Stream<Arguments> misfits() {
    String port =
        "containers: [{name: main, ports: [{containerPort: 1, hostPort: 80}], resources: {limits: {nvidia.com/gpu: 1}}}]";
    return Stream.of(
        Arguments.of(node("a", 2).notReady(), pod("p").gpus(1), "Capacity", "is not ready"),
        Arguments.of(node("a", 2).cordoned(), pod("p").gpus(1), "Capacity", "is cordoned"),
        Arguments.of(node("a", 0), pod("p").gpus(1), "Capacity", "has no nvidia.com/gpu"),
        Arguments.of(
            node("a", 2), pod("p").gpus(3), "Capacity", "has less than 3 nvidia.com/gpu free"),
        Arguments.of(
            node("a", 2),
            pod("p").gpus(1).limit("cpu", "64500m"),
            "Capacity",
            "has less than 64500m cpu free"),
        Arguments.of(
            node("a", 2),
            pod("p").gpus(1).limit("memory", "1Ti"),
            "Capacity",
            "has less than 1Ti memory free"),
        Arguments.of(
            node("a", 2), pod("p").gpus(1).limit("x.io/nic", "1"), "Capacity", "has no x.io/nic"),
        Arguments.of(
            node("a", 2).has("pods", "1"),
            pod("p").gpus(1),
            "Capacity",
            "has no room for another pod"),
        Arguments.of(
            node("a", 2).has("pods", "2"),
            pod("p").fraction("0.5"),
            "Capacity",
            "has no room for a reservation pod"),
        Arguments.of(node("a", 2), pod("p").spec(port), "Capacity", "has host port 80 in use"),
        Arguments.of(
            node("a", 2).labelled("nvidia.com/mig.strategy", "mixed"),
            pod("p").fraction("0.5"),
            "Capacity",
            "has MIG devices, which cannot be shared"),
        Arguments.of(
            node("a", 2),
            pod("p").memory(50),
            "Capacity",
            "has no usable label nvidia.com/gpu.memory"),
        Arguments.of(
            node("a", 2).gpuMemory(1099),
            pod("p").memory(1001),
            "Capacity",
            "has no GPU with 1001 MiB free"),
        Arguments.of(
            node("a", 2),
            pod("p").gpus(1).spec("nodeSelector: {zone: x}"),
            "NodeAffinity",
            "is outside the pod's node selector or affinity"),
        Arguments.of(
            node("a", 2),
            pod("p").gpus(1).spec(podRule("podAffinity", "db")),
            "NodeAffinity",
            "does not meet the pod's affinity to other pods"),
        Arguments.of(
            node("a", 2),
            pod("p").gpus(1).spec(podRule("podAntiAffinity", "web")),
            "NodeAffinity",
            "is ruled out by pod anti-affinity"));
  }

  @ParameterizedTest(name = "{3}")
  @MethodSource("misfits")
  void eachCheckHasItsOwnWords(TestNode node, TestPod pod, String reason, String phrase) {
    TestPod web =
        pod("web")
            .on("a")
            .labelled("app", "web")
            .spec(
                "containers: [{name: c, ports: [{containerPort: 1, hostPort: 80, hostIP: 10.0.0.1}]}]");
    world.add(node).add(web, pod).settle();
    assertThat(world.condition("p"))
        .isEqualTo(new WaitingCondition(reason, "0 of 1 nodes fit: 1 " + phrase));
  }

  @Test
  void anotherPodsAntiAffinityStopsOnlyThePodsThatItNames() {
    world.add(node("a", 4)).add(pod("shy").on("a").spec(podRule("podAntiAffinity", "loud")));
    world.add(pod("loud").gpus(1).labelled("app", "loud"), pod("quiet").gpus(1)).settle();
    assertThat(world.pin("quiet")).isEqualTo("a");
    assertThat(world.pin("loud")).isNull();

    world.store.deletePod("shy");
    assertThat(world.settle().pin("loud")).isEqualTo("a");
  }

  @Test
  void aPodThatWantsANeighbourFollowsAYoungerPodThatIsPlacedInTheSamePass() {
    world.add(node("a", 4), node("b", 2));
    world
        .add(
            pod("client").gpus(1).spec(podRule("podAffinity", "db")),
            pod("db").gpus(3).labelled("app", "db"))
        .hear();
    assertThat(world.logged(Command.Release.class))
        .extracting(release -> release.attempt().placement().node())
        .containsExactly("a", "a");
  }

  @Test
  void spreadCountsPodsThatAreOnlyAssumedAndHonoursMinDomains() {
    world.add(node("a", 8).labelled("zone", "x"), node("b", 8).labelled("zone", "y"));
    for (String name : List.of("p", "q", "r")) {
      world.add(
          pod(name)
              .gpus(1)
              .labelled("app", "w")
              .annotated(Names.MIN_DOMAINS, "zone=3")
              .spec(
                  "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: w}}}]"));
    }
    world.settle();
    assertThat(List.of(world.pin("p"), world.pin("q"))).containsExactly("a", "b");
    assertThat(world.condition("r").message()).endsWith("2 would break the spread over zone");
    assertThat(world.add(node("c", 8).labelled("zone", "z")).settle().pin("r")).isEqualTo("c");
  }

  @Test
  void aPodWaitsForItsVolumeAndThenGoesWhereItIs() {
    world
        .add(node("a", 1), node("b", 8))
        .add(
            pod("p").gpus(1).spec("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"))
        .settle();
    assertThat(world.condition("p"))
        .isEqualTo(
            new WaitingCondition("VolumeNotReady", "PersistentVolumeClaim data does not exist"));

    world.store.put(TestStorage.disk("pv", 1, "b"));
    world.store.put(TestStorage.bound("data", "pv"));
    assertThat(world.settle().pin("p")).isEqualTo("b");
  }

  @Test
  void anUnboundLocalVolumeIsLookedForAmongThoseThatAreLargeEnough() {
    world.add(node("a", 1), node("b", 8));
    world.store.put(TestStorage.localClass());
    world.store.put(TestStorage.disk("small", 5, "a"));
    world.store.put(TestStorage.disk("large", 10, "b"));
    world.store.put(TestStorage.unbound("data", "local", 10));
    world.add(
        pod("p").gpus(1).spec("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"));
    assertThat(world.settle().pin("p")).isEqualTo("b");
  }

  @Test
  void waitersAreServedByPriorityThenAgeAndOneThatIsTooLargeHoldsNobodyUp() {
    world
        .add(
            pod("huge").gpus(9),
            pod("old").gpus(1),
            pod("young").gpus(1),
            pod("urgent").gpus(1).spec("priority: 10"))
        .settle();
    world.add(node("a", 2)).settle();
    assertThat(world.logged(Command.Release.class))
        .extracting(release -> release.attempt().pod().ref().name())
        .containsExactly("urgent", "old");
  }

  @Test
  void aPodWithAnotherGateIsPlacedOnceBerthsIsTheLast() {
    world
        .add(node("a", 1), node("b", 8).labelled("pool", "big"))
        .add(pod("p").gpus(1).spec("schedulingGates: [{name: x.io/quota}]"))
        .settle();
    assertThat(world.condition("p").reason()).isEqualTo("OtherGates");

    world.store.edit(
        "p",
        pod -> {
          pod.getSpec().getSchedulingGates().remove(0);
          pod.getSpec().getNodeSelector().put("pool", "big");
        });
    assertThat(world.settle().pin("p")).isEqualTo("b");
  }

  @Test
  void aPodOfAnotherSchedulerIsChargedAndNotPinned() {
    world.add(pod("p").gpus(2).spec("schedulerName: other")).settle();
    assertThat(world.fact("p").scheduling().release())
        .isEqualTo(
            new Scheduling.Release(
                null,
                List.of(Charge.of(Resources.GPU, List.of(), 2000)),
                Instant.parse("2030-01-01T00:00:00Z"),
                true));
  }

  @Test
  void noGroupIsOpenedWhileTheClusterScalesUpButOneCanBeJoined() {
    world.add(node("a", 4)).add(pod("first").fraction("0.5")).settle();
    world.add(pod("scaler").in("kai-scale-adjust"));
    world.store.edit(
        "scaler",
        pod ->
            pod.getStatus()
                .getConditions()
                .add(
                    new PodConditionBuilder()
                        .withType("PodScheduled")
                        .withStatus("False")
                        .build()));
    world.add(pod("joins").fraction("0.5"), pod("opens").fraction("0.5")).settle();
    assertThat(world.pin("joins")).isEqualTo("a");
    assertThat(world.condition("opens").message()).contains("while the cluster scales up");

    world.store.deletePod("scaler");
    assertThat(world.settle().pin("opens")).isEqualTo("a");
  }

  @Test
  void theNumbersInAMessageFollowTheClusterWithNoSecondEvent() {
    world.add(node("a", 1)).add(pod("p").gpus(2)).settle();
    world.add(node("b", 1)).settle().pass(Duration.ofSeconds(3)).settle();
    assertThat(world.condition("p").message()).startsWith("0 of 2 nodes fit");
    assertThat(world.logged(Command.Explain.class))
        .filteredOn(Command.Explain::newReason)
        .hasSize(1);
    assertThat(world.pass(Duration.ofMinutes(5)).settle().scheduler.nextDeadline())
        .as("nothing polls")
        .isEmpty();
  }

  private List<String> groups(String pod) {
    return world.fact(pod).sharing().groups();
  }

  private static String podRule(String kind, String app) {
    return "affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %s}}}]}}"
        .formatted(kind, app);
  }

  @Test
  void aMessageLeadsWithTheSelectedNodesBeingFull() {
    World cluster =
        new World().add(node("a", 1).labelled("gpu", "h100"), node("b", 1), node("c", 1));
    cluster
        .add(pod("first").gpus(1).on("a"), pod("p").gpus(1).spec("nodeSelector: {gpu: h100}"))
        .settle();

    assertThat(cluster.condition("p"))
        .isEqualTo(
            new WaitingCondition(
                "NodeAffinity",
                "the one node that it selects is full; 0 of 3 nodes fit: 2 are outside the pod's node selector or affinity, 1 has less than 1 nvidia.com/gpu free"));
  }
}
