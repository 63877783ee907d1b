package dev.berth.core.queue;

import dev.berth.core.filter.Cluster;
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
    private long checkedAt = Long.MIN_VALUE;
    private long stoodAt = Long.MIN_VALUE;
    private long revision;
    private boolean stands;

    private Watched(Obstacle obstacle) {
      this.obstacle = obstacle;
    }

    /**
     * Room that is taken is no change on the counter, and can make a fallen obstacle stand again.
     */
    boolean stands() {
      long now = cluster.changes().now();
      if (checkedAt != now || (!stands && revision != cluster.revision())) {
        checkedAt = now;
        revision = cluster.revision();
        stands = obstacle.stands(cluster, stoodAt);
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
      Watched found = watched.computeIfAbsent(obstacle, Watched::new);
      if (obstacle instanceof Obstacle.OtherPods) {
        // The try that has just failed is the proof.
        found.stoodAt = cluster.changes().now();
        found.checkedAt = Long.MIN_VALUE;
      }
      if (found.stands()) {
        return found;
      }
    }
    return null;
  }

  int size() {
    return watched.size();
  }

  void keepOnly(Set<Watched> used) {
    watched.values().retainAll(used);
  }
}
