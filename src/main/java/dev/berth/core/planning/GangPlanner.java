package dev.berth.core.planning;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Resources;
import dev.berth.core.model.gang.Assignment;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.TopologyGoal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plans for all of a gang's sets or for none. Its plan has one entry per slot, set after set. */
public final class GangPlanner implements Candidate {
  private final Planners planners;
  private final Holder holder;
  private final List<PodSet> all;

  /** Those that want slots. */
  private final List<PodSet> sets;

  private final GpuModels models;

  GangPlanner(Planners planners, Holder holder, List<PodSet> all) {
    this.planners = planners;
    this.holder = holder;
    this.all = all;
    sets = all.stream().filter(set -> set.goal().count() > 0).toList();
    models = new GpuModels(planners, holder, sets);
  }

  @Override
  public Holder holder() {
    return holder;
  }

  @Override
  public boolean hasRulesAboutPods() {
    return sets.stream()
        .anyMatch(set -> !set.demand().podRules().requiresNothing() || set.differsByRank());
  }

  @Override
  public List<Charge> leastCharges(Cluster cluster) {
    return Charge.merged(
        sets.stream()
            .flatMap(
                set ->
                    cluster.pricing().atLeast(set.demand()).stream()
                        .map(charge -> charge.times(set.goal().count()))));
  }

  public List<PodSet> sets() {
    return sets;
  }

  /** Sets that all require one level go to one domain of it, if any has room for them all. */
  @Override
  public Result plan(Simulation on, Collection<NodeState> nodes) {
    Result result = models.plan(on, nodes);
    TopologyGoal goal = sets.get(0).goal();
    if (!(result instanceof Plan plan)
        || sets.size() == 1
        || !sets.stream()
            .allMatch(
                set ->
                    set.goal().mode() == TopologyGoal.Mode.REQUIRED
                        && set.goal().level() == goal.level())
        || plan.usages().stream()
                .map(slot -> domain(requireNonNull(slot.node()), goal.level()))
                .distinct()
                .count()
            == 1) {
      return result;
    }
    String resource = resourceToHold().orElse(Resources.CPU);
    Map<List<String>, List<NodeState>> domains = new TreeMap<>(Assignment.VALUE_ORDER);
    nodes.forEach(
        node ->
            domains
                .computeIfAbsent(domain(node.name(), goal.level()), unused -> new ArrayList<>())
                .add(node));
    return domains.values().stream()
        .sorted(
            Comparator.comparingLong(
                domain -> domain.stream().mapToLong(node -> node.free(resource)).sum()))
        .map(domain -> models.plan(on, domain))
        .filter(Plan.class::isInstance)
        .findFirst()
        .orElse(result);
  }

  @Override
  public Optional<String> resourceToHold() {
    return sets.stream()
        .flatMap(set -> GpuModels.resourceOf(planners.cluster(), set.demand()).stream())
        .findFirst();
  }

  /** Sets that each require a domain of their own can only be searched for among all nodes. */
  @Override
  public @Nullable Object domainOf(NodeState node) {
    TopologyGoal goal = sets.get(0).goal();
    boolean together =
        goal.mode() == TopologyGoal.Mode.REQUIRED
            && (sets.size() == 1 || (sets.size() == 2 && sets.get(0).group() != null));
    List<String> path = planners.topology().path(node.node());
    return path == null ? null : path.subList(0, together ? goal.level() + 1 : 0);
  }

  /** One that only prefers a level is sought in wider and wider domains. */
  @Override
  public List<Function<NodeState, @Nullable Object>> places() {
    TopologyGoal goal = sets.get(0).goal();
    List<Function<NodeState, @Nullable Object>> places = new ArrayList<>();
    if (sets.stream()
        .allMatch(
            set ->
                set.goal().mode() != TopologyGoal.Mode.UNCONSTRAINED
                    && set.goal().level() == goal.level())) {
      IntStream.iterate(
              goal.level(),
              level -> level >= (goal.mode() == TopologyGoal.Mode.REQUIRED ? goal.level() : 0),
              level -> level - 1)
          .forEach(level -> places.add(node -> domain(node.name(), level)));
    }
    if (goal.mode() != TopologyGoal.Mode.REQUIRED || sets.size() > 1) {
      places.add(this::domainOf);
    }
    return places;
  }

  /** One of its plans, as a GPUGang stores it. */
  public List<SlotSet> slots(Plan plan) {
    Iterator<Usage> usages = plan.usages().iterator();
    return all.stream()
        .map(
            set ->
                set.filledWith(
                    Stream.generate(usages::next)
                        .limit(set.goal().count())
                        .map(planners::slot)
                        .toList()))
        .toList();
  }

  private List<String> domain(String node, int level) {
    List<String> path = planners.path(node);
    return path == null ? List.of() : path.subList(0, level + 1);
  }
}
