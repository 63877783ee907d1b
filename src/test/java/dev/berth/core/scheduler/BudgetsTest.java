package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Charge;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.NamespaceFact;
import dev.berth.core.model.cluster.Report;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.testing.Custom;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** One tree of budgets for claims, whole GPUs and fractions. */
class BudgetsTest extends ClaimWorld {
  private static final String RAW = "nvidia.com/gpu";

  @BeforeEach
  void twoModels() {
    given(
        gpuClass("x").selecting("m", "x"),
        gpuClass("y").selecting("m", "y"),
        node("a", 8).labelled("m", "x").gpuMemory(10_000),
        node("b", 16).labelled("m", "y").gpuMemory(40_000));
  }

  @Test
  void claimsAndFractionsDrawOnOneTotalAndARaisedLimitReleasesAtOnce() {
    given(
        budget("team").limit("total", "2500m"),
        claim("c", "x", 2),
        pod("half").fraction("0.5"),
        pod("tiny").fraction("0.001"),
        claim("more", "x", 1));
    assertThat(List.of(state("c"), fate("half"), fate("tiny"), state("more")))
        .containsExactly("Bound a", "a", "Budget", "Pending Budget");
    assertThat(message("more"))
        .isEqualTo(
            "1 GPU of class x would exceed total in budget team: the limit is 2.5, and 2.5 are in use");
    assertThat(List.of(budgetStatus("team").used(), budgetStatus("team").remaining()))
        .containsExactly(Map.of("total", "2500m"), Map.of("total", "0"));

    custom.put(budget("team").limit("total", 4).build());
    world.settle();
    assertThat(List.of(fate("tiny"), state("more"))).containsExactly("a", "Bound a");
  }

  @Test
  void aShareOfSeveralDevicesIsChargedForEach() {
    given(budget("team").limit("total", 1), pod("p").fraction("0.6").devices(2));
    assertThat(world.condition("p").message())
        .startsWith("1.2 GPUs of nvidia.com/gpu would exceed total in budget team");
  }

