package dev.berth.core.scheduler;

import static dev.berth.core.scheduler.Cloud.ZONE;
import static dev.berth.core.scheduler.Cloud.machine;
import static dev.berth.core.scheduler.GangWorld.gang;
import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.commands.Command;
import dev.berth.core.model.Resources;
import dev.berth.testing.Custom;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.ContainerPort;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Nodes that come and go, under each autoscaler. */
@ParameterizedClass
@ValueSource(strings = {"cluster-autoscaler", "karpenter"})
class ScaleUpTest {
  private final Cloud cloud;
  private final World world;
  private final boolean karpenter;

  ScaleUpTest(String provider) {
    cloud = new Cloud(provider);
    world = cloud.world;
    karpenter = provider.equals("karpenter");
  }

  @AfterEach
  void nothingLeaks() {
    cloud.endAll();
  }

  private static List<TestPod> pods(int count, UnaryOperator<TestPod> each) {
    return IntStream.range(0, count).mapToObj(i -> each.apply(pod("p" + i))).toList();
  }

  @Test
  void nodesAreBoughtOnlyForWhatTheBudgetAllows() {
    cloud
        .with(machine("n"), 9)
        .given(budget("team").limit("total", 4), pods(6, pod -> pod.gpus(1)));
    assertThat(world.placeholders()).isEmpty();
    cloud.ask();
    assertThat(cloud.asked(Resources.GPU)).containsExactly(1L, 1L, 1L, 1L);
    assertThat(cloud.fates("p", 6))
        .isEqualTo("ScalingUp ScalingUp ScalingUp ScalingUp Capacity Capacity");
    assertThat(world.condition("p0").message())
        .contains("for 1 GPU since", world.placeholders().get(0).getMetadata().getName())
        .endsWith("; Capacity: 0 of 0 nodes fit: the cluster has no nodes");
    assertThat(world.condition("p5").message()).endsWith("; not scaling up: budget");
    cloud.runMinutes(30);
    assertThat(cloud.fates("p", 6)).isEqualTo("n-1 n-1 n-1 n-1 Budget Budget");
    assertThat(world.condition("p5").message()).doesNotContain("scaling");
    assertThat(cloud.provider.bought()).isEqualTo(1);
  }

  @Test
  void sharersAskForAsManyGpusAsTheyFill() {
    cloud.with(machine("n"), 9).given(pods(9, pod -> pod.fraction("0.5").limit("cpu", "2")));
    cloud.ask();
    assertThat(cloud.asked(Resources.CPU)).containsExactly(4000L, 4000L, 4000L, 4000L, 2000L);
    cloud.runMinutes(3);
    assertThat(cloud.fates("p", 9)).matches("(n-[12] ?){9}");
    assertThat(cloud.provider.bought()).isEqualTo(2);
  }

  @Test
  void anIdleClaimKeepsItsNodeAndItsGpusAreNotTakenForFree() {
    cloud.with(machine("n"), 9).given(gpuClass("x"), claim("c", "x", 4));
    cloud.ask();
    assertThat(cloud.state("c")).isEqualTo("Pending ScalingUp");
    cloud.runMinutes(2);
    cloud.given(pod("p").gpus(1));
    cloud.runMinutes(30);
    assertThat(List.of(cloud.state("c"), cloud.fate("p"))).containsExactly("Bound n-1", "n-2");
    cloud.custom.delete(CustomStore.CLAIM, "c");
    cloud.runMinutes(6);
    assertThat(cloud.nodes()).containsExactly("n-2");
  }

  @Test
  void aGangCountsOnTheFreeNodeThatThereIs() {
    cloud.with(machine("n"), 9).given(machine("old"), gang("g", 3, pod -> pod.gpus(4)));
    cloud.ask();
    assertThat(cloud.asked(Resources.GPU)).containsExactly(4L, 4L, 4L);
    assertThat(cloud.record().condition().reason()).isEqualTo("ScalingUp");
    cloud.runMinutes(2);
    assertThat(cloud.fates("g", 3).split(" ", -1)).containsExactlyInAnyOrder("old", "n-1", "n-2");
    assertThat(cloud.provider.bought()).isEqualTo(2);
  }

