package dev.berth.core.model;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What a workload says about being evicted, and about evicting others.
 *
 * @param preemptible false for one that is <i>fixed</i>: it is never evicted, and so may not borrow
 * @param runTime how long it says that it runs
 * @param evicts whether others may be evicted for it
 */
public record RunPolicy(
    boolean preemptible, boolean movable, @Nullable Duration runTime, boolean evicts) {
  public static final RunPolicy USUAL = new RunPolicy(true, false, null, true);
  public static final RunPolicy FIXED = new RunPolicy(false, false, null, true);

  /** For what Kueue or another scheduler decides on. */
  public static final RunPolicy UNMANAGED = new RunPolicy(false, false, null, false);

  public boolean fixed() {
    return !preemptible;
  }

  /** What is fixed is not moved, and has no end. */
  public RunPolicy withFixed(boolean fixed) {
    if (fixed) {
      return evicts ? FIXED : UNMANAGED;
    }
    return preemptible ? this : new RunPolicy(true, movable, runTime, evicts);
  }

  /** Whether it can be evicted though its namespace takes no part in fair sharing. */
  public boolean optsIn() {
    return preemptible && (movable || runTime != null);
  }
}
