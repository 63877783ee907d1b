package dev.berth.core.queue;

import dev.berth.core.planning.Blocked;
import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Waiters with the same needs. When the first does not fit, the rest are not tried. */
final class EquivalenceClass {
  static final Comparator<Waiter> ORDER = Comparator.comparing(Waiter::place, QueueOrder.SERVING);

  final Object key;
  final NavigableSet<Waiter> members = new TreeSet<>(ORDER);

  /** The members that have not been told why they wait. */
  final NavigableSet<Waiter> newcomers = new TreeSet<>(ORDER);

  /** The member to try next, while the class is active. */
  @Nullable Waiter next;

  /** Why no member fitted when the change counter stood at {@link #blockedAt}. */
  @Nullable Blocked blocked;

  long blockedAt;

  /** What alone explains that, if anything does. */
  Obstacles.@Nullable Watched obstacle;

  /** Whether every member's message is due to get the current numbers. */
  boolean recount;

  /** Where it is parked, while it is unschedulable. */
  @Nullable UnschedulablePool parkedIn;

  /** The pool that has activated it, until it has been tried. */
  @Nullable UnschedulablePool activatedBy;

  EquivalenceClass(Object key) {
    this.key = key;
  }
}