  @Test
  void aGangThatThePoolIsTooSmallForGivesItsNodesBackAndPausesEverLonger() {
    cloud.with(machine("n"), 2).given(gang("g", 3, pod -> pod.gpus(4)));
    cloud.runMinutes(14);
    assertThat(cloud.nodes()).hasSize(2);
    assertThat(cloud.fates("g", 3)).isEqualTo("ScalingUp ScalingUp ScalingUp");
    cloud.runMinutes(8);
    assertThat(cloud.fates("g", 3)).isEqualTo("ScaleUpPaused ScaleUpPaused ScaleUpPaused");
    assertThat(world.condition("g0").message()).contains("asks again at 2030-01-01T00:30:");
    assertThat(cloud.nodes()).isEmpty();
    world.restart();
    cloud.runMinutes(7);
    assertThat(cloud.provider.bought()).isEqualTo(2);
    cloud.runMinutes(20);
    assertThat(world.condition("g0").message()).contains("asks again at 2030-01-01T01:15:");
    cloud.given(machine("a"), machine("b"));
    assertThat(cloud.fates("g", 3)).doesNotContain("Scal");
  }

  @Test
  void aGangThatRequiresAZoneGetsItsNodesInOne() {
    cloud
        .with(machine("a").labelled(ZONE, "a").labelled("rack", "r"), 1)
        .with(machine("b").labelled(ZONE, "b").labelled("rack", "r"), 2);
    cloud.given(gang("g", 2, pod -> pod.gpus(4).requiring(ZONE)));
    cloud.runMinutes(14);
    assertThat(cloud.nodes()).as("the first zone has too few").containsExactly("a-1");
    cloud.runMinutes(20);
    assertThat(cloud.fates("g", 2)).isEqualTo("b-2 b-3");
    assertThat(cloud.provider.bought()).isEqualTo(3);
  }

  @Test
  void aGangAsksInTheZoneThatHasMostRoomForIt() {
    TestNode inB = machine("b").labelled(ZONE, "b").labelled("rack", "r");
    cloud.with(machine("a").labelled(ZONE, "a").labelled("rack", "r"), 9).with(inB, 9);
    cloud.given(
        machine("old").labelled(ZONE, "b").labelled("rack", "r"),
        gang("g", 2, pod -> pod.gpus(4).requiring(ZONE)));
    cloud.ask();
    List<String> before = cloud.placeholderUids();
    world.restart();
    cloud.ask();
    assertThat(cloud.placeholderUids()).isEqualTo(before);
    cloud.runMinutes(2);
    assertThat(cloud.fates("g", 2)).isEqualTo("b-1 old");
  }

  @Test
  void aGangThatHasAvoidedEveryZoneTriesThemAgain() {
    cloud
        .with(machine("a").labelled(ZONE, "a").labelled("rack", "r"), 1)
        .given(gang("g", 2, pod -> pod.gpus(4).requiring(ZONE)));
    cloud.runMinutes(25);
    cloud.pools.set(0, Cloud.pool(machine("a").labelled(ZONE, "a").labelled("rack", "r"), 2));
    cloud.runMinutes(25);
    assertThat(cloud.fates("g", 2)).isEqualTo("a-2 a-3");
  }

  @Test
  void aNodeThatIsNoUseIsBoughtOncePerTry() {
    cloud.with(machine("n"), 9).given(pods(3, pod -> pod.memory(90_000)));
    cloud.runMinutes(14);
    assertThat(cloud.asked(Resources.GPU)).containsExactly(1L);
    assertThat(cloud.provider.bought()).isEqualTo(1);
    cloud.runMinutes(60);
    assertThat(cloud.provider.bought()).isEqualTo(2);
    assertThat(cloud.mostNodes).isEqualTo(1);
  }

  @Test
  void anOlderNodeThatIsNoUseDoesNotStandInForANewOne() {
    cloud
        .with(node("large", 4).gpuMemory(96_000), 9)
        .given(machine("small"), pod("p").memory(90_000));
    cloud.runMinutes(2);
    assertThat(cloud.fate("p")).isEqualTo("large-1");
  }

  @Test
  void aNewProcessGoesOnWithTheSamePlaceholdersAndWritesNothing() {
    cloud
        .with(machine("n"), 9)
        .given(
            gpuClass("x"),
            claim("c", "x", 4),
            gang("g", 2, pod -> pod.gpus(4)),
            pods(3, pod -> pod.fraction("0.5")));
    cloud.ask();
    List<String> before = cloud.placeholderUids();
    world.log.clear();
    world.restart();
    cloud.ask();
    assertThat(cloud.placeholderUids()).hasSize(5).isEqualTo(before);
    assertThat(world.log)
        .noneMatch(
            command ->
                command instanceof Command.Explain
                    || command instanceof Command.WriteGang
                    || command instanceof Command.ForAutoscaling);
    cloud.runMinutes(2);
    assertThat(world.placeholders()).isEmpty();
    assertThat(cloud.provider.bought()).isEqualTo(4);
  }

