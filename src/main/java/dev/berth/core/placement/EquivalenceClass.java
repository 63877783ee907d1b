package dev.berth.core.placement;

import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Waiters with the same needs. When the first is turned down, so are the rest, at no cost. */
final class EquivalenceClass {
  static final Comparator<Waiter> ORDER = Comparator.comparing(Waiter::rank, Waiter.Rank.ORDER);

  final NavigableSet<Waiter> members = new TreeSet<>(ORDER);
  final NavigableSet<Waiter> newcomers = new TreeSet<>(ORDER);

  /** The one to try next, while the line is due. */
  @Nullable Waiter next;

  /** Why none of the line fitted when the change counter stood at {@link #refusedAt}. */
  Decision.@Nullable Waits refusal;

  long refusedAt;

  /** Whether all members are due to be given the line's numbers as they are now. */
  boolean recount;

  /** Where it sleeps, while it is not due. */
  @Nullable UnschedulablePool sleepsIn;

  /** Where it was woken from, until it has had its turn. */
  @Nullable UnschedulablePool wokenFrom;
}
