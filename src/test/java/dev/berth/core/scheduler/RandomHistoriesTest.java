package dev.berth.core.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RandomHistoriesTest {
  /** More can be played with {@code -Dhistories=N}. */
  private static final int HISTORIES = Integer.getInteger("histories", 60);

  @Test
  void thePromisesHoldAfterEveryWriteAndTheSumsEqualARecount() {
    Map<String, Long> covered =
        IntStream.range(0, HISTORIES)
            .parallel()
            .mapToObj(seed -> play(seed, false))
            .flatMap(Set::stream)
            .collect(Collectors.groupingBy(what -> what, Collectors.counting()));
    assertThat(covered.get("recount")).isGreaterThan(HISTORIES * 9L / 10);
    assertThat(covered)
        .containsKeys(
            "Pending",
            "Bound",
            "Attached",
            "Lost",
            "Budget",
            "Capacity",
            "Cordoned",
            "ClaimInUse",
            "ClaimMissing",
            "Released",
            "GangIncomplete",
            "GangChanged",
            "HostFailed",
            "HeldForOther",
            "NodeAffinity",
            "VolumeNotReady",
            "AssignDomain",
            "Bind",
            "budget hold",
            "successor hold",
            "rollout",
            "new slot",
            "ahead in the queue");
  }

  @Test
  void theRecordOfAHistoryIsTheSameEachTimeAndDiffersByItsSeed() {
    assertThat(BehaviourRecord.digests(5))
        .isEqualTo(BehaviourRecord.digests(5))
        .extracting(line -> line.split(" ", 2)[1])
        .doesNotHaveDuplicates();
  }

  /** More can be played with {@code -DtenantHistories=N}. */
  @Test
  void noTenantsEditsPassABudgetOrGetAGpuTwice() {
    Set<String> covered =
        IntStream.range(0, Integer.getInteger("tenantHistories", 25))
            .parallel()
            .mapToObj(seed -> play(seed, true))
            .flatMap(Set::stream)
            .collect(Collectors.toSet());

    assertThat(covered)
        .contains(
            "recount",
            "Attached",
            "Budget",
            "ClaimInUse",
            "Released",
            "GangChanged",
            "SharedGPULimit");
  }

  /** More can be played with {@code -DlendingHistories=N}. A tenant edits in every third. */
  @Test
  void thePromisesHoldWhileGpusAreLentAndTakenBack() {
    Set<String> covered =
        IntStream.range(0, Integer.getInteger("lendingHistories", 20))
            .parallel()
            .mapToObj(seed -> play(seed, new History(seed, seed % 3 == 1, true)))
            .flatMap(Set::stream)
            .collect(Collectors.toSet());
    assertThat(covered)
        .contains(
            "recount",
            "Reclaim",
            "FairShare",
            "Priority",
            "Overrun",
            "NoGuarantee",
            "AllowanceSpent",
            "PreemptionAbandoned");
  }

  /** More can be played with {@code -DscalingHistories=N}. GPUs are lent in every third. */
  @Test
  void thePromisesHoldAndNothingLeaksWithAnAutoscaler() {
    Set<String> covered =
        IntStream.range(0, Integer.getInteger("scalingHistories", 12))
            .parallel()
            .mapToObj(seed -> play(seed, scaling(seed)))
            .flatMap(Set::stream)
            .collect(Collectors.toSet());
    assertThat(covered)
        .contains("recount", "ScalingUp", "PutPlaceholder", "DeletePlaceholder", "MarkNode");
  }

  private static History scaling(int seed) {
    return new History(
        seed,
        seed % 5 == 1,
        seed % 3 == 2,
        Optional.of(seed % 2 == 0 ? "cluster-autoscaler" : "karpenter"));
  }

  /** Longer runs found these. A change to how histories are drawn gives the seeds other events. */
  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "a new process moves no hold, 653, true",
    "a simulation on a node that is short of GPUs starts no loop, 1105, false",
    "a waiter loses its budget hold to an older one with the same needs, 1772, true"
  })
  void rareHistoriesKeepThePromises(String what, int seed, boolean withTenant) {
    assertThat(play(seed, withTenant)).as(what).contains("recount");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "a victim on a node that the gang does not use passes the check, 543",
    "a later waiter does not undo the plan that it counts on, 706",
    "a new process stores no hold again, 607"
  })
  void rareHistoriesOfLendingComeToRest(String what, int seed) {
    assertThat(play(seed, new History(seed, seed % 3 == 1, true))).as(what).contains("recount");
  }

  private static Set<String> play(int seed, boolean withTenant) {
    return play(seed, new History(seed, withTenant));
  }

  private static Set<String> play(int seed, History history) {
    try {
      history.play();
      return history.covered;
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("history with seed " + seed, e);
    }
  }
}
