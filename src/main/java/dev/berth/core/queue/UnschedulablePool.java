package dev.berth.core.queue;

import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.planning.Blocked;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The equivalence classes that are parked for one reason, and that need the same GPUs for the same
 * tenant. After a change they are activated one at a time, in order, and only while such GPUs can
 * be had. So a freed GPU costs one look at each pool, however many wait.
 */
final class UnschedulablePool {
  /** What its classes have in common. */
  record Kind(
      Object gpuKey,
      String reason,
      Set<Changes.Topic> retryOn,
      Obstacles.@Nullable Watched obstacle) {}

  final Kind kind;
  private final Changes changes;
  private final NavigableMap<Waiter, EquivalenceClass> parked =
      new TreeMap<>(EquivalenceClass.ORDER);

  /** When none of its classes fitted, on the change counter. */
  private long blockedAt;

  /** When the latest round of activation began, and how far it has come. */
  private long roundAt;

  private Map.@Nullable Entry<Waiter, EquivalenceClass> activated;

  UnschedulablePool(Kind kind, Changes changes) {
    this.kind = kind;
    this.changes = changes;
    blockedAt = changes.now();
    roundAt = blockedAt;
  }

  /** The class must have been found not to fit the cluster as it is now, or have just left here. */
  void add(EquivalenceClass like) {
    parked.put(like.members.first(), like);
    like.parkedIn = this;
  }

  /** Must come before any change to the class's members. */
  void remove(EquivalenceClass like) {
    parked.remove(like.members.first());
    like.parkedIn = null;
  }

  /** It must not be empty. */
  EquivalenceClass first() {
    return parked.firstEntry().getValue();
  }

  boolean isEmpty() {
    return parked.isEmpty();
  }

  /** The first class, if something has changed that it could use. */
  @Nullable EquivalenceClass startRound() {
    if (!changes.nodeOpenedSince(roundAt) && !changes.changedSince(kind.retryOn(), roundAt)) {
      return null;
    }
    roundAt = changes.now();
    return activate(parked.firstEntry());
  }

  /**
   * The class to activate after this one, if the round goes on.
   *
   * @param tried the waiter that has had its turn, or null if it has left the queue
   */
  @Nullable EquivalenceClass after(EquivalenceClass like, @Nullable Waiter tried, Ledger ledger) {
    if (activated == null || !activated.getValue().equals(like)) {
      return null;
    }
    Map.Entry<Waiter, EquivalenceClass> next = parked.higherEntry(activated.getKey());
    return activate(next != null && tried != null && noGpusFit(tried, ledger) ? null : next);
  }

  private boolean noGpusFit(Waiter sample, Ledger ledger) {
    boolean anywhere = changes.changedSince(kind.retryOn(), blockedAt);
    Blocked result = sample.planGpusOnly(anywhere ? ledger.nodes() : ledger.openedSince(blockedAt));
    return result != null
        && kind.retryOn().containsAll(result.retryOn())
        && (!anywhere || result.condition().reason().equals(kind.reason()));
  }

  private @Nullable EquivalenceClass activate(Map.@Nullable Entry<Waiter, EquivalenceClass> entry) {
    activated = entry;
    if (entry == null) {
      blockedAt = roundAt;
      return null;
    }
    entry.getValue().activatedBy = this;
    return entry.getValue();
  }
}
