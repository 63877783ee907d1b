package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GangNames;
import dev.berth.api.KaiNames;
import dev.berth.api.KueueNames;
import dev.berth.api.Names;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Change;
import dev.berth.core.model.CrdInstalled;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.Slot;
import dev.berth.testing.Custom;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which pods are one gang, and where a gang goes. */
class PendingGangsTest extends GangWorld {
  @Test
  void aRequiredGangTakesTheTightestRackAndItsRanksFollowTheHosts() {
    hosts(2, "a1x", "a1y", "a1z", "b1y", "b1x");
    given(gang("g", 4, pod -> pod.gpus(1).requiring("rack")));
    assertThat(fates("g", 4)).isEqualTo("b1x b1x b1y b1y");
    assertThat(record())
        .extracting(GangRecord::phase, GangRecord::size, GangRecord::domain, GangRecord::condition)
        .containsExactly("Released", 4, "rack b1", null);
    assertThat(charged()).isEqualTo(4000);
  }

  @Test
  void aGangThatFitsNoRackSaysHowNearTheBestComesAndStartsWhenItCan() {
    hosts(2, "a1x", "a1y", "a2x");
    given(host("a2y", 2).tainted("x"), node("bare", 8), pod("other").gpus(1).on("a1x"));
    given(gang("g", 4, pod -> pod.gpus(1).requiring("rack")));
    assertThat(world.condition("g3"))
        .isEqualTo(record().condition())
        .isEqualTo(
            new WaitingCondition(
                "Capacity",
                "needs 4 pods in one rack; the best, a1, has room for 3; of 5 hosts, 1 is tainted, 1 has no label rack"));
    assertThat(charged()).isZero();
    world.store.deletePod("other");
    settle();
    assertThat(fates("g", 4)).isEqualTo("a1x a1x a1y a1y");
  }

  @Test
  void ofTwoGangsWhosePodsArriveInTurnsOneRunsWhole() {
    hosts(2, "a1x", "a1y");
    IntStream.range(0, 3).forEach(i -> given(member("g", 3, i).gpus(1), member("h", 3, i).gpus(1)));
    assertThat(fates("g", 3) + " " + fates("h", 3))
        .isEqualTo("a1x a1x a1y Capacity Capacity Capacity");
  }

  @Test
  void nothingIsReleasedBeforeTheSlotsAreRecordedAndTheyAreHeldMeanwhile() {
    hosts(2, "a1x");
    world
        .add(gang("g", 2, pod -> pod.gpus(1)).toArray(TestPod[]::new))
        .add(pod("late").gpus(1))
        .hear();
    Command.WriteGang write = world.next(Command.WriteGang.class);
    world.answer(write, new Outcome.GangWritten(write.gang(), null, "refused")).settle();
    assertThat(world.logged(Command.Release.class)).isEmpty();
    assertThat(fates("g", 2) + " " + fate("late")).isEqualTo("WriteFailed WriteFailed Capacity");
    pass(Duration.ofSeconds(1));
    assertThat(fates("g", 2)).isEqualTo("a1x a1x");
  }

  @Test
  void aPlainGangWaitsForAllItsPodsAndSaysHowManyAreMissing() {
    hosts(4, "a1x");
    given(gang("g", 4, pod -> pod.gpus(1)).subList(0, 1));
    assertThat(record().condition().message()).startsWith("3 of the gang's 4 pods are missing");
    assertThat(fate("g0")).isEqualTo("GangIncomplete");
    given(gang("g", 4, pod -> pod.gpus(1)).subList(1, 4), pod("extra").inGang("g", 4).gpus(1));
    assertThat(fates("g", 4) + " " + fate("extra")).isEqualTo("a1x a1x a1x a1x GangChanged");
  }

