package dev.berth.core.topology;

import dev.berth.core.model.gang.Assignment;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.stream.Collectors;

/**
 * The hosts that share label values down to one level, with what they can hold of one set.
 *
 * @param room in pods
 * @param units in slices at and above the slice level, else in pods
 * @param leaderCost the fewest workers that placing the leader here displaces; empty if it cannot
 *     be
 */
record Domain(
    List<String> path, List<Domain> children, long room, long units, OptionalLong leaderCost) {
  private static final Comparator<Domain> TIES =
      Comparator.comparingLong(Domain::room).thenComparing(Domain::path, Assignment.VALUE_ORDER);

  static final Comparator<Domain> MOST_UNITS =
      Comparator.comparingLong(Domain::units).reversed().thenComparing(TIES);
  static final Comparator<Domain> FEWEST_UNITS =
      Comparator.comparingLong(Domain::units).thenComparing(TIES);

  /** The domains of one level that these hosts make up. */
  static List<Domain> of(List<Host> hosts, int level, TopologyGoal goal) {
    Map<String, List<Host>> byValue =
        hosts.stream().collect(Collectors.groupingBy(host -> host.path().get(level)));
    return byValue.values().stream().map(members -> one(members, level, goal)).toList();
  }

  /** The domains of a level, beneath these. */
  static List<Domain> at(List<Domain> domains, int level) {
    return domains.isEmpty() || domains.get(0).level() == level
        ? domains
        : at(children(domains), level);
  }

  static List<Domain> children(Collection<Domain> domains) {
    return domains.stream().flatMap(domain -> domain.children.stream()).toList();
  }

  int level() {
    return path.size() - 1;
  }

  /** Its units with the leader placed, if there is one; negative if that cannot be. */
  long usable(boolean withLeader) {
    return !withLeader ? units : leaderCost.isPresent() ? units - leaderCost.getAsLong() : -1;
  }

  private static Domain one(List<Host> members, int level, TopologyGoal goal) {
    Host first = members.get(0);
    List<String> path = first.path().subList(0, level + 1);
    if (level == first.path().size() - 1) {
      OptionalInt beside = first.roomBesideLeader();
      OptionalLong cost =
          beside.isPresent()
              ? OptionalLong.of((long) first.room() - beside.getAsInt())
              : OptionalLong.empty();
      return new Domain(path, List.of(), first.room(), goal.units(first.room(), level), cost);
    }
    List<Domain> children = of(members, level + 1, goal);
    long room = children.stream().mapToLong(Domain::room).sum();
    boolean sameUnit = goal.slices() == null || goal.slices().level() != level;
    return new Domain(
        path,
        children,
        room,
        sameUnit ? children.stream().mapToLong(Domain::units).sum() : goal.units(room, level),
        children.stream().flatMapToLong(child -> child.leaderCost.stream()).min());
  }
}
