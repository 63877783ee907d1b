package dev.berth.fairness;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.testing.Calls;
import dev.berth.testing.TestPod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Who gets which GPUs, and who makes way. */
class FairnessIT extends TwoTeams {
  private static final String HOLD_AT_ONCE = "gangs.holdAfter=1s";

  @Test
  void withNoMembersNoPriorityEvicts() {
    lendAll(budget(teamA), budget(teamB));
    submit(withPriority(1000, "PreemptLowerPriority"), "b1");
    awaitWaiting("b1", "Capacity");
    awaitAtRest("a1", "a2", "a3", "a4");
    assertThat(victims()).isEmpty();
  }

  @Test
  void aGuaranteeIsTakenBackFromTheLatestPods() {
    lendAll(budget(teamA).guaranteed(2), budget(teamB).guaranteed(2));
    String latest = podsOf("a4").get(0).getMetadata().getName();
    run("b1", "b2");
    submit("b3");
    awaitAtRest("a1", "a2", "b1", "b2");

    assertThat(victims()).containsExactly("a4", "a3");
    eventually(() -> assertThat(cluster.events(latest)).contains("Preempted"));
    assertThat(cluster.kubectl("get", "events", "-o=jsonpath={.items[*].message}"))
        .doesNotContain(teamB + "/", "b1");
    eventually(
        () ->
            assertThat(cluster.get("/metrics"))
                .contains(
                    "berth_victims_total{cause=\"Reclaim\"} 2.0",
                    "berth_budget_share_gpus{budget=\"%s\",pool=\"nvidia.com/gpu\"} 2.0"
                        .formatted(teamB)));
    eventually(
        () ->
            assertThat(stored(teamA).<Map<String, Object>>get("status", "pools", "nvidia.com/gpu"))
                .isEqualTo(Map.of("share", "2", "guaranteed", "2", "fair", "0", "spare", "0")));
  }

  @Test
  void weightCountsAndAnotherTeamsPriorityDoesNot() {
    cluster
        .add(node("n", 4))
        .add(budget(teamA).weight(1), budget(teamB).weight(3))
        .start(settings());
    run(withPriority(1000, "PreemptLowerPriority"), "a1", "a2", "a3", "a4");
    run("b1", "b2", "b3");
    submit("b4");
    awaitAtRest("a1", "b1", "b2", "b3");
    assertThat(victims()).containsExactly("a4", "a3", "a2");
  }