  @Test
  void aJobIsPlacedWholeAtItsFirstPodAndItsVacantSlotsAreSafe() {
    hosts(2, "a1x", "a1y");
    job(4, IN_RACK);
    given(ofJob("j3", 3), pod("whole").gpus(1), pod("share").fraction("0.1"));
    given(gpuClass("c"), claim("order", "c", 1));
    assertThat(List.of(fate("j3"), fate("whole"), fate("share"), state("order")))
        .containsExactly("a1y", "Capacity", "Capacity", "Pending Capacity");
    assertThat(record().condition().message())
        .startsWith("3 of the gang's 4 pods are missing, with slots kept");
    world.restart();
    given(ofJob("j0", 0));
    assertThat(fate("j0") + " " + fate("whole")).isEqualTo("a1x Capacity");
    assertThat(charged()).isEqualTo(4000);
  }

  @Test
  void aGangTakesNoGpuOfAClaimOrOfAGroup() {
    hosts(3, "a1x");
    given(gpuClass("c"), claim("idle", "c", 1), pod("share").fraction("0.1"));
    given(gang("g", 2, pod -> pod.gpus(1)));
    assertThat(world.condition("g0").message())
        .isEqualTo("needs 2 pods in all; the cluster has room for 1");
  }

  @Test
  void aGangIsChargedWholeAndGoesToAClassThatItCanAfford() {
    hosts(4, "a1x", "b1x");
    given(gpuClass("dear").selecting("block", "a"), gpuClass("cheap").selecting("block", "b"));
    given(budget("team").limit("total", 5).limit("class/dear", 2));
    given(gang("g", 3, pod -> pod.gpus(1).requiring("rack")), gang("h", 3, pod -> pod.gpus(1)));
    assertThat(fates("g", 3) + " " + fate("h0")).isEqualTo("b1x b1x b1x Budget");
    assertThat(world.condition("h2").message())
        .startsWith("3 GPUs of nvidia.com/gpu would exceed total");
  }

  @Test
  void everyShareIsReservedBeforeAnyPodIsReleased() {
    hosts(1, "a1x", "a1y");
    world.silentNodes.add("a1y");
    given(gang("g", 4, pod -> pod.fraction("0.5").requiring("rack")));
    pass(Duration.ofSeconds(2));
    assertThat(fates("g", 4)).isEqualTo("Reserving Reserving Reserving Reserving");
    assertThat(world.reservations()).hasSize(2);
    world
        .reservations()
        .forEach(
            name ->
                world.store.edit(
                    name, pod -> pod.getMetadata().getAnnotations().put(KaiNames.GPU_ID, name)));
    settle();
    assertThat(fates("g", 4)).isEqualTo("a1x a1x a1y a1y");
    assertThat(world.reservations()).hasSize(2);
    assertThat(charged()).isEqualTo(2000);
  }

  @Test
  void aShareThatCannotBeReservedSendsTheGangElsewhere() {
    hosts(1, "a1x", "b1x");
    world
        .add(gang("g", 2, pod -> pod.fraction("0.5").requiring("rack")).toArray(TestPod[]::new))
        .hear();
    Command.Reserve reserve = world.next(Command.Reserve.class);
    world.answer(
        reserve, new Outcome.NotReserved(reserve.attempt(), reserve.groups().get(0), "failed"));
    settle();
    assertThat(fates("g", 2)).isEqualTo("b1x b1x");
    assertThat(world.reservations()).hasSize(1);
  }

