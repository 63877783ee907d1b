package dev.berth.bus;

import dev.berth.core.model.Fact;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Every fact that intake has.
 *
 * @param revision grows with each change to them
 */
public record Snapshot(long revision, List<Fact> facts) {
  /**
   * How long to rest after work on one that began at this {@link System#nanoTime}, so as to take at
   * most a fifth of a core.
   */
  public static long restMillis(long began) {
    return Math.max(1000, 4 * TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began));
  }
}
