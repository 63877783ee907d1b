package dev.berth.core.queue;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.fairness.Fairness;
import dev.berth.core.model.Sums;
import dev.berth.core.model.Tier;
import dev.berth.core.queue.QueueOrder.Place;
import dev.berth.core.queue.QueueOrder.Stage;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The equivalence classes that are due to be tried, in {@link QueueOrder}.
 *
 * <p>A placement can only lower a waiter's tier, so a rank is checked when its turn comes. All are
 * ranked anew only after a change that can raise one.
 */
final class ActiveClasses {
  /**
   * One try of a class's next member. A waiter whose tier differs by pool has a turn in each tier.
   *
   * @param above the tier of its last turn, if it has had one
   */
  record Turn(EquivalenceClass like, Waiter waiter, Fairness.Rank rank, @Nullable Tier above) {}

  private final Fairness fairness;

  private final NavigableSet<Turn> turns =
      new TreeSet<>(
          Comparator.comparing((Turn turn) -> turn.waiter().place().stage())
              .thenComparing(Turn::rank)
              .thenComparing(Turn::waiter, EquivalenceClass.ORDER));
  private final Map<EquivalenceClass, Turn> byClass = new HashMap<>();

  /**
   * Those that were added since the last call of {@link #first}. What they ask for may not have
   * been counted then.
   */
  private final Set<EquivalenceClass> added = new LinkedHashSet<>();

  private long rankedAt;

  ActiveClasses(Fairness fairness) {
    this.fairness = fairness;
  }

  /** Sets the member to try next; null for none. */
  void set(EquivalenceClass like, @Nullable Waiter next) {
    like.next = next;
    drop(like);
    if (next == null) {
      added.remove(like);
    } else {
      added.add(like);
    }
  }

  @Nullable Turn first() {
    if (rankedAt != fairness.shares().gains()) {
      rankedAt = fairness.shares().gains();
      List.copyOf(turns).forEach(turn -> set(turn.like(), turn.waiter()));
    }
    Sums.take(added).forEach(like -> put(turn(like, null)));
    while (!turns.isEmpty()) {
      Turn now = turn(turns.first().like(), turns.first().above());
      if (now.rank().equals(turns.first().rank())) {
        return now;
      }
      put(now);
    }
    return null;
  }

  /** Whether the waiter has a lower tier in another pool. */
  boolean hasLater(Turn turn) {
    return turn.rank().tier() != Tier.OUTSIDER
        && fairness.tiers(turn.waiter().place().holder()).lower(turn.rank().tier()) != null;
  }

  void postpone(Turn turn) {
    put(turn(turn.like(), turn.rank().tier()));
  }

  private Turn turn(EquivalenceClass like, @Nullable Tier above) {
    Waiter waiter = requireNonNull(like.next);
    Place place = waiter.place();
    if (!fairness.shares().hasMembers() || place.stage() != Stage.NEW_DEMAND) {
      return new Turn(like, waiter, Fairness.Rank.OUTSIDER, null);
    }
    NavigableSet<Tier> tiers = fairness.tiers(place.holder());
    Tier tier =
        above == null ? tiers.last() : requireNonNullElse(tiers.lower(above), tiers.first());
    return new Turn(like, waiter, fairness.rank(place.holder(), tier), above);
  }

  private void put(Turn turn) {
    drop(turn.like());
    byClass.put(turn.like(), turn);
    turns.add(turn);
  }

  private void drop(EquivalenceClass like) {
    Turn before = byClass.remove(like);
    if (before != null) {
      turns.remove(before);
    }
  }
}
