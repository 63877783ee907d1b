package dev.berth.core.topology;

import static dev.berth.core.topology.InvalidGangException.quoted;
import static dev.berth.core.topology.InvalidGangException.require;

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
