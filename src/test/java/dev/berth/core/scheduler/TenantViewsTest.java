package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.explain.TenantViews;
import dev.berth.core.fairness.DailyUsage;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.NamespaceFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.report.Explanation;
import dev.berth.core.report.Overview;
import dev.berth.core.report.TenantView;
import dev.berth.kube.manifests.Scenario;
import dev.berth.plan.Printing;
import dev.berth.testing.TestPod;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a GPUQuota tells a namespace, and what is counted for its bill. */
class TenantViewsTest extends GangWorld {
  private Map<String, TenantView> views() {
    pass(Duration.ofSeconds(3));
    return TenantViews.of(world.snapshot());
  }

  private static TestPod declaring(String name, String runTime) {
    return pod(name).gpus(1).annotated(Names.RUN_TIME, runTime);
  }

  @Test
  void whatIsLeftIsTheLeastThatAnyBudgetAboveLeaves() {
    world.store.put(new NamespaceFact("team", "team", Map.of()));
    given(
        host("a1x", 8),
        gpuClass("c"),
        budget("org").limit("total", 5).limit("sharedGPUs", 3),
        budget("team").spec("parent", "org").limit("class/c", 4),
        budget("other").spec("parent", "org"),
        pod("own").gpus(1),
        pod("theirs").in("other").gpus(3));
    assertThat(views()).containsOnlyKeys("team");
    assertThat(views().get("team").limits())
        .containsExactly(
            new Overview.Limit("class/c", 1, 4, 1, "org"),
            new Overview.Limit("sharedGPUs", 0, 3, 3, "org"),
            new Overview.Limit("total", 1, 5, 1, "org"));
    assertThat(budgetStatus("org").summary()).isEqualTo("sharedGPUs 0/3, total 4/5");
  }

  @Test
  void aPositionCountsOtherTenantsThatCompeteAndNamesNone() {
    given(host("a1x", 1), host("b1x", 1), pod("x").gpus(1), pod("y").gpus(1));
    given(
        Stream.of("a", "b", "a")
            .map(
                block ->
                    pod("secret" + world.store.stamp())
                        .in("other")
                        .gpus(1)
                        .spec("nodeSelector: {block: " + block + "}"))
            .toList());
    given(pod("p").gpus(1).spec("nodeSelector: {block: a}"));
    assertThat(views().get("team").waiters())
        .containsExactly(new TenantView.Waiter("pod", "p", 3, "Capacity", "", ""));
    assertThat(views().get("team").toString()).doesNotContain("other", "secret");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aWaiterIsExpectedToStartWhenThoseBeforeItHaveHadTheirRunTimes(boolean forBudget) {
    given(
        host("a1x", forBudget ? 8 : 1),
        budget("team").limit("total", forBudget ? 1 : 8),
        declaring("runs", "1h"),
        declaring("next", "30m"),
        pod("last").gpus(1),
        pod("never").gpus(1));
    Instant began = world.fact("runs").started();
    List<String> starts =
        views().get("team").waiters().stream().map(TenantView.Waiter::expectedStart).toList();
    assertThat(starts.subList(0, 2))
        .map(start -> Duration.between(began, Instant.parse(start)).toMinutes())
        .containsExactly(60L, 90L);
    assertThat(starts.get(2)).isEmpty();
  }

  @Test
  void aTenantIsToldThatItsPendingGangWaitsAndWhatItCannotSee() {
    given(
        host("a1x", 1),
        pod("first").in("other").gpus(2),
        pod("second").in("other").gpus(2),
        gang("g", 2, each -> each.gpus(1)));
    List<Fact> facts =
        new ArrayList<>(
            List.of(
                new TenantView.Stored("q", new Key("team", TenantView.NAME), views().get("team"))));
    world.store.list().forEach(change -> facts.add(change.fact()));
    Function<List<Fact>, Explanation> why =
        known ->
            new Scenario(
                    TenantViews.visibleIn("team", known),
                    Settings.load(null, List.of()),
                    world.now())
                .survey()
                .explain("gang", new Key("team", "g"), false)
                .orElseThrow();
    assertThat(why.apply(facts))
        .extracting(Explanation::state, Explanation::reason, Explanation::aheadCount)
        .containsExactly("waits", "Capacity", 2);
    assertThat(
            why.apply(facts.stream().filter(fact -> !(fact instanceof PodSeen)).toList()).state())
        .isEqualTo("waits");
    assertThat(Printing.of(why.apply(facts.subList(1, facts.size())), world.now()))
        .contains("Ahead of it: unknown", "Who holds what it needs: unknown");
  }

  @Test
  void aClaimIsIdleFromWhenItsUserLeft() {
    given(host("a1x", 1), gpuClass("c"), claim("own", "c", 1));
    assertThat(stored("own").status().idleSince()).isEqualTo(stored("own").status().boundAt());
    given(pod("user").gpus(1).annotated(Names.CLAIMS, "own"));
    pass(Duration.ofHours(1));
    assertThat(stored("own").status().idleSince()).isNull();
    world.store.deletePod("user");
    settle();
    pass(Duration.ofHours(3));
    world.restart();
    settle();
    assertThat(Printing.of(world.snapshot().overview(), world.now()))
        .containsPattern("team/own +c +1 +a1x +3h");
  }

  @Test
  void useIsSplitAtMidnightAndANewLeaderAddsOnlyWhatNoneHasStored() {
    given(
        host("a1x", 4),
        host("b1x", 4),
        gpuClass("c").selecting("block", "a"),
        budget("org"),
        budget("team").spec("parent", "org"));
    pass(Duration.ofHours(22));
    given(
        pod("p").gpus(2).annotated(Names.CLASS, "c"),
        pod("q").in("other").fraction("0.5").spec("nodeSelector: {block: b}"));
    pass(Duration.ofHours(5));
    DailyUsage.Slice first = world.scheduler.usage().takeDaily(null).orElseThrow();
    assertThat(hours(first))
        .containsExactly(
            "2030-01-01 other none 1.0",
            "2030-01-01 team c 4.0",
            "2030-01-02 other none 1.5",
            "2030-01-02 team c 6.0");
    assertThat(first.parents()).containsEntry("team", List.of("org"));
    world.store.deletePod("q");
    world.pass(Duration.ofHours(1)).restart();
    pass(Duration.ofHours(1));
    assertThat(hours(world.scheduler.usage().takeDaily(first.until()).orElseThrow()))
        .containsExactly("2030-01-02 team c 4.0");
    assertThat(hours(world.scheduler.usage().takeDaily(first.until()).orElseThrow())).isEmpty();
  }

  private static List<String> hours(DailyUsage.Slice slice) {
    return slice.hours().entrySet().stream()
        .flatMap(
            day ->
                day.getValue().entrySet().stream()
                    .map(
                        each ->
                            String.format(
                                Locale.ROOT,
                                "%s %s %s %.1f",
                                day.getKey(),
                                each.getKey().namespace(),
                                each.getKey().className(),
                                each.getValue())))
        .sorted()
        .toList();
  }
}
