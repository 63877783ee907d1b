package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Key;
import dev.berth.core.report.Explanation;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.PodCondition;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A Deployment's rolling update, and the successors of its pods. */
class RolloutsTest extends GangWorld {
  private void deployment(String name, int replicas, String hash, String annotations, int gpus) {
    owner(
        "apps/v1",
        "Deployment",
        name,
        "{replicas: %d, template: %s}"
            .formatted(
                replicas,
                template(annotations, gpus)
                    .replace(
                        "metadata: {",
                        "metadata: {labels: {pod-template-hash: %s}, ".formatted(hash))));
  }

  private TestPod replica(String name) {
    return AppControllers.ofDeployment(custom.get("Deployment", name.replaceAll("\\d", "")), name);
  }

  /** Two replicas that fill their budget, with a new template. */
  private void rollOut(Object surge, int newGpus) {
    deployment("web", 2, "old", "{}", 1);
    given(
        node("a", 8),
        budget("team").limit("total", 2).spec("surge", surge),
        replica("web0"),
        replica("web1"));
    deployment("web", 2, "new", "{}", newGpus);
  }

  private void delete(String pod) {
    world.store.deletePod(pod);
    settle();
  }

  private Explanation why(String kind, String name) {
    return world.snapshot().explain(kind, new Key("team", name), true).orElseThrow();
  }

  @Test
  void onlyARolloutsExtraPodsUseTheSurgeAndItEndsWithinTheLimit() {
    rollOut(1, 1);
    given(pod("other").gpus(1), replica("web2"), replica("web3"));
    assertThat(List.of(fate("other"), fate("web2"), fate("web3")))
        .containsExactly("Budget", "a", "Budget");
    delete("web0");
    assertThat(fate("web3")).isEqualTo("a");
    delete("web1");
    pass(Duration.ofMinutes(1));
    assertThat(fate("other") + " " + charged()).isEqualTo("Budget 2000");
  }

  @Test
  void withNoSurgeTheMessageAndWhyNameTheRolloutAndBothWaysOut() {
    rollOut(0, 1);
    given(replica("web2"));
    assertThat(world.condition("web2").message())
        .contains("the rollout of Deployment web", "maxSurge: 0", "surge in the budget");
    assertThat(why("deployment", "web").remedies())
        .containsExactly(
            "set maxSurge: 0 and maxUnavailable: 1 on Deployment web, so that an old pod ends first",
            "or set surge: 1 in budget team");
    given(budget("team").limit("total", 2).spec("surge", 1));
    assertThat(fate("web2")).isEqualTo("a");
  }

  @Test
  void theSurgeServesNeitherLargerPodsNorMoreReplicas() {
    rollOut(4, 2);
    given(replica("web2"));
    assertThat(fate("web2")).isEqualTo("Budget");
    assertThat(why("pod", "web2").remedies()).noneMatch(change -> change.contains("set surge"));
    deployment("web", 3, "old", "{}", 1);
    given(replica("web3"));
    assertThat(fate("web3")).isEqualTo("Budget");
  }

  @Test
  void eachBudgetOfTheChainNeedsItsOwnSurgeAndABadOneIsReported() {
    rollOut(1, 1);
    given(
        budget("org").limit("total", 2),
        budget("team").limit("total", 2).spec("surge", 1).spec("parent", "org"),
        replica("web2"));
    assertThat(world.condition("web2").message()).contains("budget org");
    given(budget("org").limit("total", 2).spec("surge", "one"));
    assertThat(world.condition("web2").message())
        .contains("the surge: \"one\", which is not a quantity");
    given(budget("org").limit("total", 2).spec("surge", "1000m"));
    assertThat(fate("web2")).isEqualTo("a");
  }

  @Test
  void aRollbackUsesTheSurgeToo() {
    rollOut(1, 1);
    given(replica("web2"));
    delete("web0");
    deployment("web", 2, "old", "{}", 1);
    given(replica("web3"));
    assertThat(fate("web3")).isEqualTo("a");
  }