  @Test
  void podsThatCannotShareAHostGetANodeEachInOneRound() {
    String apart =
        "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a}}}]}}";
    cloud
        .with(machine("n"), 9)
        .given(pods(3, pod -> pod.in("team").gpus(1).labelled("app", "a").spec(apart)));
    cloud.runMinutes(2);
    assertThat(cloud.fates("p", 3).split(" ", -1)).containsExactlyInAnyOrder("n-1", "n-2", "n-3");
  }

  @Test
  void soDoTheRanksOfAGangWithAHostPort() {
    List<TestPod> ranks = gang("g", 3, pod -> pod.gpus(1));
    ranks.forEach(
        pod ->
            pod.build()
                .getSpec()
                .getContainers()
                .get(0)
                .getPorts()
                .add(new ContainerPort(80, null, 80, null, "TCP")));
    cloud.with(machine("n"), 9).given(ranks);
    cloud.runMinutes(2);
    assertThat(cloud.fates("g", 3).split(" ", -1)).containsExactlyInAnyOrder("n-1", "n-2", "n-3");
  }

  @Test
  void aNewNodeThatOtherPodsCloseToAWaiterIsFollowedByAnother() {
    String apart =
        "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a}}}]}}";
    cloud
        .with(machine("n"), 9)
        .given(
            pod("first").gpus(1).labelled("app", "a"),
            pod("second").in("team").gpus(1).spec(apart));
    cloud.runMinutes(4);
    assertThat(List.of(cloud.fate("first"), cloud.fate("second"))).containsExactly("n-1", "n-2");
  }

  @Test
  void aSlotThatLostItsHostAsksThoughTheBudgetIsFull() {
    cloud
        .with(machine("n"), 9)
        .given(
            budget("team").limit("total", 8),
            machine("a"),
            machine("b"),
            gang("g", 2, pod -> pod.gpus(4)));
    cloud.runMinutes(1);
    String lost = cloud.fate("g1");
    world.store.deletePod("g1");
    world.store.deleteNode(lost);
    cloud.given(GangWorld.member("g", 2, 1).gpus(4));
    cloud.ask();
    assertThat(world.condition("g1").message())
        .contains("for 4 GPUs", "; HostFailed: host " + lost + " is gone");
    cloud.runMinutes(2);
    assertThat(cloud.fate("g1")).isEqualTo("n-1");
  }

  @Test
  void anElasticGangGrowsAsFarAsItsBudgetAllows() {
    cloud
        .with(machine("n"), 9)
        .given(
            budget("team").limit("total", 12),
            gang("g", 5, pod -> pod.gpus(4).annotated("berth.dev/min-members", "1")));
    cloud.runMinutes(5);
    assertThat(cloud.fates("g", 5)).isEqualTo("n-1 n-2 n-3 Budget Budget");
    assertThat(cloud.provider.bought()).isEqualTo(3);
  }

  @Test
  void aGangAsksForNoPodThatFitsOnAKeptNode() {
    cloud
        .with(machine("n"), 9)
        .given(gpuClass("x"), machine("old"), claim("c", "x", 2), gang("g", 3, pod -> pod.gpus(2)));
    cloud.ask();
    assertThat(cloud.asked(Resources.GPU)).containsExactly(2L, 2L);
    cloud.runMinutes(2);
    assertThat(cloud.fates("g", 3).split(" ", -1)).containsExactlyInAnyOrder("old", "n-1", "n-1");
  }

  @Test
  void aClaimLeavesACordonedNodeForANewOneUnlessItsClassSaysStay() {
    cloud
        .with(machine("n").labelled("kind", "moves"), 9)
        .with(machine("m").labelled("kind", "stays"), 9);
    cloud.given(
        gpuClass("moves").selecting("kind", "moves"),
        gpuClass("stays").selecting("kind", "stays").spec("onCordon", "Stay"));
    cloud.given(
        machine("a").labelled("kind", "moves"),
        machine("b").labelled("kind", "stays"),
        claim("c", "moves", 4),
        claim("d", "stays", 4));
    cloud.given(
        machine("a").labelled("kind", "moves").cordoned(),
        machine("b").labelled("kind", "stays").cordoned());
    cloud.runMinutes(2);
    assertThat(cloud.states("c", "d")).containsExactly("Bound n-1", "Bound b");
    assertThat(cloud.provider.bought()).isEqualTo(1);
  }

  @Test
  void aVmsClaimsAskForOneNodeTogetherAndThenItsLauncherDoes() {
    cloud.given(
        gpuClass("x"), Custom.vm("vm", "c,d", "Halted"), claim("c", "x", 1), claim("d", "x", 2));
    cloud.ask();
    assertThat(cloud.asked(Resources.GPU)).containsExactly(3L);
    assertThat(cloud.states("c", "d")).containsOnly("Pending ScalingUp");
    cloud.start("vm", "c,d", pod("vm-pod").gpus(3).limit("cpu", "8"));
    cloud.ask();
    assertThat(cloud.asked(Resources.CPU)).containsExactly(8000L);
    cloud.with(machine("n"), 9).runMinutes(2);
    assertThat(cloud.fate("vm-pod")).isEqualTo("n-1");
    cloud.stop("vm");
  }

