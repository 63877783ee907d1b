package dev.berth.core.fit;

import dev.berth.core.facts.Resources;
import dev.berth.core.ledger.Changes;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** What is kept free on each node for large waiters, as it is given back there. */
public final class HeldCapacity {
  private record Claimant(int priority, Map<String, Resources> byNode) {}

  private final Changes changes;

  /** One per class, so there are few. */
  private final Map<String, Claimant> claimants = new HashMap<>();

  HeldCapacity(Changes changes) {
    this.changes = changes;
  }

  public boolean isEmpty() {
    return claimants.isEmpty();
  }

  /** Sets what is kept for a waiter, by node; an empty map for nothing. */
  public void put(String waiter, int priority, Map<String, Resources> byNode) {
    Claimant now = byNode.isEmpty() ? null : new Claimant(priority, byNode);
    Claimant before = now == null ? claimants.remove(waiter) : claimants.put(waiter, now);
    if (!Objects.equals(before, now)) {
      // A new hold lets nobody in, but it changes why others wait.
      Stream.of(before, now)
          .filter(Objects::nonNull)
          .forEach(each -> each.byNode().keySet().forEach(changes::opened));
    }
  }

  /**
   * What a waiter must leave free on a node. Its own hold does not bind it, nor does a lower one.
   */
  public Resources from(String waiter, int priority, String node) {
    Resources kept = Resources.NONE;
    for (Map.Entry<String, Claimant> each : claimants.entrySet()) {
      if (each.getValue().priority() >= priority && !each.getKey().equals(waiter)) {
        kept = kept.plus(each.getValue().byNode().getOrDefault(node, Resources.NONE));
      }
    }
    return kept;
  }
}
