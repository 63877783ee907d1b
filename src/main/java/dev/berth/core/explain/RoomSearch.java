package dev.berth.core.explain;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.HoldSearch;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Result;
import dev.berth.core.planning.VictimSearch;
import dev.berth.core.report.Use;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds the least harmful way to make room for a waiter, whatever its budgets say. Each way is
 * tried in a {@link Simulation}.
 */
final class RoomSearch {
  /** With more, each node that a gang's plan uses is opened, though it could do without some. */
  private static final int MAX_SPARED = 64;

  /** The waiter has this plan once these nodes are opened and these ledger entries have ended. */
  record Way(List<NodeFix> fixes, List<Usage> victims, Plan plan) {
    List<String> nodes() {
      return plan.usages().stream().map(usage -> requireNonNull(usage.node())).distinct().toList();
    }

    void applyTo(Simulation simulation) {
      fixes.forEach(fix -> fix.applyTo(simulation));
      victims.forEach(simulation::evict);
    }

    private NodeFix.Effort effort() {
      return fixes.stream()
          .map(NodeFix::effort)
          .max(Comparator.naturalOrder())
          .orElse(NodeFix.Effort.NONE);
    }
  }

  private final Cluster cluster;
  private final Inventory inventory;
  private final List<List<Toleration>> tolerations;

  /** With the tolerations of each kind of pod that the waiter has. */
  RoomSearch(Cluster cluster, Inventory inventory, List<List<Toleration>> tolerations) {
    this.cluster = cluster;
    this.inventory = inventory;
    this.tolerations = tolerations;
  }

  /**
   * For a waiter that needs one node: a way for each node that has any, best first. One that ends
   * nobody's work comes before all that do.
   */
  List<Way> onOneNode(Holder waiter, BiFunction<Simulation, List<NodeState>, Result> planner) {
    List<Way> ways = new ArrayList<>();
    try (Simulation simulation = Simulation.withoutBudgets(cluster)) {
      for (NodeState node : List.copyOf(cluster.nodes())) {
        List<NodeFix> fixes =
            Stream.of(NodeFix.of(node.node(), tolerations)).filter(NodeFix::helps).toList();
        fixes.forEach(fix -> fix.applyTo(simulation));
        ending(simulation, fixes, List.of(node), () -> planner.apply(simulation, List.of(node)))
            .ifPresent(ways::add);
        simulation.backTo(0);
      }
    }
    Quota quota = cluster.quota(waiter.tenant());
    Set<String> held = inventory.holdsOfOthers(waiter).keySet();
    ways.sort(
        Comparator.comparing((Way way) -> !way.victims().isEmpty())
            .thenComparing(Way::effort)
            .thenComparing(way -> held.contains(way.nodes().get(0)))
            .thenComparingInt(way -> quota.overLimits(way.plan().charges(), List.of()).size())
            .thenComparingLong(way -> way.victims().stream().mapToLong(this::milli).sum())
            .thenComparingInt(way -> way.victims().size())
            .thenComparing(way -> way.nodes().get(0)));
    return ways;
  }

  Optional<Way> forGang(Candidate gang) {
    List<NodeFix> possible =
        cluster.nodes().stream()
            .sorted(NodeState.BY_NAME)
            .map(node -> NodeFix.of(node.node(), tolerations))
            .filter(NodeFix::helps)
            .toList();
    List<List<NodeFix>> rounds =
        Stream.of(NodeFix.Effort.values())
            .map(
                most -> possible.stream().filter(fix -> fix.effort().compareTo(most) <= 0).toList())
            .distinct()
            .toList();
    for (boolean mayEnd : List.of(false, true)) {
      for (List<NodeFix> fixes : rounds) {
        Optional<Way> way = tried(gang, fixes, mayEnd);
        if (way.isPresent()) {
          return way.map(found -> withFewerFixes(gang, found));
        }
      }
    }
    return Optional.empty();
  }

