package dev.berth.core.topology;

import static dev.berth.core.topology.InvalidGangException.quoted;
import static dev.berth.core.topology.InvalidGangException.require;

import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.TopologyRequest;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Reads a set's topology request against the levels that there are. */
final class TopologyGoals {
  private TopologyGoals() {}

  static TopologyGoal of(Topology topology, TopologyRequest request, int count) {
    require(request.conflict() == null, String.valueOf(request.conflict()));
    String level = request.required() != null ? request.required() : request.preferred();
    TopologyGoal goal =
        new TopologyGoal(
            level == null
                ? TopologyGoal.Mode.UNCONSTRAINED
                : request.required() != null
                    ? TopologyGoal.Mode.REQUIRED
                    : TopologyGoal.Mode.PREFERRED,
            level == null ? 0 : level(topology, level),
            count,
            slices(topology, request),
            false);
    return checked(goal);
  }

  /**
   * The same, with the domains that a JobSet's Jobs or a LeaderWorkerSet's group must each have to
   * themselves.
   */
  static TopologyGoal of(
      Topology topology, TopologyRequest request, int count, OwnerFact.@Nullable Part part) {
    TopologyGoal goal = of(topology, request, count);
    if (part == null || part.exclusive() == null) {
      return goal;
    }
    int level = topology.levels().indexOf(part.exclusive());
    require(
        level >= 0,
        "its exclusive topology, %s, is not among Berth's topology.levels"
            .formatted(quoted(part.exclusive())));
    boolean required = goal.mode() == TopologyGoal.Mode.REQUIRED;
    int jobs = part.indexing().jobs();
    if (jobs <= 1) {
      return required && goal.level() >= level
          ? goal
          : checked(
              new TopologyGoal(TopologyGoal.Mode.REQUIRED, level, count, goal.slices(), false));
    }
    TopologyGoal.Slices own = new TopologyGoal.Slices(level, part.count() / jobs, true);
    require(
        goal.slices() == null || goal.slices().equals(new TopologyGoal.Slices(level, own.size())),
        "with an exclusive topology, its slices must be its Jobs");
    require(
        !required || goal.level() < level,
        "each of its Jobs needs a %s of its own, so they cannot all be in one %s"
            .formatted(topology.noun(level), topology.noun(goal.level())));
    return checked(new TopologyGoal(goal.mode(), Math.min(goal.level(), level), count, own, false));
  }

  private static TopologyGoal checked(TopologyGoal goal) {
    goal.problem().ifPresent(problem -> require(false, problem));
    return goal;
  }

  private static TopologyGoal.@Nullable Slices slices(Topology topology, TopologyRequest request) {
    String level = request.sliceLevel();
    String size = request.sliceSize();
    require((level == null) == (size == null), "slices need both a level and a size");
    if (level == null || size == null) {
      return null;
    }
    OptionalInt pods = Ranks.integer(size);
    require(pods.isPresent(), "its slice size, " + quoted(size) + ", is not a whole number");
    return new TopologyGoal.Slices(level(topology, level), pods.orElseThrow());
  }

  private static int level(Topology topology, String label) {
    int level = topology.levels().indexOf(label);
    require(
        level >= 0,
        "%s is not a topology level; the levels are %s"
            .formatted(quoted(label), String.join(", ", topology.levels())));
    return level;
  }
}
