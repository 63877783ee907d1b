package dev.berth.core.placement;

import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Ledger;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The lines that were turned down for one reason, and that need the same GPUs for the same tenant.
 * After a change they are woken one at a time, in order, and only while such GPUs can be had. So a
 * freed GPU costs a look at each dormitory, however many wait.
 */
final class UnschedulablePool {
  /** What its lines have in common. */
  record Kind(Object leastNeed, String reason, Set<Changes.Topic> awaits) {}

  final Kind kind;
  private final Changes changes;
  private final NavigableMap<Waiter, EquivalenceClass> sleepers =
      new TreeMap<>(EquivalenceClass.ORDER);

  /** When none of the sleepers fitted, on the change counter. */
  private long blockedAt;

  /** When the latest round of waking began, and how far it has come. */
  private long roundAt;

  private Map.@Nullable Entry<Waiter, EquivalenceClass> woken;

  UnschedulablePool(Kind kind, Changes changes) {
    this.kind = kind;
    this.changes = changes;
    blockedAt = changes.now();
    roundAt = blockedAt;
  }

  /** The line must have been turned down on the cluster as it is now, or have just left here. */
  void enter(EquivalenceClass line) {
    sleepers.put(line.members.first(), line);
    line.sleepsIn = this;
  }

  /** Must come before any change to the line's members. */
  void leave(EquivalenceClass line) {
    sleepers.remove(line.members.first());
    line.sleepsIn = null;
  }

  boolean isEmpty() {
    return sleepers.isEmpty();
  }

  /** The first line, if something has changed that it could use. */
  @Nullable EquivalenceClass startRound() {
    if (!changes.nodeOpenedSince(roundAt) && !changes.changedSince(kind.awaits(), roundAt)) {
      return null;
    }
    roundAt = changes.now();
    return wake(sleepers.firstEntry());
  }

  /**
   * The line to wake after this one, if the round goes on.
   *
   * @param tried the waiter that has had its turn, or null if the line lost it
   */
  @Nullable EquivalenceClass after(EquivalenceClass line, @Nullable Waiter tried, Ledger ledger) {
    if (woken == null || !woken.getValue().equals(line)) {
      return null;
    }
    Map.Entry<Waiter, EquivalenceClass> next = sleepers.higherEntry(woken.getKey());
    return wake(next != null && tried != null && hopeless(tried, ledger) ? null : next);
  }

  private boolean hopeless(Waiter sample, Ledger ledger) {
    boolean anywhere = changes.changedSince(kind.awaits(), blockedAt);
    Decision.Waits waits =
        sample.attemptLeast(anywhere ? ledger.nodes() : ledger.openedSince(blockedAt));
    return waits != null
        && kind.awaits().containsAll(waits.awaits())
        && (!anywhere || waits.condition().reason().equals(kind.reason()));
  }

  private @Nullable EquivalenceClass wake(Map.@Nullable Entry<Waiter, EquivalenceClass> sleeper) {
    woken = sleeper;
    if (sleeper == null) {
      blockedAt = roundAt;
      return null;
    }
    sleeper.getValue().wokenFrom = this;
    return sleeper.getValue();
  }
}
