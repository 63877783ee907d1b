package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.Dra.GPU;
import static dev.berth.testing.Dra.MIG;
import static dev.berth.testing.Dra.channel;
import static dev.berth.testing.Dra.device;
import static dev.berth.testing.Dra.draClass;
import static dev.berth.testing.Dra.draNode;
import static dev.berth.testing.Dra.fromTemplate;
import static dev.berth.testing.Dra.gpus;
import static dev.berth.testing.Dra.naming;
import static dev.berth.testing.Dra.request;
import static dev.berth.testing.Dra.resourceClaim;
import static dev.berth.testing.Dra.selecting;
import static dev.berth.testing.Dra.slice;
import static dev.berth.testing.Dra.where;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.commands.Command;
import dev.berth.core.dra.DeviceSelectors;
import dev.berth.core.dra.Selections;
import dev.berth.core.model.Resources;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.testing.Custom;
import dev.berth.testing.Dra;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Pods, claims, gangs and shares on DRA devices. */
class DevicesTest extends DeviceWorld {
  private static final String ANY = request("gpu", GPU);
  private static final String A100 = request("gpu", GPU, where("productName", "NVIDIA A100"));
  private static final String IS_L4 =
      "device.attributes['gpu.nvidia.com'].productName == 'NVIDIA L4'";

  private void asking(String pod, String... requests) {
    given(Dra.template(pod, requests), fromTemplate(pod, pod));
  }

  private String charge(String pod) {
    return world.store.pods.get(pod).getMetadata().getAnnotations().get(Names.CHARGE);
  }