  private Optional<Way> tried(Candidate gang, List<NodeFix> fixes, boolean mayEnd) {
    try (Simulation simulation = Simulation.withoutBudgets(cluster)) {
      fixes.forEach(fix -> fix.applyTo(simulation));
      if (!mayEnd) {
        return gang.plan(simulation, cluster.nodes()) instanceof Plan plan
            ? Optional.of(new Way(fixes, List.of(), plan))
            : Optional.empty();
      }
      return planVacated(gang, false)
          .or(() -> planVacated(gang, true))
          .flatMap(
              vacated -> {
                List<NodeState> nodes =
                    vacated.usages().stream()
                        .map(Usage::node)
                        .distinct()
                        .sorted()
                        .map(name -> requireNonNull(cluster.node(name)))
                        .toList();
                return ending(simulation, fixes, nodes, () -> gang.plan(simulation, nodes));
              });
    }
  }

  /**
   * Leaves out the nodes that the plan does not use, and then each that the gang can do without.
   */
  private Way withFewerFixes(Candidate gang, Way found) {
    Set<String> used = Set.copyOf(found.nodes());
    Way way = keeping(gang, found, fix -> used.contains(fix.node().name()));
    for (NodeFix spared :
        way.fixes().size() > MAX_SPARED
            ? List.<NodeFix>of()
            : way.fixes().stream()
                .sorted(Comparator.comparing(NodeFix::effort).reversed())
                .toList()) {
      way = keeping(gang, way, fix -> !fix.equals(spared));
    }
    return way;
  }

  /** The same way with only some fixes, if that works too. */
  private Way keeping(Candidate gang, Way way, Predicate<NodeFix> kept) {
    Way smaller = new Way(way.fixes().stream().filter(kept).toList(), way.victims(), way.plan());
    try (Simulation simulation = Simulation.withoutBudgets(cluster)) {
      smaller.applyTo(simulation);
      return smaller.fixes().size() < way.fixes().size()
              && gang.plan(simulation, cluster.nodes()) instanceof Plan plan
          ? new Way(smaller.fixes(), way.victims(), plan)
          : way;
    }
  }

  /**
   * Where a gang would get a hold. Its affinity may need the GPU pods, and its anti-affinity their
   * end.
   */
  private Optional<Plan> planVacated(Candidate gang, boolean withoutGpuPods) {
    try (Simulation vacated = Simulation.withoutBudgets(cluster.vacated())) {
      cluster.nodes().stream()
          .flatMap(inventory::on)
          .filter(usage -> withoutGpuPods && milli(usage) > 0)
          .forEach(usage -> vacated.setResident(usage.id(), null));
      return gang.resourceToHold()
          .map(
              resource ->
                  new HoldSearch(cluster, vacated, gang, resource).best(any -> true, Set.of()));
    }
  }

  /** Claims are spared first, then pods with no GPU, then those with most GPUs. */
  private Optional<Way> ending(
      Simulation on, List<NodeFix> fixes, List<NodeState> nodes, Supplier<Result> planner) {
    if (planner.get() instanceof Plan plan) {
      return Optional.of(new Way(fixes, List.of(), plan));
    }
    Comparator<Usage> order =
        Comparator.comparing((Usage usage) -> usage.holder().ref().kind() != ObjectKind.CLAIM)
            .thenComparing(usage -> milli(usage) > 0)
            .thenComparingLong(usage -> -milli(usage))
            .thenComparing(usage -> inventory.uses(usage).get(0), Use.BY_NAME);
    return VictimSearch.least(
            on,
            nodes.stream().flatMap(inventory::on).sorted(order).toList(),
            () -> planner.get() instanceof Plan)
        .flatMap(
            victims -> {
              victims.forEach(on::evict);
              return planner.get() instanceof Plan plan
                  ? Optional.of(new Way(fixes, victims, plan))
                  : Optional.empty();
            });
  }

  private long milli(Usage usage) {
    return inventory.uses(usage).stream().mapToLong(Use::milli).sum();
  }
}
