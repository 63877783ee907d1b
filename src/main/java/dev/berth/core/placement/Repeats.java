package dev.berth.core.placement;

import java.time.Duration;
import java.util.HashSet;
import java.util.Set;

/**
 * Gives commands that have no outcome but what the watch shows, and gives each again only after a
 * pause, if it is still wanted then.
 */
final class Repeats {
  private static final Duration PAUSE = Duration.ofSeconds(10);

  private final Parts parts;
  private final Set<String> given = new HashSet<>();

  Repeats(Parts parts) {
    this.parts = parts;
  }

  /**
   * Gives a command unless it was given lately. {@code review} decides later whether to repeat it.
   */
  void give(String id, Command command, Runnable review) {
    if (given.add(id)) {
      parts.out().accept(command);
      parts
          .timers()
          .after(
              PAUSE,
              () -> {
                given.remove(id);
                review.run();
              });
    }
  }
}
