package dev.berth.core.queue;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Index;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The unschedulable pools, by obstacle. Those with one obstacle cost one check together, and none
 * after a change that touches none of its keys.
 */
final class ParkedPools {
  /**
   * With more pools than this, those that could only get in by evicting are not looked at after
   * each change.
   */
  private static final int DEEP = 256;

  /** They are then looked at once in this long for each pool. */
  private static final Duration EVICTORS_PER_POOL = Duration.ofMillis(2);

  /** The pools of one obstacle, or of none. */
  private static final class Group {
    final Obstacles.@Nullable Watched obstacle;
    final @Nullable List<String> keys;
    final Map<UnschedulablePool.Kind, UnschedulablePool> pools = new LinkedHashMap<>();

    Group(Obstacles.@Nullable Watched obstacle) {
      this.obstacle = obstacle;
      keys = obstacle == null ? null : obstacle.keys();
    }
  }

  private final Cluster cluster;
  private final Timers timers;
  private final Obstacles obstacles;
  private final Map<Obstacles.@Nullable Watched, Group> groups = new LinkedHashMap<>();
  private final Index<String, Group> byKey = new Index<>();

  /** Those whose obstacle has no keys, has ended, or has had a key touched since its last check. */
  private final Set<Group> toCheck = new LinkedHashSet<>();

  private int size;
  private long allSeenAt;
  private boolean evictorsDue;
  private boolean evictorsPlanned;

  ParkedPools(Cluster cluster, Timers timers, Obstacles obstacles) {
    this.cluster = cluster;
    this.timers = timers;
    this.obstacles = obstacles;
    cluster.changes().onTouch(this::touched);
  }

  private void touched(String key) {
    byKey.get(key).forEach(this::doubt);
  }

  private void doubt(Group group) {
    if (group.obstacle != null) {
      group.obstacle.doubt();
    }
    toCheck.add(group);
  }

  void add(UnschedulablePool.Kind kind, EquivalenceClass like) {
    Group group =
        groups.computeIfAbsent(kind.obstacle(), obstacle -> index(new Group(obstacle), true));
    size += group.pools.containsKey(kind) ? 0 : 1;
    group
        .pools
        .computeIfAbsent(kind, unused -> new UnschedulablePool(kind, cluster.changes()))
        .add(like);
  }

  /** Whether {@link #startRounds} has work even if nothing has changed. */
  boolean isDue() {
    return evictorsDue;
  }

  /** Hands on the first class of each pool that a change could help. */
  void startRounds(Consumer<@Nullable EquivalenceClass> activate) {
    boolean withEvictors = evictorsDue || size <= DEEP;
    evictorsDue = false;
    long ofAll =
        obstacles.edits()
            + cluster.ledger().nodeFacts()
            + cluster.neighbours().revisionOfAll()
            + cluster.fairness().shares().revisionOfAll();

    if (ofAll != allSeenAt) {
      allSeenAt = ofAll;
      groups.values().forEach(this::doubt);
    }
    for (Group group : List.copyOf(withEvictors ? groups.values() : toCheck)) {
      startRounds(group, withEvictors, activate);
    }
    if (withEvictors) {
      obstacles.keepOnly(groups.keySet());
    } else if (!evictorsPlanned) {
      evictorsPlanned = true;
      timers.after(
          EVICTORS_PER_POOL.multipliedBy(size),
          () -> {
            evictorsPlanned = false;
            evictorsDue = true;
          });
    }
  }

  private void startRounds(
      Group group, boolean withEvictors, Consumer<@Nullable EquivalenceClass> activate) {
    boolean stands = group.obstacle != null && group.obstacle.stands();
    if (!stands) {
      toCheck.add(group);
    } else if (group.keys != null) {
      toCheck.remove(group);
    }
    if (stands && !withEvictors) {
      return;
    }
    size -= group.pools.size();
    group.pools.values().removeIf(UnschedulablePool::isEmpty);
    size += group.pools.size();
    for (UnschedulablePool pool : group.pools.values()) {
      if (!stands || pool.first().members.first().mayEvict()) {
        activate.accept(pool.startRound());
      }
    }
    if (group.pools.isEmpty()) {
      groups.remove(index(group, false).obstacle);
    }
  }

  private Group index(Group group, boolean present) {
    requireNonNullElse(group.keys, List.<String>of())
        .forEach(key -> byKey.set(key, group, present));
    if (present) {
      toCheck.add(group);
    } else {
      toCheck.remove(group);
    }
    return group;
  }
}
