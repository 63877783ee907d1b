package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Slot;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.NodeState;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds new hosts for some slots of a placed gang. The others stay where they are. */
public final class SlotRepair {
  private final Site site;
  private final List<SlotSet> sets;
  private final Set<Position> moving;

  /** Prepares to move these slots. */
  public SlotRepair(Site site, List<SlotSet> sets, Set<Position> moving) {
    this.site = site;
    this.sets = sets;
    this.moving = moving;
  }

  /**
   * The slots that must move together with one: all of a set and its leader if none of them stays,
   * else those of its slice, or of its host.
   */
  public List<Position> unitOf(Position first, TopologyGoal goal) {
    SlotSet set = set(first.set());
    List<Position> family = family(set).flatMap(SlotRepair::positions).toList();
    if (moving.containsAll(family)) {
      return family;
    }
    String node = slot(first).node();
    return positions(set)
        .filter(moving::contains)
        .filter(
            other ->
                goal.slices() != null
                    ? sameSlice(first, other, goal)
                    : slot(other).node().equals(node))
        .toList();
  }

  /**
   * Moves a unit.
   *
   * @param shapes the shape of each set that has slots in the unit
   * @param givenUp the holders of its slots
   * @return all of the gang's sets, with the new slots in the places of the old
   */
  public GangPlanner.Plan mend(List<Position> unit, List<PodSet> shapes, List<String> givenUp) {
    Collection<NodeState> all = site.cluster().ledger().nodes();
    PodSet shape = shapes.get(0);
    if (unit.size() == family(set(shape.name())).flatMap(SlotRepair::positions).count()) {
      return spliced(unit, GangPlanner.plan(site, shapes, all, givenUp));
    }
    TopologyGoal goal = shape.goal();
    TopologyGoal.Slices slices = goal.slices();
    List<String> near = anchor(family(set(shape.name())).flatMap(SlotRepair::positions));
    List<String> slice =
        anchor(positions(set(shape.name())).filter(other -> sameSlice(unit.get(0), other, goal)));
    List<List<String>> scopes = new ArrayList<>();
    TopologyGoal part =
        new TopologyGoal(TopologyGoal.Mode.PREFERRED, hostLevel(), unit.size(), null, false);
    if (slices != null && slice != null) {
      scopes.add(slice.subList(0, slices.level() + 1));
    } else {
      boolean required = goal.mode() == TopologyGoal.Mode.REQUIRED;
      if (near != null && goal.mode() != TopologyGoal.Mode.UNCONSTRAINED) {
        for (int level = goal.level(); level >= (required ? goal.level() : 0); level--) {
          scopes.add(near.subList(0, level + 1));
        }
      }
      if (near == null || !required) {
        scopes.add(List.of());
      }
      if (slices != null || (near == null && required)) {
        int level = slices != null ? slices.level() : goal.level();
        part = new TopologyGoal(TopologyGoal.Mode.REQUIRED, level, unit.size(), null, false);
      }
    }
    return spliced(unit, within(scopes, shape.wanting(part, null), givenUp));
  }

  private GangPlanner.Plan within(List<List<String>> scopes, PodSet shape, List<String> givenUp) {
    GangPlanner.Plan plan = null;
    for (List<String> scope : scopes) {
      List<NodeState> nodes =
          site.cluster().ledger().nodes().stream()
              .filter(
                  node -> {
                    List<String> path = site.path(node.name());
                    return path != null && path.subList(0, scope.size()).equals(scope);
                  })
              .toList();
      plan = GangPlanner.plan(site, List.of(shape), nodes, givenUp);
      if (plan instanceof GangPlanner.Plan.Made) {
        break;
      }
      if (plan instanceof GangPlanner.Plan.Refused refused && !scope.isEmpty()) {
        String domain = site.topology().noun(scope.size() - 1) + " " + scope.get(scope.size() - 1);
        WaitingCondition condition = refused.condition();
        plan =
            new GangPlanner.Plan.Refused(
                new WaitingCondition(
                    condition.reason(),
                    condition
                        .message()
                        .replace(" in all; the cluster has", " in " + domain + ", which has")));
      }
    }
    return requireNonNull(plan);
  }

  private GangPlanner.Plan spliced(List<Position> unit, GangPlanner.Plan plan) {
    if (!(plan instanceof GangPlanner.Plan.Made made)) {
      return plan;
    }
    Map<String, Iterator<Slot>> found = new HashMap<>();
    made.sets().forEach(set -> found.put(set.name(), set.slots().iterator()));
    List<SlotSet> all = new ArrayList<>();
    for (SlotSet set : sets) {
      List<Slot> slots = new ArrayList<>(set.slots());
      unit.stream()
          .filter(position -> position.set().equals(set.name()))
          .forEach(
              position -> slots.set(position.rank(), requireNonNull(found.get(set.name())).next()));
      all.add(set.with(slots));
    }
    return new GangPlanner.Plan.Made(all);
  }

  /** The path of the first of these slots that stays. */
  private @Nullable List<String> anchor(Stream<Position> positions) {
    return positions
        .filter(position -> !moving.contains(position) && !slot(position).done())
        .flatMap(position -> Stream.ofNullable(site.path(slot(position).node())))
        .findFirst()
        .orElse(null);
  }

  private Stream<SlotSet> family(SlotSet set) {
    return sets.stream()
        .filter(
            other ->
                other.name().equals(set.name())
                    || (set.group() != null && set.group().equals(other.group())));
  }

  private static boolean sameSlice(Position one, Position other, TopologyGoal goal) {
    TopologyGoal.Slices slices = goal.slices();
    return slices != null && one.rank() / slices.size() == other.rank() / slices.size();
  }

  private static Stream<Position> positions(SlotSet set) {
    return IntStream.range(0, set.slots().size()).mapToObj(rank -> new Position(set.name(), rank));
  }

  private Slot slot(Position position) {
    return set(position.set()).slots().get(position.rank());
  }

  private SlotSet set(String name) {
    return sets.stream().filter(set -> set.name().equals(name)).findFirst().orElseThrow();
  }

  private int hostLevel() {
    return site.topology().levels().size() - 1;
  }
}
