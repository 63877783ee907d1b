package dev.berth.core.planning;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.topology.PodSet;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a gang on one model of GPU, since its slowest rank sets the pace of all. A model is a
 * class, or else a product.
 */
public final class GpuModels {
  private static final String PRODUCT = "nvidia.com/gpu.product";

  private final Planners planners;
  private final Holder gang;
  private final List<PodSet> sets;

  /** By name, the GPU resource of each set that has one. */
  private final Map<String, String> resources = new LinkedHashMap<>();

  /** By their names, whether some sets would fit one model if all GPU pods ended. */
  private final Map<Set<String>, Boolean> couldHold = new HashMap<>();

  GpuModels(Planners planners, Holder gang, List<PodSet> sets) {
    this.planners = planners;
    this.gang = gang;
    this.sets = sets;
    sets.forEach(
        set ->
            resourceOf(planners.cluster(), set.demand())
                .ifPresent(resource -> resources.put(set.name(), resource)));
  }

  public static Optional<String> resourceOf(Cluster cluster, Demand demand) {
    return cluster.pricing().anywhere(demand, 1, null).stream().map(Charge::resource).findFirst();
  }

  /** Empty for a node that does not say. */
  public static String of(Cluster cluster, NodeFact node, String resource) {
    List<String> classes = cluster.classes().on(node.name(), resource);
    return classes.isEmpty() ? node.labels().getOrDefault(PRODUCT, "") : classes.get(0);
  }

  /** All sets get one model. If none could hold them all, each set gets one that could hold it. */
  Result plan(Simulation on, Collection<NodeState> nodes) {
    Map<String, String> chosen = new HashMap<>();
    Result result = search(on, sets, nodes, chosen);
    if (!(result instanceof Plan first) || used(first, resources.keySet()).size() <= 1) {
      return result;
    }
    Result together = onOneModel(on, nodes, first, resources.keySet(), chosen);
    if (together != null || resources.size() == 1) {
      return requireNonNullElse(together, result);
    }
    for (String set : resources.keySet()) {
      if (result instanceof Plan plan) {
        result = requireNonNullElse(onOneModel(on, nodes, plan, Set.of(set), chosen), result);
      }
    }
    return result;
  }

  /** Adds the model that it finds to those chosen. Null if no model could ever hold these sets. */
  private @Nullable Result onOneModel(
      Simulation on,
      Collection<NodeState> nodes,
      Plan mixed,
      Set<String> names,
      Map<String, String> chosen) {
    Map<String, Long> used = used(mixed, names);
    List<String> models =
        models(nodes, names).stream()
            .sorted(Comparator.comparingLong(model -> -used.getOrDefault(model, 0L)))
            .toList();
    for (String model : models) {
      names.forEach(name -> chosen.put(name, model));
      if (search(on, sets, nodes, chosen) instanceof Plan plan) {
        return plan;
      }
    }
    chosen.keySet().removeAll(names);
    return couldHold.computeIfAbsent(names, this::fitsOneWhenEmpty)
        ? new Blocked(
            Reason.CAPACITY.because(
                "its GPU pods need one model of GPU, and there is room for them only across "
                    + used.keySet().stream()
                        .map(
                            model ->
                                model.isEmpty() ? "nodes with no class or product label" : model)
                        .collect(Collectors.joining(" and "))))
        : null;
  }

  private boolean fitsOneWhenEmpty(Set<String> names) {
    Cluster vacated = planners.cluster().vacated().withoutHolds();
    List<PodSet> own = sets.stream().filter(set -> names.contains(set.name())).toList();

    try (Simulation simulation = Simulation.withVacatedBudgets(vacated)) {
      return models(vacated.nodes(), names).stream()
          .anyMatch(
              model ->
                  search(
                          simulation,
                          own,
                          vacated.nodes(),
                          names.stream().collect(Collectors.toMap(name -> name, name -> model)))
                      instanceof Plan);
    }
  }

  private Result search(
      Simulation on, List<PodSet> some, Collection<NodeState> nodes, Map<String, String> chosen) {
    try (Simulation simulation = on.nested()) {
      return new GangSearch(
              planners,
              gang,
              some,
              simulation,
              set ->
                  !chosen.containsKey(set.name())
                      ? nodes
                      : nodes.stream()
                          .filter(
                              node ->
                                  modelFor(set.name(), node.node()).equals(chosen.get(set.name())))
                          .toList())
          .plan();
    }
  }

  private Set<String> models(Collection<NodeState> nodes, Set<String> names) {
    return names.stream()
        .flatMap(
            name ->
                nodes.stream()
                    .filter(node -> node.allocatable(requireNonNull(resources.get(name))) > 0)
                    .map(node -> modelFor(name, node.node())))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** By model, how many slots these sets have in a plan. */
  private Map<String, Long> used(Plan plan, Set<String> names) {
    Map<String, Long> used = new TreeMap<>();
    int first = 0;
    for (PodSet set : sets) {
      if (names.contains(set.name())) {
        plan.usages()
            .subList(first, first + set.goal().count())
            .forEach(
                slot ->
                    Sums.add(
                        used,
                        modelFor(
                            set.name(),
                            requireNonNull(
                                planners.cluster().nodeFact(requireNonNull(slot.node())))),
                        1));
      }
      first += set.goal().count();
    }
    return used;
  }

  private String modelFor(String set, NodeFact node) {
    return of(planners.cluster(), node, requireNonNull(resources.get(set)));
  }
}
