package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.berth.api.Names;
import dev.berth.core.explain.ClusterSnapshot;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;
import dev.berth.core.report.Explanation;
import dev.berth.core.report.Overview;
import dev.berth.core.report.Use;
import dev.berth.testing.Custom;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** Who holds what a waiter needs, and the smallest change that would let it in. */
class ExplainerTest extends GangWorld {
  private static final String APART_FROM_A =
      "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a}}}]}}";

  private ClusterSnapshot snapshot() {
    pass(Duration.ofSeconds(3));
    return world.snapshot();
  }

  private Explanation why(String kind, String name) {
    return snapshot().explain(kind, new Key("team", name), true).orElseThrow();
  }

  @Test
  void theFewestGpusThatMustBeFreedAreNamedAndFreeingThemWorks() {
    hosts(4, "a1x");
    given(pod("three").gpus(3), pod("share").fraction("0.1"));
    hosts(2, "a1y");
    given(pod("two").gpus(2), pod("first").gpus(8), pod("p").gpus(1));
    Explanation why = why("pod", "p");
    assertThat(why.reason()).isEqualTo("Capacity");
    assertThat(why.remedies()).containsExactly("end pod team/share on node a1x");
    assertThat(why.holders()).extracting(Use::name).containsExactly("three", "share");
    assertThat(why.ahead()).extracting(Overview.Wait::name).containsExactly("first");
    assertThat(why("pod", "first").remedies().get(0)).startsWith("add a node");
    world.store.deletePod("share");
    settle();
    assertThat(why("pod", "p").state()).startsWith("has been released to node a1x");
  }

  @Test
  void aBudgetIsToBeRaisedByJustEnough() {
    given(
        host("a1x", 8),
        budget("org").limit("total", 2),
        budget("team").spec("parent", "org"),
        pod("used").fraction("0.5"),
        pod("p").gpus(2));
    assertThat(why("pod", "p").remedies())
        .containsExactly("raise total in budget org from 2 to 2.5, or free 0.5 under it");
    assertThat(why("pod", "p").holders()).extracting(Use::name).containsExactly("used");
  }

  @Test
  void aCordonedNodeWithRoomComesBeforeEndingAnyonesWork() {
    given(host("a1x", 1), host("a1y", 1).cordoned(), pod("running").gpus(1), pod("p").gpus(1));
    assertThat(why("pod", "p").remedies()).containsExactly("uncordon node a1y");
  }

  @Test
  void aJobIsExplainedByItsGangAndAVmByItsClaim() {
    hosts(2, "a1x", "a1y", "b1x");
    given(pod("small").gpus(1).on("a1y"), pod("large").gpus(2).on("b1x"));
    job(4, IN_RACK);
    given(ofJob("j0", 0));
    assertThat(why("job", "j").remedies()).containsExactly("end pod team/small on node a1y");
    given(gpuClass("b").selecting("block", "b"), claim("c", "b", 1), Custom.vm("v", "c", "Halted"));
    assertThat(why("vm", "v").subject()).isEqualTo("vm team/v (claim c)");
    assertThat(why("vm", "v").remedies()).containsExactly("end pod team/large on node b1x");
  }

  @Test
  void theOverviewCountsAClaimAndItsUserOnceAndAShareByItsPart() {
    given(
        host("a1x", 4),
        gpuClass("c"),
        budget("org"),
        budget("team").spec("parent", "org").limit("total", 9),
        claim("own", "c", 2));
    given(
        pod("user").gpus(2).annotated(Names.CLAIMS, "own"),
        pod("share").fraction("0.25"),
        pod("waits").gpus(2));
    Overview overview = snapshot().overview();
    assertThat(overview.classes())
        .containsExactly(new Overview.Pool("c", Resources.GPU, 1, 4, 2.25, 1, 0.75, 1L));
    assertThat(overview.nodes().get(0).uses())
        .extracting(Use::kind, Use::milli)
        .containsExactly(tuple("claim", 2000L), tuple("share", 250L));
    assertThat(overview.budgets())
        .extracting(Overview.Budget::name, Overview.Budget::depth)
        .containsExactly(tuple("org", 0), tuple("team", 1));
    assertThat(overview.budgets().get(1).limits())
        .containsExactly(new Overview.Limit("total", 2.25, 9, 6.75, "team"));
    assertThat(overview.waiting()).extracting(Overview.Wait::name).containsExactly("waits");
  }

  @Test
  void aPodIsToldToEndTheOneThatItHasAnAntiAffinityTo() {
    hosts(1, "a1x");
    given(pod("a").gpus(1).labelled("app", "a"));
    given(pod("b").gpus(1).spec(APART_FROM_A));

    assertThat(why("pod", "b").remedies()).containsExactly("end pod team/a on node a1x");
  }

  @Test
  void thePodsOfClaimsAreListedOldestFirstAsTheyAreServed() {
    given(
        host("a1x", 1), gpuClass("c"), pod("busy").gpus(1), claim("x", "c", 1), claim("y", "c", 1));
    given(
        pod("older").gpus(1).annotated(Names.CLAIMS, "x"),
        pod("newer").gpus(1).annotated(Names.CLAIMS, "y").spec("priority: 10"));

    assertThat(snapshot().overview().waiting())
        .filteredOn(wait -> wait.kind().equals("pod"))
        .extracting(Overview.Wait::name, Overview.Wait::priority)
        .containsExactly(tuple("older", 0), tuple("newer", 10));
    world.store.deletePod("busy");
    settle();
    assertThat(fate("older")).isEqualTo("a1x");
  }

  @Test
  void aClaimBehindAHoldIsToldOfThatHoldAloneAndOfNoPriority() {
    hosts(2, "a1x", "b1x");
    given(
        gpuClass("a").selecting("block", "a"),
        gpuClass("b").selecting("block", "b"),
        pod("x").gpus(1).on("a1x"),
        pod("y").gpus(1).on("b1x"));
    given(
        pod("on-a").gpus(2).annotated(Names.CLASS, "a"),
        pod("on-b").gpus(2).annotated(Names.CLASS, "b"));
    pass(Duration.ofMinutes(5));
    given(claim("c", "a", 1));

    assertThat(why("claim", "c").remedies()).containsExactly("let pod team/on-a start first");
  }

  @Test
  void aGangIsToldToEndThePodThatItHasAnAntiAffinityTo() {
    hosts(2, "a1x");
    given(pod("a").gpus(1).labelled("app", "a"));
    given(gang("g", 2, each -> each.gpus(1).spec(APART_FROM_A)));

    assertThat(why("gang", "g").remedies()).containsExactly("end pod team/a on node a1x");
  }

  @Test
  void aClaimIsToldToEndTheSharersOfALostGpu() {
    given(host("a1x", 2), gpuClass("c"), pod("sharer").fraction("0.5"));
    world.store.deletePod(world.reservations().get(0));
    terminate("sharer");
    given(claim("x", "c", 1));

    assertThat(why("claim", "x").remedies()).containsExactly("end pod team/sharer on node a1x");
  }
}
