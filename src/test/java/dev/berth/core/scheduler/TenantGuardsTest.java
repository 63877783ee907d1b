package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GangNames;
import dev.berth.api.Names;
import dev.berth.core.model.cluster.BudgetsMissing;
import dev.berth.kube.convert.ResourceQuotaFacts;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a tenant can edit or order changes nothing about what it may hold. */
class TenantGuardsTest extends GangWorld {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aPodThatIsLabelledAsALauncherKeepsItsClaim(boolean releasedByAnOlderBerth) {
    given(
        node("a", 8),
        gpuClass("h"),
        budget("team").limit("total", 2),
        claim("c", "h", 2),
        onClaim("first"));
    if (releasedByAnOlderBerth) {
      world.store.edit(
          "first", pod -> pod.getMetadata().getAnnotations().remove(Names.RELEASED_FOR));
      world.restart();
    }

    world.store.edit(
        "first", pod -> pod.getMetadata().getLabels().put("kubevirt.io", "virt-launcher"));
    given(onClaim("second"));
    world.restart().settle();

    assertThat(fate("second")).isEqualTo("ClaimInUse");
    assertThat(charged()).isEqualTo(2000);
  }

  @Test
  void aPodThatLosesItsGangsLabelKeepsItsSlot() {
    given(host("a1x", 8), budget("team").limit("total", 2), gang("g", 2, pod -> pod.gpus(1)));

    world.store.edit("g0", pod -> pod.getMetadata().getLabels().remove(GangNames.GANG));
    given(member("g", 2, 2).gpus(1));
    world.restart().settle();

    assertThat(fate("g2")).isEqualTo("GangChanged");
    assertThat(charged()).isEqualTo(2000);
  }

  @Test
  void aPodThatPaidForItselfCannotMoveIntoAVacantSlot() {
    given(host("a1x", 8), budget("team").limit("total", 3), gang("g", 2, pod -> pod.gpus(1)));
    given(pod("own").gpus(1));
    world.store.deletePod("g1");

    world.store.edit("own", pod -> pod.getMetadata().getLabels().put(GangNames.GANG, "g"));
    given(pod("more").gpus(1));

    assertThat(fate("more")).isEqualTo("Budget");
  }

  @Test
  void aSuccessorWaitsWhileThePodBeforeItIsOutsideItsSlotAndOverTheBudget() {
    given(host("a1x", 8), budget("team").limit("total", 2), gang("g", 2, pod -> pod.gpus(1)));

    // A pod that is resized past its slot is not found in it by the next process.
    world.store.edit(
        "g0",
        pod ->
            pod.getSpec()
                .getContainers()
                .get(0)
                .getResources()
                .getLimits()
                .put("cpu", new Quantity("1")));
    world.restart();
    given(member("g", 2, 2).gpus(1));

    assertThat(fate("g2")).isEqualTo("Budget");
    assertThat(world.condition("g2").message())
        .contains("pod g0 still holds the GPUs of a slot that it has left");
  }

  @Test
  void aLoweredLimitAloneStopsNoSuccessor() {
    given(host("a1x", 8), budget("team").limit("total", 2), gang("g", 2, pod -> pod.gpus(1)));
    given(budget("team").limit("total", 1));

    world.store.deletePod("g0");
    given(member("g", 2, 0).gpus(1));

    assertThat(fate("g0")).isEqualTo("a1x");
  }

