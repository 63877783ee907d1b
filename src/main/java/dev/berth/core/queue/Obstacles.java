package dev.berth.core.queue;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Changes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The obstacles of the parked waiters, each checked once for each change to the cluster. */
final class Obstacles {
  /** An obstacle, and what is known of it. */
  final class Watched {
    private final Obstacle obstacle;
    private final long edits = edits();
    private long checkedAt = Long.MIN_VALUE;
    private long stoodAt = Long.MIN_VALUE;
    private long revision;
    private boolean stands;

    private Watched(Obstacle obstacle) {
      this.obstacle = obstacle;
    }

    /** Has it checked anew, even if the change counter stands still. */
    void doubt() {
      checkedAt = Long.MIN_VALUE;
    }

    @Nullable List<String> keys() {
      return obstacle.keys();
    }

    /**
     * Room that is taken is no change on the counter, and can make a fallen obstacle stand again.
     */
    boolean stands() {
      long now = cluster.changes().now();
      if (checkedAt != now || (revision != cluster.revision() && !stands)) {
        checkedAt = now;
        revision = cluster.revision();
        stands = edits == edits() && obstacle.stands(cluster, stoodAt);
        stoodAt = stands ? now : stoodAt;
      }
      return stands;
    }
  }

  private final Cluster cluster;

  /** Those that no class has any more are dropped by {@link #keepOnly}. */
  private final Map<Obstacle, Watched> watched = new HashMap<>();

  Obstacles(Cluster cluster) {
    this.cluster = cluster;
  }

  /** The first of a waiter's obstacles that stands, or null. */
  @Nullable Watched first(List<Obstacle> possible) {
    for (Obstacle obstacle : possible) {
      Watched found =
          watched.compute(
              obstacle,
              (same, old) -> old != null && old.edits == edits() ? old : new Watched(obstacle));
      if (obstacle.isKnownToStand()) {
        found.stoodAt = cluster.changes().now();
        found.doubt();
      }
      if (found.stands()) {
        return found;
      }
    }
    return null;
  }

  /**
   * An edit of a budget or a class ends every obstacle, since it may give a waiter another reason.
   */
  long edits() {
    return cluster.budgets().edits() + cluster.changes().of(Changes.Topic.CLASSES);
  }

  void keepOnly(Set<@Nullable Watched> used) {
    watched.values().retainAll(used);
  }
}
