package dev.berth.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.commands.Command;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RestlessConditionsTest {
  private final List<String> written = new ArrayList<>();
  private final Deque<Runnable> timers = new ArrayDeque<>();
  private final RestlessConditions conditions =
      new RestlessConditions(
          explain ->
              written.add(explain.condition() == null ? "none" : explain.condition().message()),
          timers::add);

  @BeforeEach
  void useUpThePeriod() {
    IntStream.range(0, RestlessConditions.MOST).forEach(i -> say("pod", "early"));
    assertThat(written).hasSize(RestlessConditions.MOST);
    written.clear();
  }

  @Test
  void onlyTheLatestIsWrittenInEachPeriodUntilOneHasBeenCalm() {
    say("pod", "a");
    say("pod", "b");
    say("other", "other");
    assertThat(written).containsExactly("other");
    timers.remove().run();
    say("pod", "c");
    assertThat(written).containsExactly("other", "b");
    timers.remove().run();
    timers.remove().run();
    say("pod", "d");
    assertThat(written).containsExactly("other", "b", "c", "d");
  }

  @Test
  void nothingLandsAfterTheEndOfAWait() {
    say("pod", "a");
    say("pod", null);
    timers.remove().run();
    assertThat(written).containsExactly("none");
  }

  private void say(String uid, String message) {
    conditions.add(
        new Command.Explain(
            new Ref(ObjectKind.POD, uid, new Key("team", uid)),
            message == null ? null : Reason.BUDGET.because(message),
            true,
            Instant.EPOCH,
            0));
  }
}