  private String uid(String claim) {
    return custom.get(CLAIM, claim).getMetadata().getUid();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
      exactly: {deviceClassName: gpu.nvidia.com} | 1 | 1 | 0
      exactly: {deviceClassName: gpu.nvidia.com, count: 2} | 2 | 2 | 0
      exactly: {deviceClassName: gpu.nvidia.com, allocationMode: All} | 2 | 2 | 0
      exactly: {deviceClassName: gpu.nvidia.com, adminAccess: true} | 0 | 0 | 0
      exactly: {deviceClassName: mig.nvidia.com} | 428m | 0 | 428m
      exactly: {deviceClassName: mig.nvidia.com, count: 2} | 570m | 0 | 570m
      firstAvailable: [{name: a, deviceClassName: mig.nvidia.com}, {name: b, deviceClassName: gpu.nvidia.com}] | 1 | 1 | 1
      """)
  void aRequestPaysForTheDearestOutcomeUnderEveryClassInItsReach(
      String request, String total, String whole, String mig) {
    given(
        draNode("n"),
        gpus("n", "A100", "A100", "1g.5gb", "3g.20gb"),
        draClass("whole", GPU),
        draClass("mig", MIG),
        budget("team").limit("total", 9).limit("class/whole", 9).limit("class/mig", 9));
    asking("p", "{name: gpu, " + request + "}");

    assertThat(world.condition("p")).isNull();
    assertThat(used("team"))
        .isEqualTo(Map.of("total", total, "class/whole", whole, "class/mig", mig));
  }

  @Test
  void aClassWithAUnitSizeSetsThePriceAndTheReleaseNamesTheClaim() {
    given(draNode("n"), gpus("n", "1g.6gb"), draClass("a30", MIG).spec("unitSize", "250m"));
    asking("p", request("gpu", MIG));

    assertThat(charge("p"))
        .isEqualTo(
            "[{\"resource\":\"nvidia.com/gpu\",\"amount\":\"250m\",\"class\":\"a30\",\"claim\":\"%s\"}]"
                .formatted(uid("p-gpu")));
  }

  @Test
  void aPodWhoseDeviceAnotherCouldTakeWaitsForThatAllocation() {
    given(draNode("n"), gpus("n", "A100", "L4", "A100"));
    asking("any", ANY);
    asking("picky", A100);
    assertThat(world.condition("picky").reason()).isEqualTo("DevicesPending");
    assertThat(world.condition("picky").message()).contains("allocate another pod's devices");

    schedule();
    assertThat(fate("picky")).isEqualTo("n");
  }

  @Test
  void equalRequestsArePromisedTogetherAlsoAcrossARestart() {
    given(
        draNode("n"),
        gpus("n", 2),
        Dra.template("one", ANY),
        fromTemplate("p0", "one"),
        pod("p1").gpus(1));
    world.restart();
    given(fromTemplate("p2", "one"));

    assertThat(fates("p", 3)).isEqualTo("n n Capacity");
    schedule();
    assertThat(world.scheduler.ledger().node("n").free(Resources.GPU)).isZero();
    world.store.deletePod("p1");
    schedule();
    assertThat(fate("p2")).isEqualTo("n");
  }

  @Test
  void aSharedClaimTiesItsPodsAndIsChargedUntilTheLastHasGone() {
    given(
        draNode("a"),
        gpus("a", 1),
        draNode("b"),
        gpus("b", 1),
        budget("team").limit("total", 1),
        resourceClaim("c", ANY),
        naming("p0", "c"),
        naming("p1", "c"),
        naming("p2", "c").spec("nodeSelector: {kubernetes.io/hostname: b}"));
    schedule();
    assertThat(fates("p", 3)).isEqualTo("a a NodeAffinity");
    assertThat(world.condition("p2").message()).contains("is not the node of a ResourceClaim");

    world.store.deletePod("p0");
    assertThat(used("team")).containsEntry("total", "1");
    world.restart();
    assertThat(used("team")).containsEntry("total", "1");
    world.store.deletePod("p1");
    schedule();
    assertThat(fate("p2")).isEqualTo("b");
  }

  @Test
  void aPodWithNoGpuIsReleasedWithNoPinAndDeletedIfItsClaimBecomesOne() {
    given(
        draNode("n"),
        gpus("n", 1),
        channel("n"),
        budget("team").limit("total", 0),
        resourceClaim("c", request("channel", Dra.CHANNEL)),
        naming("p", "c"));
    assertThat(world.fact("p").scheduling().gated()).isFalse();
    assertThat(world.pin("p")).isNull();
    assertThat(charge("p")).isEqualTo("[{\"claim\":\"%s\"}]".formatted(uid("c")));
    assertThat(evicted()).isEmpty();

    custom.delete(CLAIM, "c");
    given(resourceClaim("c", ANY));
    assertThat(evicted()).containsExactly("pod p");
  }

  @Test
  void whatIsMissingIsNamedAndThePodStartsWhenItComes() {
    given(draNode("n"), gpus("n", 2), fromTemplate("p0", "t"), naming("p1", "c"));
    assertThat(world.condition("p0").message()).isEqualTo("ResourceClaimTemplate t does not exist");
    assertThat(world.condition("p1").message()).isEqualTo("ResourceClaim c does not exist");

    given(Dra.template("t", ANY), resourceClaim("c", request("gpu", "later")));
    assertThat(fates("p", 2)).isEqualTo("n DeviceClaimMissing");
    assertThat(world.condition("p1").message()).startsWith("DeviceClass later does not exist");
    given(Dra.deviceClass("later", "true"));
    assertThat(fate("p1")).isEqualTo("n");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
      selectors: [{cel: {expression: "device.attributes['gpu.nvidia.com'].index == 0"}}] | SelectorError | index
      selectors: [{cel: {expression: "isURL('x')"}}] | DeviceUnsupported | isURL
      selectors: [{cel: {expression: "false"}}] | Capacity | no DRA device that a request selects
      count: 33 | InvalidRequest | at most 32
      allocationMode: Some | DeviceUnsupported | of a kind that Berth does not know
      """)
  void aRequestThatCannotBeMetSaysWhyAndHoldsNobodyUp(String fields, String reason, String text) {
    given(draNode("n"), gpus("n", 1), node("cpu", 0));
    asking("bad", request("gpu", GPU, fields));
    asking("good", ANY);

    assertThat(fate("good")).isEqualTo("n");
    assertThat(fate("bad")).isEqualTo(reason);
    assertThat(world.condition("bad").message()).contains(text);
    assertThat(why("team", "bad").reason()).isEqualTo(reason);
  }

