package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.GangPlanner;
import dev.berth.core.planning.GpuModels;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.Result;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.TopologyGoal;
import java.util.ArrayList;
import java.util.Collection;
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
 * Finds hosts for the {@code moving} slots of a placed gang: those that have lost theirs, and new
 * ones. The others stay where they are.
 */
record SlotRepair(Planners planners, Holder gang, List<SlotSet> sets, Set<SlotId> moving) {

  /**
   * The slots that must move together with one: all of a set and its leader if none of them stays,
   * else those of its slice, or of its host.
   */
  List<SlotId> unitOf(SlotId first, TopologyGoal goal) {
    SlotSet set = set(first.set());
    Predicate<SlotId> alike =
        other ->
            set(other.set())
                .demandOf(slot(other))
                .equals(
                    set(other.set())
                        .demandOf(slot(other.set().equals(first.set()) ? first : other)));
    List<SlotId> family =
        family(set).flatMap(SlotRepair::positions).filter(moving::contains).toList();
    if (staying(family(set)).findAny().isEmpty()
        && family.stream().allMatch(alike)
        && goal.roundedUp(family.size()) == family.size()) {
      return family;
    }
    String node = slot(first).node();
    return positions(set)
        .filter(moving::contains)
        .filter(alike)
        .filter(
            other ->
                goal.slices() != null
                    ? sameSlice(first, other, goal)
                    : slot(other).node().equals(node))
        .toList();
  }

  /**
   * What new slots for a unit ask for.
   *
   * @param shapes the shape of each set that has slots in the unit
   * @param givenUp the ledger entries of its slots
   */
  Candidate candidate(List<SlotId> unit, List<PodSet> shapes, List<String> givenUp) {
    return new Candidate() {
      @Override
      public Holder holder() {
        return gang;
      }

      @Override
      public Result plan(Simulation on, Collection<NodeState> nodes) {
        return SlotRepair.this.plan(on, nodes, unit, shapes, givenUp);
      }

      /** The slots that stay say where it may go. */
      @Override
      public Object domainOf(NodeState node) {
        return gang.uid();
      }
    };
  }

  private Result plan(
      Simulation on,
      Collection<NodeState> nodes,
      List<SlotId> unit,
      List<PodSet> shapes,
      List<String> givenUp) {
    try (Simulation simulation = on.nested()) {
      givenUp.forEach(simulation::remove);
      PodSet first = shapes.get(0);
      TopologyGoal goal = first.goal();
      if (staying(family(set(first.name()))).findAny().isPresent()
          || !unit.containsAll(
              family(set(first.name()))
                  .flatMap(SlotRepair::positions)
                  .filter(moving::contains)
                  .toList())
          || goal.roundedUp(goal.count()) != goal.count()) {
        return planPart(simulation, nodes, unit, first);
      }
      // Near the gang's other sets, if there is room.
      List<String> near =
          goal.mode() == TopologyGoal.Mode.UNCONSTRAINED
              ? null
              : anchor(sets.stream().flatMap(SlotRepair::positions), goal);
      return within(
          simulation,
          nodes,
          near == null ? List.of(List.of()) : List.of(near.subList(0, goal.level() + 1), List.of()),
          shapes);
    }
  }

  /**
   * All of the gang's sets, with the planned slots of some shapes in the places of their old ones.
   */
  List<SlotSet> spliced(List<PodSet> shapes, Plan plan) {
    Map<String, List<Slot>> slots = new HashMap<>();
    sets.forEach(set -> slots.put(set.name(), new ArrayList<>(set.slots())));
    Iterator<Usage> found = plan.usages().iterator();
    for (PodSet shape : shapes) {
      shape
          .planned()
          .forEach(
              rank ->
                  requireNonNull(slots.get(shape.name()))
                      .set(
                          rank,
                          set(shape.name()).holding(planners.slot(found.next()), shape.demand())));
    }
    return sets.stream().map(set -> set.with(requireNonNull(slots.get(set.name())))).toList();
  }

  /** Part of a set goes as near to the rest as its goal asks. */
  private Result planPart(
      Simulation simulation, Collection<NodeState> nodes, List<SlotId> unit, PodSet shape) {
    TopologyGoal goal = shape.goal();
    TopologyGoal.Slices slices = goal.slices();
    List<String> near = anchor(family(set(shape.name())).flatMap(SlotRepair::positions), goal);
    List<String> slice =
        anchor(
            positions(set(shape.name())).filter(other -> sameSlice(unit.get(0), other, goal)),
            goal);
    List<List<String>> scopes = new ArrayList<>();
    // A slot that only has to be larger stays on its host if it can.
    List<String> home =
        unit.size() == 1
                && !set(shape.name()).demandOf(slot(unit.get(0))).covers(shape.demand())
                && !slot(unit.get(0)).done()
            ? planners.path(slot(unit.get(0)).node())
            : null;
    if (home != null) {
      scopes.add(home);
    }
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
    return within(simulation, nodes, scopes, List.of(shape.withGoal(part, null)));
  }

  /** Tries each domain in turn. An empty path is the whole cluster. */
  private Result within(
      Simulation simulation,
      Collection<NodeState> among,
      List<List<String>> scopes,
      List<PodSet> shapes) {
    Result result = null;
    GangPlanner planner =
        planners.forGang(gang, shapes.stream().map(shape -> shape.askedBy(gang)).toList());
    Predicate<NodeState> sameModel = sameModel(shapes.get(0));
    for (List<String> scope : scopes) {
      Predicate<List<String>> inScope = path -> path.subList(0, scope.size()).equals(scope);
      List<NodeState> nodes =
          among.stream()
              .filter(node -> Stream.ofNullable(planners.path(node.name())).anyMatch(inScope))
              .filter(sameModel)
              .toList();
      result = planner.plan(simulation, nodes);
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
   * The nodes with the model of GPU that the rest of a set is on, unless that model has too few
   * GPUs for the set.
   */
  private Predicate<NodeState> sameModel(PodSet shape) {
    Cluster cluster = planners.cluster();
    String resource = GpuModels.resourceOf(cluster, shape.demand()).orElse("");
    SlotSet set = set(shape.name());
    List<String> models =
        staying(Stream.of(set))
            .flatMap(position -> Stream.ofNullable(cluster.nodeFact(slot(position).node())))
            .map(node -> GpuModels.of(cluster, node, resource))
            .distinct()
            .toList();
    if (resource.isEmpty() || models.size() != 1) {
      return any -> true;
    }
    Predicate<NodeState> same =
        node -> GpuModels.of(cluster, node.node(), resource).equals(models.get(0));
    long has =
        cluster.nodes().stream()
            .filter(same)
            .filter(node -> node.node().ready() && !node.node().cordoned())
            .mapToLong(node -> node.allocatable(resource))
            .sum();
    long needs =
        (staying(Stream.of(set)).count() + shape.goal().count())
            * Charge.units(cluster.pricing().anywhere(shape.demand(), Quantities.MAX, null));
    return needs > has * Charge.WHOLE ? any -> true : same;
  }

  private Stream<SlotId> staying(Stream<SlotSet> among) {
    return among
        .flatMap(SlotRepair::positions)
        .filter(position -> !moving.contains(position) && !slot(position).done());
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
