package dev.berth.core.placement;

import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Ref;
import org.jspecify.annotations.Nullable;

/** What placement keeps about one pod. */
final class Tracked {
  /** How far an attempt has come. The first three hold what it was given. */
  enum Stage {
    PREPARING,
    RELEASING,
    /** Written, and assumed until the watch shows it. */
    RELEASED,
    /** Given up while it was being prepared. Its writes must end before they are undone. */
    CANCELLED,
    ROLLING_BACK
  }

  PodFact fact;
  String version = "";

  /** The user that it is listed under, and the node on which it is charged. */
  @Nullable Ref user;

  @Nullable String chargedOn;

  WorkloadUngater.@Nullable Seat seat;

  /** The id of the work in flight for this pod; zero if there is none. */
  long work;

  @Nullable Attempt attempt;
  Stage stage = Stage.PREPARING;

  /** Failures in a row, which lengthen the rest before the next try. */
  int failures;

  boolean failed;
  boolean resting;
  Timers.@Nullable Timer timer;

  Tracked(PodFact fact) {
    this.fact = fact;
  }

  /** The attempt for which the ledger is debited. */
  @Nullable Attempt assumed() {
    return stage == Stage.CANCELLED || stage == Stage.ROLLING_BACK ? null : attempt;
  }

  boolean idle() {
    return work == 0 && !resting;
  }
}
