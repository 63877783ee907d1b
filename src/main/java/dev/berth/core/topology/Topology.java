package dev.berth.core.topology;

import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.gang.Assignment;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the hosts for one set of pods.
 *
 * @param levels node label keys, widest first, ending with the hostname's
 */
public record Topology(List<String> levels) {
  /** Where a set goes. */
  public sealed interface Choice {
    /**
     * The set fits.
     *
     * @param hosts in the order of their paths, so that neighbouring ranks get neighbouring hosts
     */
    record Chosen(Assignment hosts, @Nullable String leaderHost) implements Choice {}

    /** It does not, and why not, with the numbers. */
    record NoRoom(String message) implements Choice {}
  }

  /** Chooses for a set that has no {@link TopologyGoal#problem}. Hostnames must be distinct. */
  public Choice choose(List<Host> hosts, TopologyGoal goal) {
    List<Domain> top = Domain.of(hosts, 0, goal);
    List<Fill.Part> parts = start(top, goal);
    if (parts.isEmpty()) {
      return new Choice.NoRoom(explain(top, goal));
    }
    for (int level = parts.get(0).domain().level(); level < levels.size() - 1; level++) {
      parts = descend(parts, level, goal);
    }
    int podsPerUnit = goal.podsPerUnit(levels.size() - 1);
    List<Assignment.Domain> chosen =
        parts.stream()
            .filter(part -> part.units() > 0)
            .sorted(Comparator.comparing(part -> part.domain().path(), Assignment.VALUE_ORDER))
            .map(
                part ->
                    new Assignment.Domain(
                        List.of(last(part.domain().path())), (int) part.units() * podsPerUnit))
            .toList();
    String leaderHost =
        parts.stream()
            .filter(Fill.Part::leader)
            .map(part -> last(part.domain().path()))
            .findFirst()
            .orElse(null);
    return new Choice.Chosen(new Assignment(List.of(last(levels)), chosen), leaderHost);
  }

  /**
   * A node's value at each level, widest first, and empty where it has none. Null if it has no
   * hostname or is gone.
   */
  public @Nullable List<String> path(@Nullable NodeFact node) {
    return node == null || !node.labels().containsKey(last(levels))
        ? null
        : levels.stream().map(level -> node.labels().getOrDefault(level, "")).toList();
  }

  /**
   * The label whose lack closes a node to a set: that of a level which the set names, or of a
   * narrower one.
   */
  public Optional<String> missingLabel(NodeFact node, TopologyGoal goal) {
    TopologyGoal.Slices slices = goal.slices();
    int widest =
        goal.mode() != TopologyGoal.Mode.UNCONSTRAINED
            ? goal.level()
            : slices != null ? slices.level() : levels.size() - 1;
    for (String level : levels.subList(widest, levels.size())) {
      if (!node.labels().containsKey(level)) {
        return Optional.of(level);
      }
    }
    return Optional.empty();
  }

  /**
   * The narrowest domain that has all these nodes, such as "rack r7". If there is none, how many of
   * the widest they are in.
   */
  public String describe(Stream<@Nullable NodeFact> nodes) {
    List<List<String>> paths = nodes.flatMap(node -> Stream.ofNullable(path(node))).toList();
    String domain = "";
    for (int level = 0; level < levels.size() && !paths.isEmpty(); level++) {
      int depth = level;
      List<String> values = paths.stream().map(path -> path.get(depth)).distinct().toList();
      if (values.contains("")) {
        continue;
      }
      if (values.size() > 1) {
        return domain.isEmpty() ? values.size() + " " + noun(level) + "s" : domain;
      }
      domain = noun(level) + " " + values.get(0);
    }
    return domain;
  }