  @Test
  void aPodOfAClassNeedsItsWholeReachInThatClass() {
    given(
        draNode("n"),
        gpus("n", "A100", "L4"),
        draClass("l4", GPU, IS_L4),
        Dra.template("any", ANY),
        Dra.template("l4", request("gpu", GPU, selecting(IS_L4))),
        fromTemplate("p0", "any").annotated(Names.CLASS, "l4"),
        fromTemplate("p1", "l4").annotated(Names.CLASS, "l4"));

    assertThat(fates("p", 2)).isEqualTo("Capacity n");
    assertThat(world.condition("p0").message()).contains("is not of class l4");
  }

  @Test
  void aDeviceOfTwoClassesServesNeither() {
    given(
        draNode("n"),
        gpus("n", "A100", "L4"),
        draClass("all", GPU),
        draClass("l4", GPU, IS_L4),
        claim("c", "l4", 1));

    assertThat(state("c")).isEqualTo("Pending Capacity");
    assertThat(alarms("all")).containsExactly("SharedResourceName");
  }

  @Test
  void oneClassAndOneBudgetSpanBothKindsOfNode() {
    given(
        node("old", 1),
        draNode("new"),
        gpus("new", 2),
        gpuClass("a100").set(GPU, "spec", "source", "dra", "deviceClassName"),
        budget("team").limit("class/a100", 2));
    assertThat(classStatus("a100").free()).isEqualTo(3);

    given(pod("p0").gpus(1), pod("p1").gpus(1), pod("p2").gpus(1));
    schedule();
    assertThat(fates("p", 3)).isEqualTo("old new Budget");
    assertThat(classStatus("a100").free()).isOne();
  }

  @Test
  void aLimitIsNotMetFromDraWhereTheSchedulerWouldNotTurnToIt() {
    given(node("n", 0), gpus("n", 1), pod("p").gpus(1));
    assertThat(world.condition("p").message()).contains("only for ResourceClaims");

    given(node("n", 0).with("status: {nodeInfo: {kubeletVersion: v1.35.0}}"));
    assertThat(fate("p")).isEqualTo("n");
  }

  @Test
  void everyNameForADeviceClassAndEveryInitContainerIsCharged() {
    given(
        draNode("n"),
        gpus("n", 4),
        budget("team").limit("total", 3),
        pod("p0").limit("deviceclass.resource.kubernetes.io/" + GPU, "1"),
        pod("p1")
            .gpus(1)
            .spec(
                "initContainers: [{name: i, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]"),
        pod("p2").limit("deviceclass.resource.kubernetes.io/" + GPU, "1"));

    assertThat(fates("p", 3)).isEqualTo("n n Budget");
    assertThat(world.scheduler.ledger().node("n").free(Resources.GPU)).isOne();
  }

  @Test
  void aNodeThatOffersItsGpusTwiceGrantsNoneWhileOneIsAllocatedThroughDra() {
    given(draNode("n"), gpus("n", 2), gpuClass("a100"));
    asking("early", ANY);
    schedule();
    given(node("n", 2), pod("plugin").gpus(1));
    assertThat(world.condition("plugin").message()).contains("both a device plugin and DRA");
    assertThat(alarms("a100")).containsExactly("DevicePluginAndDRA");

    world.store.deletePod("early");
    settle();
    assertThat(fate("plugin")).isEqualTo("n");
  }

  @Test
  void anAllocationThatNoPodHasTakesItsDeviceAndCountsUnderTheResourceNameAlone() {
    given(
        draNode("n"),
        budget("team").limit("total", 5).limit(Resources.GPU, 5),
        resourceClaim("c", ANY)
            .set(
                List.of(Map.of("driver", Dra.DRIVER, "pool", "n", "device", "gpu-0")),
                "status",
                "allocation",
                "devices",
                "results"),
        gpus("n", 1));
    asking("p", ANY);

    assertThat(fate("p")).isEqualTo("Capacity");
    assertThat(used("team")).isEqualTo(Map.of("total", "0", Resources.GPU, "1"));
  }

