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

import dev.berth.api.Names;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.OperatorRequest;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Key;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.report.Explanation;
import dev.berth.kube.convert.PodRequests;
import dev.berth.kube.json.Jsons;
import dev.berth.testing.Custom;
import dev.berth.testing.Dra;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What a placeholder asks for, and when it is written. */
class PlaceholdersTest {
  private final Cloud cloud = new Cloud("cluster-autoscaler", Dra.SETTING);
  private final World world = cloud.world;

  private void ask(Object... objects) {
    cloud.given(objects);
    cloud.ask();
  }

  private static TestNode of(String model) {
    return machine("new").labelled("model", model);
  }

  private void classes() {
    cloud.given(
        gpuClass("h100").selecting("model", "h100").spec("memory", "80Gi"),
        gpuClass("l4").selecting("model", "l4").spec("memory", "24Gi"));
  }

  @Test
  void itCopiesRequestsAndRulesAboutNodesAndNothingElse() {
    ask(
        pod("p")
            .gpus(2)
            .limit("memory", "3Gi")
            .labelled("secret", "x")
            .spec(
                """
            nodeSelector: {model: l4}
            tolerations: [{key: spot, operator: Exists}]
            overhead: {cpu: 250m}
            priority: 7
            affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
              {matchExpressions: [{key: disk, operator: Exists}, {key: kubernetes.io/hostname, operator: NotIn, values: [bad]}]}]}}}
            """));
    Pod placeholder = world.placeholders().get(0);
    assertThat(PodRequests.of(placeholder).amounts())
        .isEqualTo(Map.of(Resources.GPU, 2L, "memory", 3L << 30, "cpu", 250L, "pods", 1L));
    assertThat(placeholder.getSpec().getTolerations()).extracting("key").containsExactly("spot");
    assertThat(placeholder.getMetadata().getLabels())
        .isEqualTo(Map.of("berth.dev/placeholder", world.fact("p").uid()));
    assertThat(Jsons.of(placeholder).encode()).doesNotContain("workload\"", "hostname", "priority");
    assertThat(List.of(of("l4").labelled("disk", "x"), of("l4"), of("h100").labelled("disk", "x")))
        .map(cloud::accepts)
        .containsExactly(true, false, false);
    assertThat(world.scheduler.ledger().usages()).isEmpty();
  }

  @Test
  void itKeepsToTheZoneOfABoundVolume() {
    world.store.put(TestStorage.volume("v", "", 1, ZONE, "b"));
    world.store.put(TestStorage.bound("data", "v"));
    ask(TestStorage.mounting(pod("p").gpus(1), "data"));
    assertThat(List.of(of("x").labelled(ZONE, "a"), of("x").labelled(ZONE, "b")))
        .map(cloud::accepts)
        .containsExactly(false, true);
  }