  @Test
  void aGangThatItsQuotaCannotCompleteHoldsNothingUntilTheQuotaGrows() {
    given(host("a1x", 8));
    quota("{hard: {pods: 1}}");
    job(4, IN_RACK);
    given(ofJob("j0", 0));

    assertThat(world.condition("j0").message())
        .startsWith("the gang needs 4 pods, and ResourceQuota q allows 1;");
    assertThat(charged()).isZero();

    quota("{hard: {count/pods: 4}}");
    assertThat(fate("j0")).isEqualTo("a1x");
    assertThat(charged()).isEqualTo(4000);

    quota("{hard: {requests.nvidia.com/gpu: 2}}");
    assertThat(charged()).isEqualTo(1000);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      scopes: [BestEffort]                                                                       | GangIncomplete
      scopes: [Terminating]                                                                      | a1x
      scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [x]}]} | a1x
      scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: DoesNotExist}]}    | GangIncomplete
      """)
  void aQuotaCountsOnlyThePodsInItsScopes(String scopes, String fate) {
    given(host("a1x", 8));
    quota("{hard: {pods: 1}, " + scopes + "}");
    job(4, IN_RACK);
    given(ofJob("j0", 0));

    assertThat(fate("j0")).isEqualTo(fate);
  }

  @Test
  void severalGangsCannotEachKeepSlotsForTheSameQuota() {
    given(host("a1x", 8));
    quota("{hard: {pods: 4}}");
    job(4, IN_RACK);
    given(ofJob("j0", 0));
    GenericKubernetesResource other =
        owner(
            "batch/v1",
            "Job",
            "k",
            "{parallelism: 3, template: %s}".formatted(template(IN_RACK, 1)));
    given(from(other, other.get("spec", "template"), "k0"));

    assertThat(world.condition("k0").message()).contains("allows 4, of which other gangs need 4");
  }

  @Test
  void aBudgetCapsTheGpusThatItsSharesAreOn() {
    given(node("a", 8), budget("team").limit("total", 8).limit("sharedGPUs", 2));
    given(pod("neighbour").in("other").fraction("0.8"));
    given(
        pod("wide").fraction("0.001").devices(8),
        pod("one").fraction("0.5"),
        pod("two").fraction("0.6"));
    // The neighbour's GPU is the tighter fit, and would be a third.
    given(
        pod("small").fraction("0.2"),
        pod("third").fraction("0.7"),
        pod("kai").fraction("0.1").spec("schedulerName: other"));

    assertThat(Stream.of("wide", "one", "two", "small", "third", "kai").map(this::fate))
        .containsExactly("SharedGPULimit", "a", "a", "a", "SharedGPULimit", "SharedGPULimit");
    assertThat(budgetStatus("team").used()).containsEntry("sharedGPUs", "2");

    world.store.deletePod("one");
    world.store.deletePod("small");
    world.store.deletePod("kai");
    settle();
    assertThat(fate("third")).isEqualTo("a");
  }

  @Test
  void aGangOfSharesIsUnderTheSameCap() {
    given(
        host("a1x", 8),
        budget("team").limit("sharedGPUs", 1),
        gang("g", 2, pod -> pod.fraction("0.6")));

    assertThat(fates("g", 2)).isEqualTo("SharedGPULimit SharedGPULimit");
  }

  @Test
  void aShareIsChargedAtLeastTheClustersLeast() {
    World least =
        new World("sharing.minFraction=0.1")
            .add(node("a", 8).gpuMemory(80_000))
            .add(pod("p").memory(80).devices(8))
            .settle();

    assertThat(least.scheduler.ledger().budgets().charged("team")).containsEntry("total", 800L);
  }

  @Test
  void eachNamespaceWithNoBudgetHasTheDefaultOneToItself() {
    World capped = new World("budgets.default={total: 1}").add(node("a", 8));
    capped.store.custom.put(budget("rich").limit("total", 3).build());
    capped
        .add(
            pod("a1").gpus(1),
            pod("a2").gpus(1),
            pod("b").gpus(1).in("other"),
            pod("c").gpus(3).in("rich"))
        .settle();

    assertThat(Stream.of("a1", "a2", "b", "c").map(capped::pin))
        .containsExactly("a", null, "a", "a");
    assertThat(capped.condition("a2").message())
        .contains("in budget team (default): the limit is 1");

    capped.store.deletePod("a1");
    assertThat(capped.settle().pin("a2")).isEqualTo("a");
  }

  @Test
  void nothingNewIsGrantedWhileTheCrdOfBudgetsIsMissing() {
    world.store.put(new BudgetsMissing());
    given(host("a1x", 8), pod("p").gpus(1), gang("g", 2, pod -> pod.gpus(1)));
    assertThat(fate("p") + " " + fate("g0")).isEqualTo("BudgetsUnavailable BudgetsUnavailable");

    world.store.delete(new BudgetsMissing().uid());
    settle();
    assertThat(fate("p") + " " + fate("g0")).isEqualTo("a1x a1x");
  }

  @Test
  void aPodWithRulesPastTheLimitSaysSoAndOneThatRunsIsStillCounted() {
    given(node("a", 8), pod("runs").gpus(1));
    TestPod huge = pod("huge").gpus(1);
    IntStream.range(0, 3000).forEach(i -> huge.labelled("label-" + i, "value-" + i));
    world.store.edit(
        "runs",
        pod -> pod.getMetadata().getLabels().putAll(huge.build().getMetadata().getLabels()));
    given(huge);

    assertThat(world.condition("huge").message()).contains("the limit is 128 KiB");
    assertThat(world.fact("runs").labels()).hasSize(64);
    assertThat(charged()).isEqualTo(1000);
  }

  private static TestPod onClaim(String name) {
    return pod(name).gpus(2).annotated(Names.CLAIMS, "c");
  }

  private void quota(String spec) {
    world.store.put(
        ResourceQuotaFacts.read(
            Yaml.as(
                Yaml.json(
                    "{metadata: {name: q, namespace: team, uid: q}, spec: %s}".formatted(spec)),
                ResourceQuota.class)));
    settle();
  }
}
