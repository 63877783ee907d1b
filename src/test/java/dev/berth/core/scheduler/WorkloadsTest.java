package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static dev.berth.testing.TestWorkload.HOST;
import static dev.berth.testing.TestWorkload.member;
import static dev.berth.testing.TestWorkload.workload;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KueueNames;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.testing.TestPod;
import dev.berth.testing.TestWorkload;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.OwnerReference;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ungating the pods of Kueue's Workloads. */
class WorkloadsTest {
  private static final String JOB = "batch.kubernetes.io/job-completion-index";
  private static final String JOBSET_JOB = "jobset.sigs.k8s.io/job-index";
  private static final String JOBSET_JOBS = "jobset.sigs.k8s.io/replicatedjob-replicas";

  private World world = new World();

  @Test
  void ranksFillTheDomainsInTheirListedOrderWithoutWaitingForAbsentPods() {
    admit(workload("w").set("main", "z:2 a:2").indexedBy("i"));
    world.add(indexed("i", "3", "0", "1")).settle();
    assertThat(hosts()).isEqualTo("a z z");
  }

  @ParameterizedTest
  @ValueSource(strings = {JOB, "training.kubeflow.org/replica-index"})
  void withNoIndexLabelNamedThePodsLabelsDecideAndTheDomainsAreSorted(String label) {
    admit(workload("w").set("main", "n9:1 n10:2"));
    world.add(indexed(label, "2", "0", "1")).settle();
    assertThat(hosts()).isEqualTo("n9 n10 n10");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      2 | 1.1 1.0 0.1 0.0          | d c b a
      2 | 1.2 1.0 0.1 0.0          | a b c d
      2 | 2.0 1.0 0.1 0.0          | a b c d
      2 | 2147483647.1 1.0 0.1 0.0 | a b c d
      2 | x.1 1.0 0.1 0.0          | a b c d
      0 | 1.1 1.0 0.1 0.0          | a b c d
      9 | 1.1 1.0 0.1 0.0          | a b c d
      """)
  void aJobSetsRankIsItsJobsPlusItsIndexUnlessEitherIsOutOfRange(
      String jobs, String places, String hosts) {
    admit(workload("w").set("main", "a:1 b:1 c:1 d:1"));
    int number = 0;
    for (String place : places.split(" ", -1)) {
      String[] parts = place.split("\\.", 2);
      world.add(
          member("w", "main", "p" + number++)
              .labelled(JOBSET_JOBS, jobs)
              .labelled(JOBSET_JOB, parts[0])
              .labelled(JOB, parts[1]));
    }
    world.settle();
    assertThat(hosts()).isEqualTo(hosts);
  }

  @Test
  void namedJobLabelsWorkTheSameAndNeedAJobCount() {
    admit(
        workload("w")
            .set("main", "a:1 b:1")
            .spec("topologyRequest: {podIndexLabel: i, subGroupIndexLabel: j, subGroupCount: 2}")
            .set("uncounted", "c:1 d:1")
            .spec("topologyRequest: {podIndexLabel: i, subGroupIndexLabel: j}"));
    for (String set : List.of("main", "uncounted")) {
      world.add(
          member("w", set, set + "1").labelled("i", "0").labelled("j", "1"),
          member("w", set, set + "0").labelled("i", "0").labelled("j", "0"));
    }
    world.settle();
    assertThat(hosts()).isEqualTo("b a c d");
  }

  @ParameterizedTest
  @CsvSource(
      nullValues = "absent",
      value = {"absent", "1", "2", "99999999999999999999", "one", "''"})
  void oneBadLabelLeavesTheWholeSetUnrankedWithOneEvent(String second) {
    admit(workload("w").set("main", "a:1 b:1").indexedBy("i"));
    world.add(indexed("i", "1", second)).settle();
    assertThat(hosts()).isEqualTo("a b");
    assertThat(events()).containsExactly("Workload w Unranked");
  }

  @Test
  void aRankBeyondTheDomainsGoesGreedyAndALeftoverPodWaitsForAFinishedOnesSlot() {
    admit(workload("w").set("main", "a:1 b:1").indexedBy("i").spec("count: 3"));
    world.add(indexed("i", "2", "1", "0")).settle();
    assertThat(hosts()).isEqualTo("a b -");
    assertThat(events()).contains("pod p2 NoSlot");

    world.store.edit("p1", pod -> pod.getMetadata().setDeletionTimestamp(world.store.stamp()));
    world.settle();
    assertThat(hosts()).as("a terminating pod still counts").isEqualTo("a b -");
    world.store.edit("p1", pod -> pod.getStatus().setPhase("Failed"));
    world.settle();
    assertThat(hosts()).isEqualTo("a b b");
  }

  @Test
  void aSuccessorTakesItsRanksDomainAndNoReleasedPodIsPatchedAgain() {
    admit(workload("w").set("main", "a:1 b:1 c:1").indexedBy("i"));
    world.add(indexed("i", "2", "1")).settle().store.deletePod("p0");
    world.add(member("w", "main", "next").labelled("i", "2")).settle();
    assertThat(hosts()).isEqualTo("b c");
    assertThat(world.logged(Command.AssignDomain.class)).hasSize(3);
  }

  @Test
  void aPodThatIsNotWhereItsRankSaysMakesTheSetGreedySoNoHostIsBookedTwice() {
    admit(workload("w").set("main", "a:1 b:1").indexedBy("i"));
    world
        .add(
            placed("misplaced", "b").labelled("i", "0"),
            member("w", "main", "p").labelled("i", "1"))
        .settle();
    assertThat(hosts()).isEqualTo("b a");
  }

  @Test
  void greedyAddsUpADomainListedTwiceSkipsAnOverfullOneAndIgnoresPodsElsewhere() {
    admit(workload("w").set("main", "full:1 a:1 b:1 a:1"));
    world
        .add(placed("x", "full"), placed("y", "full"), placed("z", "elsewhere"))
        .add(indexed("unused", "", "", "", ""))
        .settle();
    assertThat(hosts()).isEqualTo("full full elsewhere a a b -");
    assertThat(events()).doesNotContain("Workload w Unranked");
  }

  @Test
  void offsetsComeFromThePodsAndFromTheLeadersSet() {
    String group = "topologyRequest: {podIndexLabel: i, podSetGroupName: g}";
    admit(
        workload("w")
            .set("leader", "l:1")
            .spec(group)
            .set("workers", "a:1 b:1")
            .spec(group)
            .set("mpi", "c:1 d:1")
            .indexedBy("i")
            .set("below", "e:1 f:1")
            .indexedBy("i"));
    world.add(
        member("w", "workers", "w2").labelled("i", "2"),
        member("w", "workers", "w1").labelled("i", "1"),
        member("w", "leader", "l").labelled("i", "0"));
    world
        .add(
            offset("mpi", "m2", "2", "1"),
            offset("mpi", "m1", "1", "1"),
            offset("below", "n1", "6", "5"),
            offset("below", "n0", "0", "5"))
        .settle();
    assertThat(hosts()).isEqualTo("b a l d c e f");
  }

  @Test
  void aBadOffsetOrAssignmentHoldsOnlyItsOwnSet() {
    admit(
        workload("w")
            .set("odd", "a:1")
            .set("good", "b:1")
            .sliced(
                "short",
                2,
                "{levels: [h], slices: [{domainCount: 2, valuesPerLevel: [{individual: {roots: [x]}}], podCounts: {universal: 1}}]}")
            .sliced(
                "huge",
                2,
                "{levels: [h], slices: [{domainCount: 2000000000, valuesPerLevel: [{universal: x}], podCounts: {universal: 1}}]}"));
    world
        .add(
            offset("odd", "o", "0", "one"),
            member("w", "short", "s"),
            member("w", "huge", "h"),
            member("w", "good", "g"))
        .settle();
    assertThat(hosts()).isEqualTo("- - - b");
    assertThat(events()).containsOnly("Workload w InvalidPodSet").hasSize(3);
  }

  @Test
  void slicesUnfoldInOrderAndOtherSelectorKeysAndGatesAreKept() {
    admit(
        workload("w")
            .sliced(
                "main",
                4,
                """
        levels: [rack, host]
        slices:
          - domainCount: 2
            valuesPerLevel: [{universal: r7}, {individual: {prefix: gpu-, roots: ["4", "11"], suffix: .lan}}]
            podCounts: {individual: [2, 1]}
          - {domainCount: 1, valuesPerLevel: [{universal: r8}, {universal: gpu-4.lan}], podCounts: {universal: 1}}
        """)
            .indexedBy("i"));
    world
        .add(indexed("i", "1", "2"))
        .add(member("w", "main", "last").labelled("i", "3").spec("nodeSelector: {arch: arm}"))
        .settle();
    assertThat(world.store.pods.values())
        .extracting(pod -> pod.getSpec().getNodeSelector())
        .containsExactly(
            Map.of("rack", "r7", "host", "gpu-4.lan"),
            Map.of("rack", "r7", "host", "gpu-11.lan"),
            Map.of("rack", "r8", "host", "gpu-4.lan", "arch", "arm"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"Evicted", "Finished", "not admitted", "owned"})
  void onlyAnAdmittedWorkloadThatStillRunsCounts(String state) {
    TestWorkload workload = workload("w").set("main", "a:1");
    GenericKubernetesResource object =
        (state.equals("not admitted")
                ? workload.status("conditions: []")
                : workload.condition(state))
            .build();
    if (state.equals("owned")) {
      object
          .getMetadata()
          .getOwnerReferences()
          .add(
              new OwnerReference(
                  "kueue.x-k8s.io/v1beta2", null, true, "Workload", "parent", "uid"));
    }
    world.store.custom.put(object);
    world.add(member("w", "main", "p")).settle();
    assertThat(hosts()).isEqualTo("-");
  }

  @Test
  void aSliceNameStandsInForTheWorkloadsAndOtherNamespacesDoNotCount() {
    GenericKubernetesResource resized = workload("w-2").set("main", "a:2").build();
    resized.getMetadata().getAnnotations().put(KueueNames.SLICE, "w");
    world.store.custom.put(resized);
    world
        .add(
            member("w-1", "main", "p").annotated(KueueNames.SLICE, "w"),
            member("w", "main", "stranger").in("other"))
        .settle();
    assertThat(hosts()).isEqualTo("a -");
  }

  @Test
  void aPodsOwnSelectorIsNeverOverwrittenAndItsSlotGoesToTheNext() {
    admit(workload("w").set("main", "a:1"));
    world.add(member("w", "main", "picky").spec("nodeSelector: {" + HOST + ": mine}")).settle();
    world.add(member("w", "main", "next")).settle();
    assertThat(hosts()).isEqualTo("- a");
    assertThat(events()).containsOnlyOnce("pod picky SelectorConflict");
  }

  @Test
  void aPodForAFailedHostWaitsUntilKueueHasReplacedIt() {
    world.add(node("node-7", 1).labelled(HOST, "b"));
    admit(
        workload("w")
            .set("main", "a:1 b:1")
            .indexedBy("i")
            .status("unhealthyNodes: [{name: node-7}]"));
    world.add(indexed("i", "0", "1")).settle();
    assertThat(hosts()).isEqualTo("a -");
    admit(workload("w").set("main", "a:1 c:1").indexedBy("i"));
    world.settle();
    assertThat(hosts()).isEqualTo("a c");
  }

  @Test
  void aWatchThatIsBehindFillsNoSlotTwiceAndDelaysNoOtherPod() {
    admit(workload("w").set("main", "a:1 b:1"));
    world.add(member("w", "main", "z")).hear();
    world.add(member("w", "main", "y"), member("w", "main", "x")).hear();
    assertThat(world.logged(Command.AssignDomain.class))
        .extracting(seat -> seat.selector().get(HOST))
        .containsExactly("a", "b");
  }

  @Test
  void ifKueueWinsAPodItsChoiceStandsAndAFailedPatchIsTriedAgain() {
    admit(workload("w").set("main", "a:1 b:1"));
    Command.AssignDomain lost =
        world.add(member("w", "main", "p")).hear().next(Command.AssignDomain.class);
    world.answer(lost, new Outcome.DomainAssigned(lost.pod().uid(), Map.of(HOST, "b"), null));
    Command.AssignDomain second =
        world.add(member("w", "main", "q")).hear().next(Command.AssignDomain.class);
    assertThat(second.selector()).containsEntry(HOST, "a");

    world.answer(second, new Outcome.DomainAssigned(second.pod().uid(), null, "denied"));
    assertThat(world.pending).isEmpty();
    assertThat(
            world.pass(Duration.ofSeconds(1)).decide().next(Command.AssignDomain.class).selector())
        .containsEntry(HOST, "a");
  }

  @Test
  void besideALiveKueueAPodIsTouchedOnlyOnceItHasBeenReleasableForTheDelay() {
    world = new World("kueue.ungateDelay=30s");
    world.add(member("w", "main", "p")).settle().pass(Duration.ofHours(1));
    admit(workload("w").set("main", "a:1"));
    world.settle().pass(Duration.ofSeconds(29)).settle();
    assertThat(hosts()).isEqualTo("-");
    world.pass(Duration.ofSeconds(1)).settle();
    assertThat(hosts()).isEqualTo("a");
  }

  @Test
  void twoWorkloadsUnderABudgetWithRoomForOneDoNotTakeHalfEach() {
    world.add(node("a", 8)).store.custom.put(budget("team").limit("total", 5).build());
    List.of("w", "v").forEach(name -> admit(workload(name).set("main", "a:3").gpus(1)));
    world
        .add(
            member("w", "main", "w0").gpus(1),
            member("v", "main", "v0").gpus(1),
            member("v", "main", "v1").gpus(1))
        .settle()
        .restart();
    assertThat(world.condition("v0").message())
        .startsWith(
            "3 GPUs of nvidia.com/gpu would exceed total in budget team: the limit is 5, and 3 are in use");

    world
        .add(
            pod("rival").gpus(3),
            member("w", "main", "w1").gpus(1),
            member("w", "main", "w2").gpus(1))
        .settle();
    assertThat(Stream.of("w0", "w1", "w2", "v0", "v1", "rival").map(world::pin))
        .containsExactly("a", "a", "a", null, null, null);
    assertThat(world.scheduler.ledger().budgets().charged("team")).containsEntry("total", 3000L);

    Stream.of("w0", "w1", "w2").forEach(world.store::deletePod);
    assertThat(Stream.of("v0", "v1").map(world.settle()::pin)).containsOnly("a");
  }

  @Test
  void whateverTheLabelsAndTheLagNoDomainIsOverfilledAndNoSlotStaysEmpty() {
    for (int seed = 0; seed < 500; seed++) {
      Random random = new Random(seed * 0x9E3779B97F4A7C15L);
      world = new World();
      admit(workload("w").set("main", "a:2 b:1 c:3").indexedBy("i"));
      for (int step = 0; step < 60; step++) {
        switch (random.nextInt(8)) {
          case 0, 1 ->
              world.add(
                  member("w", "main", "p" + step)
                      .labelled("i", Integer.toString(random.nextInt(7))));
          case 2 ->
              world.store.pods.keySet().stream()
                  .skip(random.nextInt(8))
                  .findFirst()
                  .ifPresent(world.store::deletePod);
          case 3, 4 ->
              world
                  .store
                  .unheard
                  .values()
                  .forEach(watch -> world.hear(watch, random.nextInt(watch.size() + 1)));
          case 5 ->
              world.pending.stream().skip(random.nextInt(2)).findFirst().ifPresent(world::carryOut);
          default -> (random.nextInt(10) == 0 ? world.restart() : world).decide();
        }
        String hosts = hosts();
        Map.of('a', 2, 'b', 1, 'c', 3)
            .forEach(
                (host, count) ->
                    assertThat(hosts.chars().filter(c -> c == host).count())
                        .as(hosts)
                        .isLessThanOrEqualTo(count));
      }
      world.settle().pass(Duration.ofMinutes(1)).settle();
      assertThat(hosts().replaceAll("[- ]", ""))
          .as("seed %d", seed)
          .hasSize(Math.min(6, world.store.pods.size()));
    }
  }

  private void admit(TestWorkload workload) {
    world.store.custom.put(workload.build());
  }

  private static TestPod[] indexed(String label, String... indexes) {
    return IntStream.range(0, indexes.length)
        .mapToObj(
            i ->
                indexes[i] == null
                    ? member("w", "main", "p" + i)
                    : member("w", "main", "p" + i).labelled(label, indexes[i]))
        .toArray(TestPod[]::new);
  }

  private static TestPod offset(String set, String name, String index, String offset) {
    return member("w", set, name).labelled("i", index).annotated(KueueNames.INDEX_OFFSET, offset);
  }

  private static TestPod placed(String name, String host) {
    return member("w", "main", name)
        .spec("{schedulingGates: [], nodeSelector: {" + HOST + ": " + host + "}}");
  }

  /** Each pod's host, oldest first, with a dash for one that is gated. */
  private String hosts() {
    return world.store.pods.values().stream()
        .map(
            pod ->
                pod.getSpec().getSchedulingGates().isEmpty()
                    ? pod.getSpec().getNodeSelector().get(HOST)
                    : "-")
        .collect(Collectors.joining(" "));
  }

  private List<String> events() {
    return world.logged(Command.Announce.class).stream()
        .map(event -> event.subject().phrase() + " " + event.reason())
        .toList();
  }
}