  /** The domains to descend from; none if the set does not fit. */
  private List<Fill.Part> start(List<Domain> top, TopologyGoal goal) {
    long need = goal.count() / goal.podsPerUnit(0);
    boolean leader = goal.withLeader();
    if (goal.mode() == TopologyGoal.Mode.UNCONSTRAINED) {
      List<Domain> list = goal.slices() == null ? Domain.at(top, levels.size() - 1) : top;
      return whole(list, need, false)
          .orElseGet(
              () -> Fill.covers(list, need, false) ? Fill.smallestFirst(list, need) : List.of());
    }
    boolean required = goal.mode() == TopologyGoal.Mode.REQUIRED;
    for (int level = goal.level(); level >= (required ? goal.level() : 0); level--) {
      Optional<List<Fill.Part>> found = whole(Domain.at(top, level), need, leader);
      if (found.isPresent()) {
        return found.get();
      }
    }
    return !required && Fill.covers(top, need, leader) ? Fill.fewest(top, need, leader) : List.of();
  }

  private static Optional<List<Fill.Part>> whole(List<Domain> domains, long need, boolean leader) {
    return Fill.tightest(domains, need, leader)
        .map(domain -> List.of(new Fill.Part(domain, need, leader)));
  }

  /**
   * Down to the slice level the children of all chosen domains are pooled. Below, each keeps its
   * slices.
   */
  private static List<Fill.Part> descend(List<Fill.Part> parts, int level, TopologyGoal goal) {
    TopologyGoal.Slices slices = goal.slices();
    if (slices != null && level >= slices.level()) {
      return parts.stream()
          .flatMap(
              part ->
                  fill(part.domain().children(), part.units() * goal.podsPerUnit(level), goal)
                      .stream())
          .toList();
    }
    return fill(
        Domain.children(parts.stream().map(Fill.Part::domain).toList()),
        goal.count() / goal.podsPerUnit(level),
        goal);
  }

  private static List<Fill.Part> fill(List<Domain> domains, long need, TopologyGoal goal) {
    return goal.mode() == TopologyGoal.Mode.UNCONSTRAINED
        ? Fill.smallestFirst(domains, need)
        : Fill.fewest(domains, need, goal.withLeader());
  }

  private String explain(List<Domain> top, TopologyGoal goal) {
    TopologyGoal.Slices slices = goal.slices();
    String needs =
        "needs "
            + goal.count()
            + (goal.count() == 1 ? " pod" : " pods")
            + (goal.withLeader() ? " and a leader" : "")
            + (slices == null
                ? ""
                : (slices.exclusive()
                        ? ", with each %d in a %s of their own,"
                        : ", in slices of %d per %s,")
                    .formatted(slices.size(), noun(slices.level())));
    boolean required = goal.mode() == TopologyGoal.Mode.REQUIRED;
    String where = required ? " in one " + noun(goal.level()) : " in all";
    List<Domain> domains = Domain.at(top, required ? goal.level() : 0);
    Optional<Domain> best =
        domains.stream()
            .filter(domain -> domain.usable(goal.withLeader()) >= 0)
            .min(
                Comparator.comparingLong((Domain domain) -> -domain.usable(goal.withLeader()))
                    .thenComparing(Domain.MOST_UNITS));
    if (best.isEmpty()) {
      return needs
          + where
          + (domains.isEmpty() ? "; no host is usable" : "; no host has room for the leader");
    }
    if (required) {
      return "%s%s; the best, %s, has room for %d"
          .formatted(
              needs,
              where,
              last(best.get().path()),
              best.get().usable(goal.withLeader()) * goal.podsPerUnit(0));
    }
    long displaced =
        goal.withLeader()
            ? top.stream().flatMapToLong(domain -> domain.leaderCost().stream()).min().orElse(0)
            : 0;
    return "%s%s; the cluster has room for %d"
        .formatted(needs, where, (Fill.total(top) - displaced) * goal.podsPerUnit(0));
  }

  /** A level as people call it: "rack" for {@code berth.dev/rack}. */
  public String noun(int level) {
    String key = levels.get(level);
    return level == levels.size() - 1 ? "host" : key.substring(key.lastIndexOf('/') + 1);
  }

  private static String last(List<String> items) {
    return items.get(items.size() - 1);
  }
}
