package dev.berth.election;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One stretch of leadership. It is over for good once its deadline has passed, which any thread can
 * see: a process that was paused learns it before its next write, and not from a timer.
 */
public final class Term {
  private final int number;
  private final AtomicLong deadline;
  private final AtomicBoolean over = new AtomicBoolean();

  Term(int number, long deadline) {
    this.number = number;
    this.deadline = new AtomicLong(deadline);
  }

  /** For a process that has no rivals. */
  public static Term endless() {
    return new Term(0, System.nanoTime() + Long.MAX_VALUE / 2);
  }

  /** Zero if there is no election. */
  public int number() {
    return number;
  }

  public boolean live() {
    if (nanosLeft() <= 0) {
      end();
    }
    return !over.get();
  }

  public void end() {
    over.set(true);
  }

  long nanosLeft() {
    return deadline.get() - System.nanoTime();
  }

  void extendTo(long later) {
    if (live()) {
      deadline.set(later);
    }
  }
}
