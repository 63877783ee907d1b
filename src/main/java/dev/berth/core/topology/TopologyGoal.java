package dev.berth.core.topology;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How close together one set of pods must be. Levels are indexes into the topology, widest first.
 *
 * @param level ignored if the set is unconstrained
 * @param withLeader whether one leader pod shares the set's domain
 */
public record TopologyGoal(
    Mode mode, int level, int count, @Nullable Slices slices, boolean withLeader) {
  public enum Mode {
    /** One domain of the level, or the set waits. */
    REQUIRED,
    /** One domain of the level or of a wider one, or else as few as will do. */
    PREFERRED,
    /** Anywhere, using up the smallest gaps first. */
    UNCONSTRAINED
  }

  /**
   * Each {@code size} pods share one domain of a level.
   *
   * @param exclusive whether no two slices may share one
   */
  public record Slices(int level, int size, boolean exclusive) {
    public Slices(int level, int size) {
      this(level, size, false);
    }
  }

  public TopologyGoal withCount(int pods) {
    return new TopologyGoal(mode, level, pods, slices, withLeader);
  }

  /** The fewest pods that make whole slices, and are at least this many. */
  public int roundedUp(int pods) {
    return slices == null ? pods : (pods + slices.size() - 1) / slices.size() * slices.size();
  }

  /** How many units of a level fit into room for this many pods. */
  long units(long room, int atLevel) {
    long units = room / podsPerUnit(atLevel);
    return slices != null && slices.exclusive() && atLevel == slices.level()
        ? Math.min(units, 1)
        : units;
  }

  /** Why no topology could satisfy this, if none could. */
  Optional<String> problem() {
    if (count < 1) {
      return Optional.of("its size, " + count + ", is below 1");
    }
    if (withLeader && (slices != null || mode == Mode.UNCONSTRAINED)) {
      return Optional.of("a set with a leader needs a required or preferred level, and no slices");
    }
    if (slices != null && (slices.size() < 1 || count % slices.size() != 0)) {
      return Optional.of(
          "its slice size, %d, does not divide its size, %d".formatted(slices.size(), count));
    }
    return slices != null && mode != Mode.UNCONSTRAINED && slices.level() < level
        ? Optional.of("its slice level is wider than its own level")
        : Optional.empty();
  }

  /** How many pods make one unit at a level. Below the slice level they are counted singly. */
  int podsPerUnit(int atLevel) {
    return slices != null && atLevel <= slices.level() ? slices.size() : 1;
  }
}
