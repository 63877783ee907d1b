package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.Result;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.TopologyGoal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds new hosts for the {@code moving} slots of a placed gang. The others stay where they are.
 */
record SlotRepair(Planners planners, Holder gang, List<SlotSet> sets, Set<SlotId> moving) {

  /**
   * The slots that must move together with one: all of a set and its leader if none of them stays,
   * else those of its slice, or of its host.
   */
  List<SlotId> unitOf(SlotId first, TopologyGoal goal) {
    SlotSet set = set(first.set());
    List<SlotId> family = family(set).flatMap(SlotRepair::positions).toList();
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
   * Plans new slots for a unit.
   *
   * @param shapes the shape of each set that has slots in the unit
   * @param givenUp the ledger entries of its slots
   */
  Result plan(List<SlotId> unit, List<PodSet> shapes, List<String> givenUp) {
    try (Simulation simulation = new Simulation(planners.cluster())) {
      givenUp.forEach(simulation::remove);
      return isFamily(unit)
          ? planners.forGang(gang, shapes).plan(simulation, planners.cluster().nodes())
          : planPart(simulation, unit, shapes.get(0));
    }
  }

  /** All of the gang's sets, with a unit's planned slots in the places of its old ones. */
  List<SlotSet> spliced(List<SlotId> unit, List<PodSet> shapes, Plan plan) {
    // A plan has its slots set after set, and a unit has them in the order of their ranks.
    List<SlotId> inPlanOrder =
        shapes.stream()
            .flatMap(shape -> unit.stream().filter(id -> id.set().equals(shape.name())))
            .toList();
    Map<String, List<Slot>> slots = new HashMap<>();
    sets.forEach(set -> slots.put(set.name(), new ArrayList<>(set.slots())));
    Iterator<Usage> found = plan.usages().iterator();
    inPlanOrder.forEach(
        id -> requireNonNull(slots.get(id.set())).set(id.rank(), planners.slot(found.next())));
    return sets.stream().map(set -> set.with(requireNonNull(slots.get(set.name())))).toList();
  }

  private boolean isFamily(List<SlotId> unit) {
    return unit.size() == family(set(unit.get(0).set())).flatMap(SlotRepair::positions).count();
  }

  /** Part of a set goes as near to the rest as its goal asks. */
  private Result planPart(Simulation simulation, List<SlotId> unit, PodSet shape) {
    TopologyGoal goal = shape.goal();
    TopologyGoal.Slices slices = goal.slices();
    List<String> near = anchor(family(set(shape.name())).flatMap(SlotRepair::positions), goal);
    List<String> slice =
        anchor(
            positions(set(shape.name())).filter(other -> sameSlice(unit.get(0), other, goal)),
            goal);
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
    return within(simulation, scopes, shape.withGoal(part, null));
  }

  /** Tries each domain in turn. An empty path is the whole cluster. */
  private Result within(Simulation simulation, List<List<String>> scopes, PodSet shape) {
    Result result = null;
    for (List<String> scope : scopes) {
      Predicate<List<String>> inScope = path -> path.subList(0, scope.size()).equals(scope);
      List<NodeState> nodes =
          planners.cluster().nodes().stream()
              .filter(node -> Stream.ofNullable(planners.path(node.name())).anyMatch(inScope))
              .toList();
      result = planners.forGang(gang, List.of(shape)).plan(simulation, nodes);
      if (!(result instanceof Blocked blocked)) {
        break;
      }
      if (!scope.isEmpty() && !scope.get(scope.size() - 1).isEmpty()) {
        String domain =
            planners.topology().noun(scope.size() - 1) + " " + scope.get(scope.size() - 1);
        WaitingCondition why = blocked.condition();
        result =
            new Blocked(
                why.saying(
                    why.message()
                        .replace(" in all; the cluster has", " in " + domain + ", which has")));
      }
    }
    return requireNonNull(result);
  }

  /**
   * The path of the first of these slots that stays, and whose node still has the labels for the
   * goal.
   */
  private @Nullable List<String> anchor(Stream<SlotId> positions, TopologyGoal goal) {
    return positions
        .filter(position -> !moving.contains(position) && !slot(position).done())
        .flatMap(position -> Stream.ofNullable(planners.cluster().nodeFact(slot(position).node())))
        .filter(node -> planners.topology().missingLabel(node, goal).isEmpty())
        .findFirst()
        .map(planners.topology()::path)
        .orElse(null);
  }

  private Stream<SlotSet> family(SlotSet set) {
    return sets.stream()
        .filter(
            other ->
                other.name().equals(set.name())
                    || (set.group() != null && set.group().equals(other.group())));
  }

  private static boolean sameSlice(SlotId one, SlotId other, TopologyGoal goal) {
    TopologyGoal.Slices slices = goal.slices();
    return slices != null && one.rank() / slices.size() == other.rank() / slices.size();
  }

  private static Stream<SlotId> positions(SlotSet set) {
    return IntStream.range(0, set.slots().size()).mapToObj(rank -> new SlotId(set.name(), rank));
  }

  private Slot slot(SlotId position) {
    return set(position.set()).slots().get(position.rank());
  }

  private SlotSet set(String name) {
    return sets.stream().filter(set -> set.name().equals(name)).findFirst().orElseThrow();
  }

  private int hostLevel() {
    return planners.topology().levels().size() - 1;
  }
}