  @Test
  void aPodOfAnotherSchedulerPaysTheDearestOutcomeOnAnyNode() {
    given(
        draNode("a"),
        gpus("a", "1g.5gb"),
        draNode("b"),
        gpus("b", "3g.20gb"),
        budget("team").limit("total", 1),
        Dra.template("t", request("gpu", MIG)),
        fromTemplate("p", "t").spec("schedulerName: other"));

    assertThat(world.fact("p").scheduling().gated()).isFalse();
    assertThat(used("team")).containsEntry("total", "428m");
  }

  @Test
  void aClaimKeepsItsDevicesAndCoversItsUserOnce() {
    given(
        draNode("n"),
        gpus("n", 3),
        draClass("a100", GPU),
        budget("team").limit("total", 9),
        claim("c", "a100", 2),
        Dra.template("two", request("gpu", GPU, "count: 2")));
    asking("picky", request("gpu", GPU, where("uuid", "GPU-n-0")));
    assertThat(world.condition("picky").message()).contains("keeps DRA devices for a claim");
    world.store.deletePod("picky");

    given(fromTemplate("user", "two").annotated(Names.CLAIMS, "c"));
    assertThat(classStatus("a100").free()).isOne();
    schedule();
    assertThat(fate("user")).isEqualTo("n");
    assertThat(classStatus("a100").free()).isOne();
    assertThat(used("team")).containsEntry("total", "2");
  }

  @Test
  void aClaimsUserMayNotReachOtherDevicesThanTheClaimHolds() {
    given(
        draNode("n"),
        gpus("n", "A100", "L4"),
        draClass("l4", GPU, IS_L4),
        claim("c", "l4", 1),
        Dra.template("any", ANY),
        fromTemplate("p", "any").annotated(Names.CLAIMS, "c"));

    assertThat(world.condition("p").message()).contains("other DRA devices than its claims hold");
  }

  @ParameterizedTest
  @ValueSource(strings = {"slice", "taint"})
  void aClaimMovesOnlyAfterItsDevicesHaveBeenGoneForTheGrace(String loss) {
    given(
        draNode("a"),
        gpus("a", 1),
        draNode("b"),
        gpus("b", 2),
        draClass("a100", GPU),
        claim("c", "a100", 1));
    if (loss.equals("slice")) {
      custom.delete("ResourceSlice", "a-" + Dra.DRIVER);
    } else {
      given(
          Custom.of(
              "{apiVersion: resource.k8s.io/v1, kind: DeviceTaintRule, metadata: {name: r}, spec: {deviceSelector: {pool: a}, taint: {key: broken, effect: NoSchedule}}}"));
    }
    settle();
    assertThat(state("c")).isEqualTo("Bound a");

    pass(GRACE);
    assertThat(state("c")).isEqualTo("Bound b");
  }

  @Test
  void aGangWithAChannelGetsOnePodForEachNodeAndKeepsItsSlots() {
    Stream.of("a1x", "a1y")
        .forEach(name -> given(draNode(name).inRack("a1"), gpus(name, 4), channel(name)));
    given(
        Dra.template("t", ANY, request("channel", Dra.CHANNEL)),
        gang(
            "g",
            2,
            pod -> pod.spec("resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]")));
    schedule();
    assertThat(fates("g", 2)).isEqualTo("a1x a1y");
    assertThat(record().sets().get(0).demand().devices().asks())
        .containsExactly(DeviceFacts.template(custom.get("ResourceClaimTemplate", "t")).ask());

    world.store.deletePod("g1");
    settle();
    world.restart();
    given(fromTemplate("other", "t"));
    assertThat(fate("other")).isEqualTo("Capacity");
    given(member("g", 2, 1).spec("resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]"));
    schedule();
    assertThat(fate("g1")).isEqualTo("a1y");
  }