  @Test
  void aGangGoesWholeAndWaitsWithoutSlots() {
    cluster
        .add(node("n", 4))
        .add(budget(teamA).guaranteed(3), budget(teamB).guaranteed(1))
        .start(settings());
    submit(pod -> pod.gpus(1).inGang("g", 4), "a1", "a2", "a3", "a4");
    awaitAtRest("a1", "a2", "a3", "a4");
    submit("b1");
    awaitAtRest("b1");
    assertThat(victims()).containsExactlyInAnyOrder("a1", "a2", "a3", "a4");
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpugang/g", "-o=json"))
                .contains("Pending")
                .doesNotContain("placedAt", "\"slots\""));
  }

  @Test
  void aGuaranteedPodStaysThoughThePoolIsOvercommitted() {
    lendAll(budget(teamA).guaranteed(1), budget(teamB).guaranteed(4));
    submit(pod -> pod.gpus(4), "b1");
    awaitAtRest("a1", "a2", "a3", "a4");
    cluster.kubectl(
        "wait", "--for=condition=Overcommitted", "gpubudget/" + teamA, "gpubudget/" + teamB);
    assertThat(victims()).isEmpty();
    assertThat(cluster.berth("doctor").out()).contains("budget " + teamB + " is overcommitted");
  }

  @Test
  void aSharedGpuIsFreedWhereAllItsSharersMayGo() {
    cluster
        .add(node("n", 2))
        .add(budget(teamA).guaranteed("500m"), budget(teamB).guaranteed(1))
        .start(settings());
    UnaryOperator<TestPod> half = pod -> pod.fraction("0.5");
    run(half, "a1", "afiller", "a2", "a3");
    finish("afiller");
    run(half, "a4");
    submit("b1");
    awaitAtRest("a1", "a4", "b1");
    assertThat(victims()).containsExactlyInAnyOrder("a2", "a3");
  }

  @Test
  void priorityEvictsInItsOwnNamespaceUnlessItsClassSaysNever() {
    cluster.add(node("n", 8)).add(budget(teamA).weight(1).limit("total", 4)).start(settings());
    run("a1", "a2", "a3", "a4");
    submit(withPriority(10, "Never"), "apolite");
    awaitWaiting("apolite", "Budget");
    assertThat(victims()).isEmpty();
    submit(withPriority(10, "PreemptLowerPriority"), "a5");
    awaitAtRest("a1", "a2", "a3", "a5");
    assertThat(victims()).containsExactly("a4");
  }

  @Test
  void claimsDoNotBorrow() {
    cluster
        .add(node("n", 4))
        .add(gpuClass("h100"), budget(teamA).guaranteed("class/h100", 2))
        .start(settings());
    cluster.add(claim("first", "h100", 2), claim("second", "h100", 1));
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpuclaims"))
                .containsPattern("first.*Bound")
                .containsPattern("second.*NoGuarantee"));
  }

  @Test
  void aVictimIsNamedDuringItsLeastRunTimeAndStaysIfRoomComesFree() {
    lendAll(budget(teamA).weight(1), budget(teamB).guaranteed(1), "fairness.minRunTime=10m");
    submit("b1");
    assertThat(awaitWaiting("b1", "Preempting")).contains("after fairness.minRunTime");
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpupreemptions"))
                .containsPattern("b1-.*Guaranteed +Planned"));
    String victim = records().get(0).get("spec", "victims", 0, "unit", "name");
    String waiter = podsOf("b1").get(0).getMetadata().getName();
    assertThat(cluster.berth("why", "pod/" + waiter, "-n", teamB).out())
        .contains("Guaranteed", victim, "Reclaim");
    assertThat(cluster.berth("why", "pod/" + victim, "-n", teamA).out())
        .contains("Spare", "Reclaim");

    finish("a1");
    awaitAtRest("a2", "a3", "a4", "b1");
    assertThat(victims()).isEmpty();
  }

  @Test
  void pastUseOrdersTheQueueAndEvictsNothing() {
    cluster
        .add(node("n", 4))
        .add(budget(teamA).weight(1), budget(teamB).weight(1))
        .start(settings("fairness.recordEvery=1s"));
    run(pod -> pod.gpus(4), "a1");
    eventually(() -> assertThat(gpuHours(teamA)).isPositive());
    submit(pod -> pod.gpus(4), "a2", "b1");
    awaitAtRest("a1");
    finish("a1");
    awaitAtRest("b1");
    assertThat(victims()).isEmpty();
  }

  @Test
  void onlyWhatEndsInTimeIsBackfilled() {
    cluster.add(node("n", 4)).start(HOLD_AT_ONCE);
    run(lasting(2, "60m"), "a1");
    submit(pod -> pod.gpus(4), "blarge");
    eventually(
        () ->
            assertThat(awaitWaiting("blarge", "Capacity")).contains("it is expected to start by"));
    submit(lasting(1, "65m"), "along");
    awaitWaiting("along", "HeldForOther");
    run(lasting(1, "30m"), "ashort");
    awaitAtRest("a1", "ashort");
    eventually(() -> assertThat(cluster.get("/metrics")).contains("berth_backfills_total 1.0"));
  }

  @Test
  void aPodPastItsRunTimeMakesWayForTheHoldWhateverItsLeastRunTime() {
    cluster.add(node("n", 4)).start(HOLD_AT_ONCE);
    run(lasting(2, "1s"), "a1");
    submit(pod -> pod.gpus(4), "blarge");
    awaitAtRest("blarge");
    assertThat(victims()).containsExactly("a1");
  }

  @Test
  void aMovablePodJoinsAnotherOnceItsDisruptionBudgetAllows() {
    cluster
        .add(node("n", 2))
        .add(budget(teamA).guaranteed(2), budget(teamB).guaranteed(2))
        .start(settings(HOLD_AT_ONCE, "placement.avoidFor=2s"));
    run("a2", "bfiller");
    cluster.add(node("m", 2));
    run(pod -> pod.gpus(1).annotated(Names.MOVABLE, "true"), "a1");
    finish("bfiller");
    cluster.create(
        "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: keep}, spec: {minAvailable: 1, selector: {matchLabels: {app: a1}}}}");
    submit(pod -> pod.gpus(2), "b1");
    eventually(
        () ->
            assertThat(cluster.admin().v1().events().inNamespace(teamB).list().getItems())
                .anyMatch(
                    event ->
                        event.getReason().equals("PreemptionAbandoned")
                            && event.getMessage().contains("PodDisruptionBudget")));
    assertThat(victims()).isEmpty();

    cluster.kubectl("delete", "pdb/keep");
    awaitAtRest("a1", "a2", "b1");
    assertThat(victims()).containsExactly("a1");
    assertThat(Stream.of("a1", "b1").map(name -> podsOf(name).get(0).getSpec().getNodeName()))
        .containsExactly("n", "m");
  }

  @Test
  void aSpentAllowanceOutlastsARestartAndEvictsNothing() {
    cluster
        .add(node("n", 8))
        .add(budget(teamA).guaranteed(1))
        .start(settings("fairness.recordEvery=1s"));
    run("a1", "a2", "a3", "a4");
    eventually(() -> assertThat(gpuHours(teamA)).isGreaterThan(0.001));
    cluster.kubectl(
        "patch", "gpubudget/" + teamA, "--type=merge", "-p", "spec: {allowance: {gpuHours: 1m}}");
    cluster.stop();
    cluster.start(settings());
    submit("a5");
    awaitWaiting("a5", "AllowanceSpent");
    awaitAtRest("a1", "a2", "a3", "a4");
    assertThat(victims()).isEmpty();
  }

  @Test
  void theDocumentedJobSurvivesAnEvictionAndOneWithoutItsRuleIsPointedOut() throws IOException {
    String job =
        Files.readString(Path.of("docs/examples/checkpointing-job.yaml"))
            .replace("persistentVolumeClaim: {claimName: checkpoint}", "emptyDir: {}");
    cluster
        .add(node("n", 2))
        .add(budget(teamA).weight(1), budget(teamB).guaranteed(2))
        .start(settings());
    cluster
        .create(job)
        .create(
            job.replace("name: resumable", "name: fragile")
                .replaceFirst("(?s)  podFailurePolicy:.*?\\}\\]\n", ""));
    awaitAtRest("resumable", "fragile");
    assertThat(cluster.berth("doctor").out())
        .contains("would count that as a failure: " + teamA + "/fragile")
        .doesNotContain("resumable");

    run(pod -> pod.gpus(2), "b1");
    cluster.kubectl("wait", "--for=condition=Failed", "job/fragile");
    finish("b1");
    awaitAtRest("resumable");
    assertThat(cluster.proxy().calls())
        .filteredOn(Calls.DELETE.and(call -> call.path().contains("/resumable-")))
        .singleElement()
        .satisfies(call -> assertThat(call.body()).contains("\"gracePeriodSeconds\":60"));
  }

  private static UnaryOperator<TestPod> lasting(int gpus, String time) {
    return pod -> pod.gpus(gpus).annotated(Names.RUN_TIME, time);
  }
}
