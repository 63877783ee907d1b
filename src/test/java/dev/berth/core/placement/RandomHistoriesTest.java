package dev.berth.core.placement;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RandomHistoriesTest {
  /** More can be played with {@code -Dhistories=N}. */
  private static final int HISTORIES = Integer.getInteger("histories", 2000);

  @Test
  void thePromisesHoldAfterEveryWriteAndTheSumsEqualARecount() {
    Map<String, Long> covered =
        IntStream.range(0, HISTORIES)
            .parallel()
            .mapToObj(RandomHistoriesTest::play)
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
            "HeldForOther");
  }

  private static Set<String> play(int seed) {
    History history = new History(seed);
    try {
      history.play();
      return history.covered;
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("history with seed " + seed, e);
    }
  }
}