  static Stream<Arguments> narrowed() {
    return Stream.of(
        Arguments.of(
            "nothing",
            budget("team").limit("total", 9),
            pod("p").gpus(1),
            List.of(true, true, true)),
        Arguments.of(
            "its class",
            budget("team"),
            pod("p").gpus(1).annotated(Names.CLASS, "l4"),
            List.of(false, true, false)),
        Arguments.of(
            "a limit",
            budget("team").limit("class/h100", 0),
            pod("p").gpus(1),
            List.of(false, true, false)),
        Arguments.of(
            "memory", budget("team"), pod("p").memory(30_000), List.of(true, false, false)),
        Arguments.of(
            "the part of a GPU that memory is",
            budget("team").limit("total", "500m"),
            pod("p").memory(20_000),
            List.of(true, false, false)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("narrowed")
  void itKeepsToTheClassesThatAreNotRuledOutBy(
      String what, Custom budget, TestPod pod, List<Boolean> h100L4Other) {
    classes();
    ask(budget, pod);
    assertThat(List.of(of("h100"), of("l4"), of("other")))
        .map(cloud::accepts)
        .as(what)
        .isEqualTo(h100L4Other);
  }

  @Test
  void aWaiterIsChargedUnderEachClassThatItCouldGet() {
    classes();
    ask(
        budget("team").limit("class/h100", 1).limit("class/l4", 2),
        pod("p0").gpus(1),
        pod("p1").gpus(1),
        pod("p2").gpus(1));
    assertThat(cloud.fates("p", 3)).isEqualTo("ScalingUp ScalingUp Capacity");
  }

  @Test
  void aClassThatItsSelectorExcludesCostsItNothing() {
    classes();
    ask(
        budget("team").limit("class/h100", 1),
        pod("p0").gpus(1).spec("nodeSelector: {model: l4}"),
        pod("p1").gpus(1).annotated(Names.CLASS, "h100"));
    assertThat(cloud.fates("p", 2)).isEqualTo("ScalingUp ScalingUp");
  }

  @Test
  void tenantsShareTheirParentsLimitInServingOrder() {
    ask(
        budget("org").limit("total", 3),
        budget("a").spec("parent", "org"),
        budget("b").spec("parent", "org"),
        pod("p0").in("a").gpus(2),
        pod("p1").in("b").gpus(2).priority(5),
        pod("p2").in("a").gpus(1));
    assertThat(cloud.fates("p", 3)).isEqualTo("Capacity ScalingUp ScalingUp");
    assertThat(world.scheduler.ledger().budgets().charged("b")).isEmpty();
  }

  @Test
  void claimsAskForNoMoreThanTheGuaranteeThatTheyMustFit() {
    ask(
        gpuClass("x"),
        budget("team").limit("total", 9).guaranteed("class/x", 3),
        claim("c", "x", 2),
        claim("d", "x", 2));
    assertThat(cloud.states("c", "d")).containsExactly("Pending ScalingUp", "Pending Capacity");
  }

  @Test
  void sharersKeepToTheLimitOnSharedGpus() {
    ask(
        budget("team").limit("sharedGPUs", 1),
        pod("p0").fraction("0.6"),
        pod("p1").fraction("0.6"),
        pod("p2").fraction("0.4"));
    assertThat(cloud.fates("p", 3)).isEqualTo("ScalingUp Capacity ScalingUp");
    assertThat(world.placeholders()).hasSize(1);
  }

  @Test
  void onlySharersOfOneDeviceWithEqualRulesArePackedTogether() {
    classes();
    ask(
        pod("a").fraction("0.3"),
        pod("b").fraction("0.3").spec("nodeSelector: {model: l4}"),
        pod("c").fraction("0.3").devices(2),
        pod("d").in("other").fraction("0.3"),
        pod("e").memory(20_000));
    assertThat(cloud.asked(Resources.GPU)).containsExactly(1L, 1L, 2L);
  }

  @Test
  void aSetThatRequiresOneHostIsOnePlaceholder() {
    ask(gang("g", 3, pod -> pod.fraction("0.5").limit("cpu", "1").requiring(Names.HOSTNAME)));
    assertThat(List.of(cloud.asked(Resources.GPU), cloud.asked(Resources.CPU)))
        .containsExactly(List.of(2L), List.of(3000L));
  }

  static Stream<Arguments> refused() {
    return Stream.of(
        Arguments.of(
            List.of(pod("g0").gpus(1).spec("nodeSelector: {kubernetes.io/hostname: a}")),
            "it is tied to named nodes"),
        Arguments.of(
            List.of(TestStorage.mounting(pod("g0").gpus(1), "data")), "it is tied to named nodes"),
        Arguments.of(List.of(pod("g0").gpus(1).priority(-11)), "its priority is below -10"),
        Arguments.of(gang("g", 2, pod -> pod.gpus(1).requiring("rack")), "rack"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("refused")
  void aWaiterThatNoNewNodeCouldHelpSaysSo(List<TestPod> pods, String why) {
    world.store.put(TestStorage.disk("v", 1, "a"));
    world.store.put(TestStorage.bound("data", "v"));
    ask(pods);
    assertThat(world.placeholders()).isEmpty();
    assertThat(world.condition("g0").message()).endsWith("; not scaling up: " + why);
  }

  @Test
  void draDevicesAreAskedForByResourceClaim() {
    Dra.deviceClasses().forEach(cloud::given);
    cloud.given(
        Dra.draClass("a100", Dra.GPU),
        Dra.resourceClaim("own", Dra.request("gpu", Dra.GPU, "count: 3")));
    ask(Dra.naming("p", "own"), claim("c", "a100", 2), pod("s").fraction("0.5"));
    assertThat(cloud.asked(Resources.GPU)).containsExactly(0L, 0L, 0L);
    assertThat(world.logged(Command.PutPlaceholder.class))
        .flatMap(put -> put.placeholder().spec().devices().get(0).choices().toList())
        .map(choice -> choice.count() + " of " + choice.className())
        .containsExactlyInAnyOrder(
            "3 of gpu.nvidia.com", "2 of gpu.nvidia.com", "1 of gpu.nvidia.com");
  }

  @Test
  void itIsDeletedBeforeTheFirstWriteThatPlacesItsWaiter() {
    ask(
        gpuClass("x"),
        pod("p").gpus(1),
        pod("s").fraction("0.5"),
        claim("c", "x", 1),
        gang("g", 2, pod -> pod.gpus(1)));
    world.log.clear();
    world.add(node("a", 8)).hear();
    assertThat(world.log.subList(0, 5))
        .allMatch(
            command ->
                command instanceof Command.ForAutoscaling delete && delete.precedesRelease());
    assertThat(world.log)
        .map(command -> command.getClass().getSimpleName())
        .contains("Release", "Prepare", "WriteClaims", "WriteGang");
  }

  @Test
  void itIsMadeAgainForANodeThatClosesAndNotForOneThatOpens() {
    ask(gpuClass("x"), pod("p").gpus(4).limit("cpu", "100"));
    List<String> first = cloud.placeholderUids();
    ask(machine("a"), claim("c", "x", 1));
    List<String> second = cloud.placeholderUids();
    assertThat(second).hasSize(1).isNotEqualTo(first);
    assertThat(cloud.accepts(machine("a"))).isFalse();
    cloud.custom.delete(CustomStore.CLAIM, "c");
    cloud.ask();
    assertThat(cloud.placeholderUids()).isEqualTo(second);
  }

  @Test
  void oneThatSomebodyDeletesOrBindsIsMadeAgain() {
    ask(machine("a"), pod("p").gpus(8));
    String name = world.placeholders().get(0).getMetadata().getName();
    world.store.deletePod(name);
    cloud.ask();
    world.store.edit(name, pod -> pod.getSpec().setNodeName("a"));
    assertThat(world.hear().scheduler.ledger().node("a").used(Resources.GPU)).isEqualTo(8);
    world.pass(Duration.ofSeconds(6)).settle();
    assertThat(world.store.pods.get(name).getSpec().getNodeName()).isNull();
    assertThat(world.scheduler.ledger().usages()).isEmpty();
    assertThat(cloud.announced()).containsOnlyOnce("PlaceholderBound");
  }

  @Test
  void aTenantsPodThatLooksLikeOneIsCountedAndLeftAlone() {
    ask(
        machine("a"),
        pod("forged")
            .gpus(4)
            .on("a")
            .labelled("berth.dev/placeholder", "x")
            .spec("schedulerName: berth-placeholder"));
    assertThat(world.scheduler.ledger().node("a").used(Resources.GPU)).isEqualTo(4);
    assertThat(world.logged(Command.DeletePlaceholder.class)).isEmpty();
  }

  @Test
  void aWriteThatFailsIsShownAndTriedAgain() {
    cloud.given(pod("p").gpus(1));
    world.pass(Duration.ofSeconds(2)).settle().pass(Duration.ofSeconds(11)).hear();
    Command.PutPlaceholder put = world.next(Command.PutPlaceholder.class);
    world
        .answer(put, new Outcome.AutoscalingWritten(put, "exceeded quota"))
        .pass(Duration.ofSeconds(1))
        .settle();
    assertThat(world.condition("p").message()).endsWith("not scaling up: exceeded quota");
    cloud.ask();
    assertThat(cloud.fate("p")).isEqualTo("ScalingUp");
  }

  @Test
  void aWaiterThatWouldPassTheLimitOnPlaceholdersIsSkipped() {
    cloud.job(5000, "{berth.dev/topology-preferred: rack}");
    cloud.given(pod("p").gpus(1), cloud.ofJob("j0", 0));
    cloud.ask();
    assertThat(world.condition("j0").message())
        .endsWith("not scaling up: there would be more than 5000 placeholders");
    assertThat(world.placeholders()).hasSize(1);
  }

  @Test
  void withNoProviderTheyAreDeletedAndTheWaiterSaysWhatItDidBefore() {
    ask(pod("p").gpus(1));
    World after = new World();
    world
        .store
        .pods
        .values()
        .forEach(pod -> after.store.pods.put(pod.getMetadata().getName(), pod));
    after.restart().settle();
    assertThat(after.store.pods).containsOnlyKeys("p");
    assertThat(after.condition("p"))
        .isEqualTo(Reason.CAPACITY.because("0 of 0 nodes fit: the cluster has no nodes"));
  }

  @Test
  void whyNamesThePlaceholderAndAnOperatorCanEndAPause() {
    cloud.with(machine("n"), 1).given(pod("p").memory(90_000));
    Supplier<Explanation> why =
        () -> world.snapshot().explain("pod", new Key("team", "p"), true).orElseThrow();
    cloud.ask();
    assertThat(why.get().message()).isEqualTo(world.condition("p").message());
    assertThat(why.get().remedies().get(0)).startsWith("wait for the autoscaler");
    cloud.runMinutes(16);
    assertThat(why.get().reason()).isEqualTo("ScaleUpPaused");
    world.scheduler.apply(new OperatorRequest.Retry("pod", new Key("team", "p")));
    cloud.ask();
    assertThat(cloud.fate("p")).isEqualTo("ScalingUp");
  }
}