  @Test
  void aTryThatKeepsOthersOutOfTheBudgetEnds() {
    cloud
        .with(machine("n"), 9)
        .given(budget("team").limit("total", 8), pod("huge").gpus(8), pod("small").gpus(1));
    cloud.runMinutes(14);
    assertThat(world.condition("small").message()).endsWith("not scaling up: budget");
    cloud.runMinutes(3);
    assertThat(cloud.fate("small")).isEqualTo("n-1");
  }

  @Test
  void aTryThatHarmsNobodyGoesOnUntilThePoolHasANode() {
    cloud.given(pod("p").gpus(1));
    cloud.ask();
    List<String> before = cloud.placeholderUids();
    cloud.runMinutes(40);
    assertThat(cloud.placeholderUids()).hasSize(1).isEqualTo(before);
  }

  @Test
  void sharersThatTogetherFitNoNodeAskForTheFirstsCpusAfterTheTimeout() {
    cloud.with(machine("n"), 9).given(pods(2, pod -> pod.fraction("0.5").limit("cpu", "40")));
    cloud.runMinutes(14);
    assertThat(cloud.asked(Resources.CPU)).containsExactly(80_000L);
    cloud.runMinutes(5);
    assertThat(cloud.fates("p", 2)).isEqualTo("n-1 n-2");
  }

  @Test
  void aWaiterThatTurnsOutToBeOverBudgetOnItsNewNodeDoesNotBuyOneAfterAnother() {
    cloud
        .with(machine("n"), 9)
        .given(budget("team").limit("total", "250m"), pod("p").memory(30_000));
    cloud.runMinutes(44);
    assertThat(cloud.provider.bought()).isEqualTo(2);
  }

  @Test
  void aWaiterThatCanReclaimBuysNothingAndItsVictimDoes() {
    cloud
        .with(machine("n"), 9)
        .given(
            budget("a").guaranteed(4),
            budget("b").guaranteed(0),
            machine("old"),
            pod("borrower").in("b").gpus(4));
    cloud.runMinutes(1);
    cloud.given(pod("owner").in("a").gpus(4));
    cloud.runMinutes(8);
    assertThat(cloud.fate("owner")).isEqualTo("Preempting");
    cloud.runMinutes(2);
    world.store.deletePod("borrower");
    assertThat(world.logged(Command.PutPlaceholder.class)).isEmpty();
    cloud.given(pod("again").in("b").gpus(4));
    cloud.runMinutes(2);
    assertThat(List.of(cloud.fate("owner"), cloud.fate("again"))).containsExactly("old", "n-1");
  }

  @Test
  void anAnnotationThatWasThereAlreadyIsLeftAlone() {
    String keep =
        karpenter
            ? "karpenter.sh/do-not-disrupt"
            : "cluster-autoscaler.kubernetes.io/scale-down-disabled";
    cloud.given(
        gpuClass("x"),
        machine("theirs").annotated(keep, "true"),
        machine("ours"),
        claim("c", "x", 4),
        claim("d", "x", 4));
    cloud.ask();
    assertThat(world.store.nodes.get("ours").getMetadata().getAnnotations())
        .isEqualTo(Map.of(keep, "true", "berth.dev/kept", keep));
    assertThat(
            world.store.nodes.get("ours").getMetadata().getLabels().containsKey("berth.dev/closed"))
        .isEqualTo(karpenter);
    cloud.endAll();
    assertThat(world.store.nodes.get("ours").getMetadata().getAnnotations()).isEmpty();
    assertThat(world.store.nodes.get("theirs").getMetadata().getAnnotations())
        .isEqualTo(Map.of(keep, "true"));
  }

  @Test
  void aNodeThatIsAboutToBeRemovedCountsAsCordonedWhateverIsTolerated() {
    String taint = karpenter ? "karpenter.sh/disrupted" : "ToBeDeletedByClusterAutoscaler";
    cloud.given(gpuClass("x"), machine("a"), claim("c", "x", 1));
    cloud.given(
        machine("a").tainted(taint), pod("p").gpus(1).spec("tolerations: [{operator: Exists}]"));
    assertThat(world.condition("p").message()).contains("is cordoned");
    assertThat(cloud.state("c")).isEqualTo("Bound a Cordoned");
  }
}
