package dev.berth.core.queue;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Changes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One fact that alone keeps a waiter from fitting, and that costs little to check again. Waiters
 * with equal obstacles share the check.
 */
public interface Obstacle {
  /**
   * Whether it certainly still holds.
   *
   * @param since when it was last known to, on the change counter
   */
  boolean stands(Cluster cluster, long since);

  /**
   * The keys of which one must be {@linkplain Changes#touched touched} for it to end, unless a
   * node, a namespace, a class or the tree of budgets changes. Null if any change can end it.
   */
  default @Nullable List<String> keys() {
    return null;
  }

  /**
   * Whether a waiter names it only when it stands, so that it takes no first check of all nodes.
   */
  default boolean isKnownToStand() {
    return false;
  }
}