  @Test
  void aKeyCapsItsWholeSubtreeAndPendingClaimsNeverCount() {
    given(
        budget("org").limit("total", 3),
        budget("team").spec("parent", "org"),
        budget("other").spec("parent", "org").limit("total", 9));
    given(
        claim("pending", "x", 99),
        claim("c", "x", 2),
        claim("theirs", "y", 2).in("other"),
        claim("free", "y", 9).in("unbudgeted"));
    assertThat(states("c", "theirs", "free"))
        .containsExactly("Bound a", "Pending Budget", "Bound b");
    assertThat(message("theirs")).contains("budget org");
    assertThat(budgetStatus("org").used()).isEqualTo(Map.of("total", "2"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      class/x=1 total=1 nvidia.com/gpu=1                          | total=1 | exceed class/x in budget team
      class/x=2 total=1 nvidia.com/gpu=1                          | total=1 | exceed total in budget team
      class/x=2 nvidia.com/gpu=1                                  | total=1 | exceed nvidia.com/gpu in budget team
      total=2 requests.nvidia.com/gpu=1 limits.nvidia.com/gpu=5   | total=1 | exceed requests.nvidia.com/gpu in budget team
      total=2 requests.nvidia.com/gpu=5 limits.nvidia.com/gpu=1   | total=1 | exceed limits.nvidia.com/gpu in budget team
      class/y=0 total=2                                           | total=1 | exceed total in budget org
      class/y=9 nvidia.com/gpu=9                                  | total=9 | budget team limits nvidia.com/gpu, and has neither class/x nor total
      total=9                                                     | nvidia.com/gpu=9 | budget org limits nvidia.com/gpu
      total=1999999u                                              | total=9 | the limit is 1.999
      """)
  void keysAreCheckedNearestFirstByClassThenTotalThenRawName(
      String team, String org, String message) {
    given(limits("org", org), limits("team", team).spec("parent", "org"), claim("c", "x", 2));
    assertThat(message("c")).contains("2 GPUs of class x", message);
  }

  @Test
  void aRawKeyOnlyLimitsAPod() {
    given(budget("team").limit(RAW, 1), pod("p").gpus(1), pod("q").gpus(1));
    assertThat(List.of(fate("p"), fate("q"))).containsExactly("a", "Budget");
  }

  @Test
  void eachHolderCountsUnderItsOwnKeys() {
    given(
        pod("direct").gpus(4).on("a"),
        pod("gated").gpus(99),
        pod("released").gpus(1),
        claim("c", "y", 2));
    given(budget("team").limit("class/x", 9).limit("class/y", 1).limit("total", 9).limit(RAW, 9));
    assertThat(budgetStatus("team").used())
        .isEqualTo(Map.of("class/x", "1", "class/y", "2", "total", "3", RAW, "7"));
    assertThat(budgetStatus("team").remaining()).containsEntry("class/y", "0");
    assertThat(state("c")).as("a lower limit takes nothing away").isEqualTo("Bound b");
  }

  @Test
  void aPodGoesToAClassThatItsBudgetAllowsOrToTheOneThatItNames() {
    given(
        budget("team").limit("class/x", 1),
        pod("p").gpus(1),
        pod("q").gpus(1),
        pod("named").gpus(1).annotated(Names.CLASS, "x"),
        pod("labelled").in("other").gpus(1).labelled(Names.CLASS, "y"));
    assertThat(Stream.of("p", "q", "named", "labelled").map(this::fate))
        .containsExactly("a", "b", "Budget", "b");
    assertThat(world.fact("q").scheduling().release().charges())
        .containsExactly(Charge.of(RAW, List.of("y"), 1000));
    given(
        pod("typo").gpus(1).annotated(Names.CLASS, "z"),
        pod("selected").gpus(1).spec("nodeSelector: {m: x}"));
    assertThat(List.of(fate("typo"), fate("selected"))).containsExactly("ClassNotFound", "Budget");
  }

  @Test
  void aRequestForMemoryGoesWhereItIsCheapEnough() {
    given(budget("team").limit("total", "250m"), pod("p").memory(10_000));
    assertThat(fate("p")).isEqualTo("b");
  }

  @Test
  void aPodFromBeforeItsClassCountsUnderIt() {
    given(node("c", 1), pod("p").gpus(1), budget("team").limit("class/z", 5));
    given(node("c", 1).labelled("m", "z"), gpuClass("z").selecting("m", "z"));
    assertThat(budgetStatus("team").used()).isEqualTo(Map.of("class/z", "1"));
  }

  @Test
  void aPodOfAnotherSchedulerIsChargedTheWorstCaseUntilItIsBound() {
    given(
        budget("team").limit("class/x", 5).limit("class/y", 2).limit("total", 5),
        pod("p").gpus(2).spec("schedulerName: other"));
    given(pod("q").gpus(1).spec("schedulerName: other"));
    assertThat(budgetStatus("team").used())
        .isEqualTo(Map.of("class/x", "2", "class/y", "2", "total", "2"));
    assertThat(world.condition("q").reason()).isEqualTo("Budget");

    world.store.edit("p", pod -> pod.getSpec().setNodeName("a"));
    settle();
    assertThat(budgetStatus("team").used())
        .isEqualTo(Map.of("class/x", "3", "class/y", "1", "total", "3"));
  }

  @Test
  void vgpuNeedsABudgetAndEveryParentsConsentForClaimsAndPodsAlike() {
    given(
        gpuClass("v").resource("x.io/v").vgpu(),
        node("c", 0).has("x.io/v", "4"),
        claim("c", "v", 1),
        pod("p").limit("x.io/v", "1"));
    assertThat(List.of(state("c"), fate("p")))
        .containsExactly("Pending NotEntitled", "NotEntitled");
    given(budget("team").spec("vgpu", true).spec("parent", "org"), budget("org"));
    assertThat(state("c")).isEqualTo("Pending NotEntitled");
    given(budget("org").spec("vgpu", true));
    given(budget("org"));
    assertThat(List.of(state("c"), fate("p"))).containsExactly("Bound c", "c");
  }

  static Stream<Arguments> faults() {
    return Stream.of(
        Arguments.of(
            budget("team").spec("parent", "nobody"),
            "MissingParent",
            "the parent nobody, which does not exist"),
        Arguments.of(budget("team").spec("parent", "child"), "Cycle", "form a cycle"),
        Arguments.of(
            budget("team").spec("parent", "org").limit("total", -1), "BadLimit", "total: \"-1\""),
        Arguments.of(
            budget("team").spec("parent", "org").limit("total", "lots"),
            "BadLimit",
            "total: \"lots\""),
        Arguments.of(
            budget("team").spec("parent", "org").limit("totl", 1), "BadLimit", "unknown key totl"));
  }

  @ParameterizedTest
  @MethodSource("faults")
  void aBudgetThatCannotBeReadStopsOnlyItsOwnSubtree(Custom broken, String reason, String message) {
    given(
        budget("org"),
        budget("sibling").spec("parent", "org"),
        budget("child").spec("parent", "team"),
        broken);
    given(
        claim("below", "x", 1).in("child"),
        pod("p").gpus(1),
        claim("beside", "x", 1).in("sibling"));
    assertThat(List.of(state("below"), fate("p"), state("beside")))
        .containsExactly("Pending BudgetsUnavailable", "BudgetsUnavailable", "Bound a");
    assertThat(message("below")).contains(message);
    assertThat(budgetStatus("child").conditions())
        .filteredOn(each -> each.type().equals("Ready"))
        .singleElement()
        .matches(ready -> !ready.holds() && ready.reason().equals(reason));
  }

  @Test
  void whatRemainsForAClassIsTheLeastOverItsKeys() {
    ClassSpec x = BerthFacts.gpuClass(gpuClass("x").build()).spec();
    ClassSpec vgpu = BerthFacts.gpuClass(gpuClass("v").vgpu().build()).spec();
    given(claim("c", "x", 2), claim("over", "x", 2).in("over"));
    given(
        budget("org").limit("total", 5),
        budget("team").spec("parent", "org").limit("class/x", 9),
        budget("raw").limit(RAW, 9),
        budget("over").limit("total", 1),
        budget("open"));
    Function<String, Quota> quota = world.scheduler.planners().cluster()::quota;
    assertThat(quota.apply("team").remaining(x)).hasValue(3);
    assertThat(quota.apply("over").remaining(x)).hasValue(0);
    assertThat(quota.apply("raw").remaining(x)).hasValue(0);
    assertThat(quota.apply("team").remaining(vgpu)).hasValue(0);

    assertThat(quota.apply("open").remaining(x)).isEmpty();
  }

  private static Custom limits(String name, String pairs) {
    Custom budget = budget(name);
    Stream.of(pairs.split(" ", -1))
        .map(pair -> pair.split("=", 2))
        .forEach(pair -> budget.limit(pair[0], pair[1]));
    return budget;
  }

  @ParameterizedTest
  @CsvSource({
    "team, class/h100, ''",
    "team, requests.nvidia.com/gpu, ''",
    "team, class/h-100, UnknownClass",
    "team, nvidia.com/gpus, UnknownResource",
    "taem, total, NoNamespace",
    "org, total, ''"
  })
  void aBudgetThatLimitsNothingIsSuspect(String name, String key, String reason) {
    world.store.put(new NamespaceFact("ns", "team", Map.of()));
    given(gpuClass("h100"), budget("child").spec("parent", "org"), budget(name).limit(key, 1));

    assertThat(suspicion(name)).isEqualTo(reason);
  }

  @Test
  void aSuspectBudgetIsClearedByWhatItNames() {
    given(budget("team").limit("class/h100", 1));
    assertThat(suspicion("team")).isEqualTo("UnknownClass");
    given(gpuClass("h100"));
    assertThat(suspicion("team")).isEqualTo("NoNamespace");
    assertThat(world.scheduler.summary().suspectBudgets()).isOne();

    world.store.put(new NamespaceFact("ns", "team", Map.of()));
    settle();

    assertThat(suspicion("team")).isEmpty();
  }

  private String suspicion(String budget) {
    return budgetStatus(budget).conditions().stream()
        .filter(each -> each.type().equals("Suspect"))
        .map(Report.Condition::reason)
        .collect(Collectors.joining());
  }
}