  @Test
  void aJobIsPlannedFromItsTemplateAndAPodWithLargerClaimsNeedsALargerSlot() {
    given(
        draNode("n").inRack("a1"),
        gpus("n", 4),
        budget("team").limit("total", 4),
        Dra.template("t", ANY));
    owner(
        "batch/v1",
        "Job",
        "j",
        "{parallelism: 2, completions: 2, template: {metadata: {annotations: %s}, spec: {containers: [{name: main}], resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]}}}"
            .formatted(IN_RACK));
    given(ofJob("j0", 0));
    schedule();
    assertThat(slots()).isEqualTo("n n");
    assertThat(charged()).isEqualTo(2000);

    given(Dra.template("t", request("gpu", GPU, "count: 4")), ofJob("j1", 1));
    assertThat(fate("j1")).isEqualTo("Budget");
    assertThat(charged()).isEqualTo(2000);

    world.store.deletePod("j1");
    given(Dra.template("t", request("gpu", GPU, "count: 3")), ofJob("j1b", 1));
    schedule();
    assertThat(fate("j1b")).isEqualTo("n");
    assertThat(charged()).isEqualTo(4000);
  }

  @Test
  void aGangCannotShareAGpuClaimNorCanAShareHaveOne() {
    given(
        draNode("n").inRack("a1"),
        gpus("n", 2),
        resourceClaim("c", ANY),
        gang("g", 2, pod -> pod.spec("resourceClaims: [{name: gpu, resourceClaimName: c}]")),
        naming("half", "c").fraction("0.5"));

    assertThat(fates("g", 2)).isEqualTo("DeviceUnsupported DeviceUnsupported");
    assertThat(fate("half")).isEqualTo("InvalidRequest");
  }

  @Test
  void sharesNeedAClassOfWholeGpusAndTakeTheirSizeFromItsDevices() {
    given(
        draNode("n"),
        gpus("n", "A100", "1g.5gb"),
        pod("p0").memory(30_000),
        pod("p1").memory(10_960),
        pod("p2").memory(100));
    assertThat(world.condition("p0").message()).contains("GPUClass of whole GPUs");

    given(draClass("a100", GPU), draClass("mig", MIG));
    schedule();
    assertThat(fates("p", 3)).isEqualTo("n n Capacity");
    assertThat(allocated(any -> true)).containsExactly("n/gpu-0");
  }

  @Test
  void aGuaranteeIsTakenBackFromTheOnePodThatHasTheRightDevice() {
    given(
        draNode("n"),
        gpus("n", "A100", "L4"),
        draClass("l4", GPU, IS_L4),
        budget("a").weight(1),
        budget("b").guaranteed("class/l4", 1),
        Dra.template("l4", request("gpu", GPU, selecting(IS_L4))).in("a"),
        Dra.template("a100", A100).in("a"),
        Dra.template("mine", request("gpu", GPU, selecting(IS_L4))).in("b"),
        fromTemplate("a1", "l4").in("a"),
        fromTemplate("a2", "a100").in("a"));
    schedule();

    given(fromTemplate("b1", "mine").in("b"));
    pass(Duration.ofSeconds(3));
    assertThat(world.victims).containsOnlyKeys("a1");
    given(fromTemplate("a3", "l4").in("a"));
    world.store.deletePod("a1");
    schedule();
    assertThat(running()).containsExactly("a2", "b1");
    assertThat(world.victims).containsOnlyKeys("a1");
  }

  @Test
  void freedDevicesAreHeldForALargeClaimThatHasWaitedLong() {
    given(
        draNode("n"),
        gpus("n", 2),
        Dra.template("one", ANY),
        fromTemplate("p0", "one"),
        fromTemplate("p1", "one"));
    schedule();
    asking("large", request("gpu", GPU, "count: 2"));
    pass(Duration.ofHours(1));

    world.store.deletePod("p0");
    given(fromTemplate("p2", "one"));
    assertThat(fate("p2")).isEqualTo("HeldForOther");
    world.store.deletePod("p1");
    schedule();
    assertThat(fate("large")).isEqualTo("n");
  }