  @Test
  void roomForSharesIsCountedCardByCard() {
    hosts(2, "a1x");
    given(gang("g", 3, pod -> pod.fraction("0.6")));
    assertThat(world.condition("g0").message()).endsWith("the cluster has room for 2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      a1x a1y a1z | {hostNetwork: true, containers: [{name: c, resources: {}, ports: [{containerPort: 1, hostPort: 1}]}]}
      a1x a1y a1z | {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {berth.dev/gang: g}}}]}}}
      a1x a2x b1x | {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, labelSelector: {matchLabels: {berth.dev/gang: g}}}]}}}
      a1x a2x b1x | {topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {berth.dev/gang: g}}}]}
      """)
  void theGangsOwnPodsCountInItsRules(String hosts, String spec) {
    hosts(8, "a1x", "a1y", "a1z", "a2x", "b1x");
    given(gang("g", 3, pod -> pod.spec(spec).gpus(1)));
    assertThat(fates("g", 3)).isEqualTo(hosts);
  }

  @Test
  void aHostIsPinnedByItsNameAndRecordedByItsLabel() {
    given(host("a1x", 2).labelled(Names.HOSTNAME, "gpu.lan"), gang("g", 2, pod -> pod.gpus(1)));
    assertThat(fates("g", 2)).isEqualTo("a1x a1x");
    assertThat(record().sets().get(0).slots()).extracting(Slot::hostname).containsOnly("gpu.lan");
  }

  @ParameterizedTest
  @ValueSource(strings = {"7", "0", "x", "", "2147483647", "99999999999999999999"})
  void aBadRankReleasesTheGangUnrankedWithOneEvent(String rank) {
    hosts(1, "a1x", "a1y");
    given(member("g", 2, 0).gpus(1), member("g", 2, 1).gpus(1).labelled(RANK, rank));
    assertThat(fates("g", 2)).isEqualTo("a1x a1y");
    assertThat(announced()).containsExactly("Unranked");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      only one of                    | {berth.dev/topology-required: rack, berth.dev/topology-preferred: block}
      only one of                    | {berth.dev/topology-required: rack, K/podset-required-topology: block}
      "row" is not a topology level  | {berth.dev/topology-required: row}
      from 1 to the limit of 5000    | {berth.dev/gang-size: '0'}
      from 1 to the limit of 5000    | {berth.dev/gang-size: two}
      from 1 to the limit of 5000    | {berth.dev/gang-size: '5001'}
      disagree on its size           | {berth.dev/gang-size: 'RANK'}
      both a level and a size        | {K/podset-slice-size: '2'}
      is not a whole number          | {K/podset-slice-size: x, K/podset-slice-required-topology: rack}
      does not divide                | {K/podset-slice-size: '3', K/podset-slice-required-topology: rack}
      does not divide                | {K/podset-slice-size: '0', K/podset-slice-required-topology: rack}
      wider than its own level       | {K/podset-slice-size: '2', K/podset-slice-required-topology: block, berth.dev/topology-required: rack}
      nested slices                  | {K/podset-slice-required-topology-constraints: '[]'}
      has 1 sets, and needs two      | {K/podset-group-name: x, berth.dev/topology-required: rack}
      """)
  void anInvalidGangStaysGatedAndSaysWhy(String cause, String annotations) {
    hosts(8, "a1x");
    given(
        gang(
            "g",
            4,
            pod ->
                pod.gpus(1)
                    .with(
                        "metadata: {annotations: "
                            + annotations
                                .replace("K/", "kueue.x-k8s.io/")
                                .replace("RANK", pod.build().getMetadata().getLabels().get(RANK))
                            + "}")));
    assertThat(world.condition("g0")).isEqualTo(record().condition());
    assertThat(world.condition("g0").reason()).isEqualTo("InvalidGang");
    assertThat(world.condition("g0").message()).contains(cause);
  }

  @Test
  void aJobOverTheLimitIsTurnedDownWithoutASearch() {
    job(Integer.MAX_VALUE, IN_RACK);
    given(ofJob("j0", 0));
    assertThat(world.condition("j0").message())
        .endsWith("its size, 2147483647, is over the limit of 5000");
  }

  @Test
  void theSetsOfAJobSetAreRankedAcrossTheirJobsAndPlacedAllOrNone() {
    hosts(2, "a1x", "a1y");
    String entry = "{name: %s, replicas: %d, template: {spec: {parallelism: 2, template: %s}}}";
    GenericKubernetesResource set =
        owner(
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            "s",
            "{replicatedJobs: [%s, %s, %s]}"
                .formatted(
                    entry.formatted("work", 2, template(IN_RACK, 1)),
                    entry.formatted("eval", 1, template(IN_RACK, 1)),
                    entry.formatted("logs", 1, template("{}", 0))));
    GenericKubernetesResource second = owner("batch/v1", "Job", "s-work-1", "{}");
    custom.edit(
        "Job",
        "s-work-1",
        job -> job.getMetadata().getOwnerReferences().add(Custom.controlledBy(set)));
    given(
        from(second, set.get("spec", "replicatedJobs", 0, "template", "spec", "template"), "p")
            .labelled(GangNames.JOBSET_NAME, "s")
            .labelled(GangNames.JOBSET_SET, "work")
            .labelled(GangNames.JOBSET_JOB, "1")
            .labelled(GangNames.JOB_INDEX, "0"));
    assertThat(world.condition("p").message()).startsWith("set eval: needs 2 pods in one rack");
    hosts(2, "b1x");
    assertThat(fate("p")).isEqualTo("a1y");
    assertThat(slots()).isEqualTo("a1x a1x a1y a1y b1x b1x");
  }

  @Test
  void eachGroupOfALeaderWorkerSetSharesARackWithItsLeaderAndEndsWithItsPods() {
    hosts(1, "a1x", "a1y", "b1x", "b1y", "b1z");
    GenericKubernetesResource set =
        owner(
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            "s",
            "{leaderWorkerTemplate: {size: 3, leaderTemplate: %s, workerTemplate: %s}}"
                .formatted(template(IN_RACK, 1), template(IN_RACK, 1)));
    BiFunction<Integer, Integer, TestPod> member =
        (group, index) ->
            from(
                    set,
                    set.get("spec", "leaderWorkerTemplate", "workerTemplate"),
                    "g" + group + index)
                .labelled(GangNames.LWS_NAME, "s")
                .labelled(GangNames.LWS_GROUP, group.toString())
                .labelled(GangNames.LWS_INDEX, index.toString())
                .annotated(GangNames.LWS_SIZE, "3");
    given(member.apply(0, 0), member.apply(1, 0), member.apply(0, 2));
    assertThat(List.of(fate("g00"), fate("g02"), fate("g10")))
        .containsExactly("b1x", "b1z", "Capacity");
    assertThat(world.condition("g10").message())
        .startsWith("needs 2 pods and a leader in one rack");
    Stream.of("g00", "g02").forEach(world.store::deletePod);
    settle();
    assertThat(fate("g10")).isEqualTo("b1x");
  }

  @Test
  void theWorkersOfAnMpiJobAreNumberedAfterALauncherThatWorks() {
    hosts(1, "a1x", "a1y", "a1z");
    GenericKubernetesResource job =
        owner(
            "kubeflow.org/v2beta1",
            "MPIJob",
            "m",
            "{runLauncherAsWorker: true, mpiReplicaSpecs: {Launcher: {template: %s}, Worker: {replicas: 2, template: %s}}}"
                .formatted(template(IN_RACK, 1), template(IN_RACK, 1)));
    given(
        from(job, job.get("spec", "mpiReplicaSpecs", "Worker", "template"), "p")
            .labelled(GangNames.KUBEFLOW_NAME, "m")
            .labelled(GangNames.KUBEFLOW_SET, "WORKER")
            .labelled(GangNames.KUBEFLOW_INDEX, "2"));
    assertThat(fate("p")).isEqualTo("a1z");
    assertThat(record().size()).isEqualTo(3);
    assertThat(announced()).doesNotContain("Unranked");
  }

  @Test
  void aPodWhoseOwnerIsUnknownSaysSoAndIsPlacedWhenItAppears() {
    hosts(2, "a1x");
    job(2, IN_RACK);
    Queue<Change> owners = world.store.unheard.remove(OwnerFact.class);
    given(ofJob("j0", 0));
    pass(Duration.ofSeconds(2));
    assertThat(fate("j0")).isEqualTo("OwnerNotReady");
    world.hear(owners, 1);
    settle();
    assertThat(fate("j0")).isEqualTo("a1x");
  }

  @Test
  void aPodThatNamesAQueueIsKueuesOnceKueueIsInstalled() {
    hosts(2, "a1x");
    given(member("g", 2, 0).gpus(1).labelled(KueueNames.QUEUE, "q"));
    assertThat(world.pin("g0")).isNull();
    world.store.put(new CrdInstalled(ObjectKind.WORKLOAD));
    settle();
    assertThat(fate("g0")).isEqualTo("a1x");
  }

  @Test
  void aGangWaitsWhileOneOfItsPodsHasAnotherGate() {
    hosts(2, "a1x");
    given(
        member("g", 2, 0).gpus(1), member("g", 2, 1).gpus(1).spec("schedulingGates: [{name: x}]"));
    assertThat(world.condition("g0").message()).startsWith("the gang waits for pod g1");
    world.store.edit("g1", pod -> pod.getSpec().getSchedulingGates().remove(0));
    settle();
    assertThat(fates("g", 2)).isEqualTo("a1x a1x");
  }

  @Test
  void thePodsOfAPodGroupAreChargedTogether() {
    world.store.put(new CrdInstalled(ObjectKind.POD_GROUP));
    given(node("a", 8), budget("team").limit("total", 3));
    for (String name : List.of("p", "q")) {
      given(pod(name).gpus(1).spec("schedulerName: kai-scheduler"));
      assertThat(fate(name)).isEqualTo("OwnerNotReady");
      world.store.edit(
          name, pod -> pod.getMetadata().getAnnotations().put(KaiNames.POD_GROUP, name));
      settle();
      owner("scheduling.run.ai/v2alpha2", "PodGroup", name, "{minMember: 2}");
      settle();
    }
    assertThat(world.fact("p").scheduling().gated()).isFalse();
    assertThat(fate("q")).isEqualTo("Budget");
    assertThat(charged()).isEqualTo(2000);
  }

  @Test
  void theStoredNameOfASetOfPlainPodsIsThatOfTheFirstRelease() {
    hosts(1, "a1x");
    given(
        gang(
            "g",
            1,
            each ->
                each.fraction("0.5")
                    .requiring("rack")
                    .spec("nodeSelector: {block: a}\ntolerations: [{operator: Exists}]")));

    assertThat(record().sets().get(0).name()).isEqualTo("set-07f4e7");
  }

  @ParameterizedTest
  @CsvSource({
    "block, kubernetes.io/hostname, n n, host n",
    "block, rack, n n, host n",
    "block, block, Capacity Capacity, ''",
    "rack, kubernetes.io/hostname, n n, host n",
    "rack, rack, Capacity Capacity, ''",
    "rack, block, Capacity Capacity, ''"
  })
  void aNodeThatLacksALabelIsClosedOnlyToGangsThatNameThatLevelOrAWiderOne(
      String lacking, String required, String fates, String domain) {
    given(node("n", 2).labelled(lacking.equals("rack") ? "block" : "rack", "x"));
    given(gang("g", 2, pod -> pod.gpus(1).requiring(required)));

    assertThat(fates("g", 2)).isEqualTo(fates);
    assertThat(record().domain()).isEqualTo(domain);
  }

  @Test
  void anUnconstrainedGangTakesNodesWithAndWithoutLabels() {
    given(node("n", 1), host("a1x", 1));
    given(gang("g", 2, pod -> pod.gpus(1)));

    assertThat(fates("g", 2).split(" ", -1)).containsExactlyInAnyOrder("n", "a1x");
    assertThat(record().domain()).isEqualTo("2 hosts");
  }
}
