package dev.berth.status;

import dev.berth.core.commands.Command;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Slows the writes for a waiter whose reason keeps changing, as at the edge of a limit while other
 * pods come and go. Each would cost a write and an Event.
 */
final class RestlessConditions {
  static final Duration PERIOD = Duration.ofSeconds(10);

  /**
   * Past this many in a period, an object gets one write in each, until it has been calm for one.
   */
  static final int MOST = 8;

  private final Consumer<Command.Explain> write;
  private final Consumer<Runnable> afterPeriod;
  private final Map<String, Integer> counts = new HashMap<>();
  private final Map<String, Command.Explain> held = new LinkedHashMap<>();

  RestlessConditions(Consumer<Command.Explain> write, Consumer<Runnable> afterPeriod) {
    this.write = write;
    this.afterPeriod = afterPeriod;
  }

  /** A condition is always removed at once. */
  void add(Command.Explain explain) {
    String uid = explain.subject().uid();
    if (explain.condition() == null || count(uid, 1) <= MOST) {
      drop(uid);
      write.accept(explain);
    } else {
      held.merge(
          uid,
          explain,
          (before, now) ->
              new Command.Explain(
                  now.subject(),
                  now.condition(),
                  before.newReason() || now.newReason(),
                  now.since(),
                  now.generation()));
    }
  }

  void drop(String uid) {
    held.remove(uid);
  }

  private int count(String uid, int more) {
    if (counts.isEmpty()) {
      afterPeriod.accept(this::endPeriod);
    }
    return counts.merge(uid, more, Integer::sum);
  }

  private void endPeriod() {
    counts.clear();
    held.forEach(
        (uid, explain) -> {
          count(uid, MOST);
          write.accept(explain);
        });
    held.clear();
  }
}