  @Test
  void statusShowsEachClassOfANodeAndCountsPartitionsOfOneCardOnce() {
    String draws = "consumesCounters: [{counterSet: card, counters: {slices: {value: '%d'}}}],";
    given(
        draNode("n"),
        draClass("whole", GPU),
        draClass("mig", MIG),
        slice(
                "n",
                Dra.DRIVER,
                device("n", 0, "A100", ""),
                device("n", 1, "7g.40gb", draws.formatted(7)),
                device("n", 2, "3g.20gb", draws.formatted(3)),
                device("n", 3, "4g.20gb", draws.formatted(4)))
            .spec(
                "sharedCounters",
                List.of(
                    Map.of("name", "card", "counters", Map.of("slices", Map.of("value", "7"))))));
    asking("p", request("gpu", MIG, where("profile", "3g.20gb")));
    schedule();

    assertThat(world.snapshot().overview().classes())
        .extracting(pool -> List.of(pool.name(), pool.capacity(), pool.free()))
        .containsExactly(List.of("mig", 1.0, 0.571), List.of("whole", 1.0, 1.0));
  }

  @Test
  void theEndOfOneReplicaOfASharedClaimKeepsNothingForItsSuccessor() {
    given(draNode("n"), gpus("n", 1), budget("team").limit("total", 2), resourceClaim("c", ANY));
    GenericKubernetesResource set =
        owner(
            "apps/v1",
            "StatefulSet",
            "s",
            "{replicas: 2, template: {spec: {containers: [{name: main}], resourceClaims: [{name: gpu, resourceClaimName: c}]}}}");
    given(
        from(set, set.get("spec", "template"), "s-0"),
        from(set, set.get("spec", "template"), "s-1"));
    schedule();

    world.store.deletePod("s-0");
    assertThat(used("team")).containsEntry("total", "1");
    assertThat(world.scheduler.ledger().node("n").free(Resources.GPU)).isZero();
  }

  @Test
  void aReplicasDeviceIsKeptForItsSuccessor() {
    given(draNode("n"), gpus("n", 1), Dra.template("t", ANY));
    GenericKubernetesResource set =
        owner(
            "apps/v1",
            "StatefulSet",
            "s",
            "{replicas: 1, template: {spec: {containers: [{name: main}], resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]}}}");
    given(from(set, set.get("spec", "template"), "s-0"));
    schedule();
    given(fromTemplate("older", "t"));

    world.store.deletePod("s-0");
    settle();
    given(from(set, set.get("spec", "template"), "s-0"));
    schedule();
    assertThat(running()).containsExactly("s-0");
  }

  @Test
  void aSelectorThatHasYetToBeRunHoldsBackOnlyItsOwnPods() {
    given(draNode("n"), gpus("n", 2));
    Stream.of(Dra.template("slow", A100), Dra.template("plain", ANY))
        .forEach(each -> custom.put(each.build()));
    world.add(fromTemplate("slow", "slow"), fromTemplate("plain", "plain"));
    makeClaims();
    Settings settings = Settings.load(null, List.of(Dra.SETTING));
    Scheduler scheduler =
        new Scheduler(
            settings.rules(SchedulerConfig.Role.ALL, null),
            settings.policy(),
            world::now,
            () -> "unused");
    world.store.list().forEach(scheduler::apply);
    DeviceSelectors selectors = Settings.newSelectors();
    Consumer<Selections.Question> answer =
        question -> scheduler.devices().answer(question, question.put(selectors));
    Supplier<List<String>> released =
        () -> {
          scheduler.work(100);
          return scheduler.drain().stream()
              .filter(Command.Release.class::isInstance)
              .map(each -> ((Command.Release) each).attempt().pod().ref().name())
              .toList();
        };

    assertThat(released.get()).as("before the classes are known").isEmpty();
    scheduler.devices().takeQuestions().forEach(answer);
    assertThat(released.get()).containsExactly("plain");

    List<Selections.Question> open = scheduler.devices().takeQuestions();
    assertThat(open).extracting(Selections.Question::tenant).containsExactly("team");
    open.forEach(answer);
    assertThat(released.get()).containsExactly("slow");
  }

  @Test
  void withNoGpuDriverClaimsAreNotLookedAt() {
    FairWorld off = new FairWorld();
    off.given(node("n", 1), gpus("n", 1), naming("p", "missing").gpus(1));

    assertThat(off.fate("p")).isEqualTo("n");
  }
}