  @Test
  void anotherServiceGetsItsPodBackWhileTheSurgeIsInUse() {
    deployment("api", 1, "x", "{}", 1);
    deployment("web", 1, "old", "{}", 1);
    given(
        node("a", 8),
        budget("team").limit("total", 2).spec("surge", 1),
        replica("web0"),
        replica("api0"));
    deployment("web", 1, "new", "{}", 1);
    given(replica("web1"));
    delete("api0");
    given(replica("api1"));
    assertThat(fate("web1") + fate("api1") + charged()).isEqualTo("aa3000");
  }

  @ParameterizedTest
  @CsvSource({"2, 8, {}, 1", "8, 2, {}, 1", "8, 1, {gpu-fraction: '0.5'}, 0"})
  void whatAReplicaFreesIsKeptForItsSuccessorAgainstAnyPriority(
      int limit, int gpus, String annotations, int each) {
    deployment("web", 2, "old", annotations, each);
    TestPod other = pod("other").spec("priority: 1000");
    given(node("a", gpus), budget("team").limit("total", limit), replica("web0"), replica("web1"));
    given(each == 0 ? other.fraction("0.5") : other.gpus(1));
    delete("web0");
    pass(Duration.ofSeconds(3));
    assertThat(fate("other")).isEqualTo("HeldForOther");
    assertThat(why("pod", "other").message()).contains("successor, for up to 30 s");
    given(replica("web2"));
    assertThat(fate("web2")).isEqualTo("a");
    pass(Duration.ofSeconds(3));
    assertThat(fate("other")).isIn("Budget", "Capacity");
  }

  @Test
  void theOnlySharerOfAGpuHasItKeptThoughItsReservationGoes() {
    deployment("web", 1, "old", "{gpu-fraction: '0.5'}", 0);
    given(node("a", 1), replica("web0"));
    given(pod("other").gpus(1));
    delete("web0");
    assertThat(world.reservations()).isEmpty();
    given(replica("web1"));
    assertThat(fate("web1")).isEqualTo("a");
  }

  @ParameterizedTest
  @ValueSource(strings = {"time", "scaled down", "deleted", "preempted"})
  void theRightEndsWith(String end) {
    deployment("web", 1, "old", "{}", 1);
    given(node("a", 1), replica("web0"));
    given(pod("other").gpus(1));
    if (end.equals("preempted")) {
      world.store.edit(
          "web0",
          pod ->
              pod.getStatus()
                  .getConditions()
                  .add(
                      new PodCondition(
                          null,
                          null,
                          "",
                          null,
                          "PreemptionByScheduler",
                          "True",
                          "DisruptionTarget")));
    }
    delete("web0");
    pass(Duration.ofSeconds(3));
    assertThat(fate("other")).isEqualTo(end.equals("preempted") ? "a" : "HeldForOther");
    if (end.equals("scaled down")) {
      deployment("web", 0, "old", "{}", 1);
    } else if (end.equals("deleted")) {
      custom.delete("Deployment", "web");
    }
    pass(Duration.ofSeconds(end.equals("time") ? 30 : 0));
    assertThat(fate("other")).isEqualTo("a");
  }

  @Test
  void aStatefulSetsPodKeepsItsBudgetThroughADrainAndAFailedRelease() {
    GenericKubernetesResource set =
        owner(
            "apps/v1",
            "StatefulSet",
            "db",
            "{replicas: 1, template: %s}".formatted(template("{}", 1)));
    given(
        node("a", 1),
        budget("team").limit("total", 1),
        from(set, set.get("spec", "template"), "db-0"));
    given(node("a", 1).cordoned(), node("b", 1), pod("other").gpus(1));
    delete("db-0");
    world.add(from(set, set.get("spec", "template"), "db-0")).hear();
    Command.Release release = world.next(Command.Release.class);
    world.answer(release, new Outcome.Failed(release.attempt().id(), "refused"));
    pass(Duration.ofSeconds(3));
    assertThat(fate("db-0")).isEqualTo("b");
  }

  @Test
  void aSuccessorPassesAHoldOnItsNodeAndOnItsBudget() {
    deployment("web", 1, "old", "{}", 1);
    given(node("a", 2), budget("team").limit("total", 2), replica("web0"));
    given(pod("large").gpus(2));
    pass(Duration.ofMinutes(6));
    delete("web0");
    given(replica("web1"));
    assertThat(fate("web1")).isEqualTo("a");
  }
}
