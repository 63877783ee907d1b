package dev.berth.core.preemption;

import dev.berth.core.fairness.RankedUnit;
import dev.berth.core.fairness.Unit;
import dev.berth.core.model.Tier;
import dev.berth.core.model.preemption.Cause;
import java.time.Instant;
import java.util.Comparator;

/**
 * A unit that a waiter may evict.
 *
 * @param free whether evicting it costs nobody anything that they were promised: it is being
 *     deleted, or is past its run time
 * @param notBefore the end of its least run time, or now if that is later
 */
record Target(RankedUnit ranked, Cause cause, Tier tier, boolean free, Instant notBefore) {
  /** The order in which victims are taken. Of an elastic gang, the highest ranks go first. */
  static Comparator<Target> order(Instant now) {
    return (one, other) -> {
      int order = Integer.compare(one.level(), other.level());
      order =
          order != 0
              ? order
              : Boolean.compare(one.notBefore.isAfter(now), other.notBefore.isAfter(now));
      order =
          order != 0
              ? order
              : Integer.compare(other.ranked.tenant().rank(), one.ranked.tenant().rank());
      order =
          order != 0
              ? order
              : Integer.compare(one.unit().holder().priority(), other.unit().holder().priority());
      order = order != 0 ? order : Long.compare(one.ranked.milli(), other.ranked.milli());
      order = order != 0 ? order : other.unit().released().compareTo(one.unit().released());
      order =
          order != 0
              ? order
              : one.unit().holder().ref().key().compareTo(other.unit().holder().ref().key());
      order =
          order != 0
              ? order
              : Integer.compare(other.ranked.id().length(), one.ranked.id().length());
      return order != 0 ? order : other.ranked.id().compareTo(one.ranked.id());
    };
  }

  Unit unit() {
    return ranked.unit();
  }

  /** Its tier as a number, below all tiers if it is free. */
  int level() {
    return free
        ? -1
        : switch (tier) {
          case SPARE -> 0;
          case FAIR -> 1;
          case OUTSIDER -> 2;
          case GUARANTEED -> 3;
        };
  }

  /** The thousandths of a GPU whose work is cut short. */
  long cost() {
    return unit().state() == Unit.State.TERMINATING ? 0 : ranked.milli();
  }

  Target because(Cause other) {
    return new Target(ranked, other, tier, free, notBefore);
  }
}
