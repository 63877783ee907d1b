package dev.berth.core.filter;

import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Resources;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** The holds: what is kept free on each node for large waiters, as it is given back there. */
public final class HeldCapacity {
  private record Hold(int priority, Map<String, Resources> byNode) {}

  private final Changes changes;

  /** By waiter. There is at most one for each class. */
  private final Map<String, Hold> holds = new HashMap<>();

  HeldCapacity(Changes changes) {
    this.changes = changes;
  }

  public boolean isEmpty() {
    return holds.isEmpty();
  }

  /** Sets what is kept for a waiter, by node; an empty map for nothing. */
  public void put(String waiter, int priority, Map<String, Resources> byNode) {
    Hold now = byNode.isEmpty() ? null : new Hold(priority, byNode);
    Hold before = now == null ? holds.remove(waiter) : holds.put(waiter, now);
    if (!Objects.equals(before, now)) {
      // A new hold lets nobody in, but it changes why others wait.
      Stream.of(before, now)
          .filter(Objects::nonNull)
          .forEach(each -> each.byNode().keySet().forEach(changes::opened));
    }
  }

  /**
   * What a waiter must leave free on a node. It may use its own hold, and one of lower priority.
   */
  public Resources against(Holder waiter, String node) {
    Resources held = Resources.NONE;
    for (Map.Entry<String, Hold> each : holds.entrySet()) {
      if (each.getValue().priority() >= waiter.priority() && !each.getKey().equals(waiter.uid())) {
        held = held.plus(each.getValue().byNode().getOrDefault(node, Resources.NONE));
      }
    }
    return held;
  }
}
