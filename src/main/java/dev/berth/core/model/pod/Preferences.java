package dev.berth.core.model.pod;

import dev.berth.core.model.cluster.NodeTerm;
import java.util.List;

/**
 * Where a pod would rather go.
 *
 * @param pods its preferred affinities, and with negative weights its preferred anti-affinities
 * @param spread its {@code ScheduleAnyway} constraints
 */
public record Preferences(
    List<Weighted<NodeTerm>> nodes, List<Weighted<PodTerm>> pods, List<Spread> spread) {
  public static final Preferences NONE = new Preferences(List.of(), List.of(), List.of());

  public record Weighted<T>(T term, int weight) {}
}
