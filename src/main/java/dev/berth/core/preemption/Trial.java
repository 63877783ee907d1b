package dev.berth.core.preemption;

import dev.berth.core.fairness.RankedUnit;
import dev.berth.core.fairness.ShareTree;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Sums;
import dev.berth.core.model.Tier;
import dev.berth.core.model.preemption.Cause;
import dev.berth.core.planning.Plan;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One waiter in one place and one tier, with victims taken and put back in a simulation. */
final class Trial implements AutoCloseable {
  private final PlanSearch search;
  private final Cluster cluster;
  private final List<NodeState> nodes;
  private final Simulation simulation;
  private final Quota quota;

  /** In the order in which they were taken, with their ledger entries. */
  private final Map<RankedUnit, Target> taken = new LinkedHashMap<>();

  private final Map<RankedUnit, List<Usage>> entries = new HashMap<>();

  /** Those of the waiter's own namespace, which alone change its tier. */
  private final Set<RankedUnit> own = new HashSet<>();

  private final Map<ShareTree.Branch, Map<String, Long>> gone = new HashMap<>();
  private final Tier tier;

  Trial(PlanSearch search, Outlook outlook, List<NodeState> nodes, Tier tier) {
    this.search = search;
    this.nodes = nodes;
    this.tier = tier;
    cluster = search.cluster;
    Holder waiter = search.waiter.holder();
    quota =
        cluster
            .quota(waiter.tenant())
            .with(cluster.fairness().checkFor(waiter, tier, own), search.offset);
    simulation = new Simulation(cluster, any -> quota);
    outlook.apply(simulation, nodes, search.waiter);
  }

  Simulation simulation() {
    return simulation;
  }

  List<Target> taken() {
    return List.copyOf(taken.values());
  }

  /** The waiter's plan as things stand; null if it does not fit, or not in this tier. */
  @Nullable Plan fit() {
    return search.need.mayFit(nodes) && search.waiter.plan(simulation, nodes) instanceof Plan plan
        ? plan
        : null;
  }

  /** Whether only its budgets or its tier keep it out. */
  boolean hasRoom() {
    try (Simulation unlimited = Simulation.withoutBudgets(cluster)) {
      return search.need.mayFit(nodes) && search.waiter.plan(unlimited, nodes) instanceof Plan;
    }
  }

  /**
   * Takes targets in order until the waiter fits. Planning is tried less and less often, since any
   * that are too many are spared again.
   */
  @Nullable Plan takeUntilItFits(List<Target> targets) {
    int stride = 1;
    int untried = 0;
    for (Target target : targets) {
      if (take(target) && search.need.mayFit(nodes) && ++untried == stride) {
        Plan plan = fit();
        if (plan != null) {
          return plan;
        }
        stride *= 2;
        untried = 0;
      }
    }
    return untried > 0 ? fit() : null;
  }

  /**
   * Goes backwards, and puts back each victim that is not needed. Returns the plan with the rest.
   */
  Plan spare(Plan found) {
    Plan plan = found;
    List<Target> backwards = new ArrayList<>(taken.values());
    Collections.reverse(backwards);
    for (Target target : backwards) {
      RankedUnit minimum =
          target.unit().slots().isEmpty()
              ? null
              : cluster.fairness().units().get(target.unit().holder().uid());
      if (minimum == null || !taken.containsKey(minimum)) {
        List<Usage> back = set(target, false);
        Plan without = leavesAlone(plan, back) ? plan : fit();
        if (without == null) {
          set(target, true);
        } else {
          plan = without;
        }
      }
    }
    return plan;
  }

  /** A gang's minimum takes the rest of the gang with it. */
  boolean take(Target target) {
    if (taken.containsKey(target.ranked())
        || !search.rules.mayTake(
            target, (budget, pool) -> gone.getOrDefault(budget, Map.of()).getOrDefault(pool, 0L))) {
      return false;
    }
    for (RankedUnit part : search.above(target.unit())) {
      if (!taken.containsKey(part)) {
        set(new Target(part, target.cause(), part.tier(), target.free(), target.notBefore()), true);
      }
    }
    set(target, true);
    return true;
  }

  /** The tier that the waiter has with a plan. It is never below the one that it is tried in. */
  Tier tierWith(Plan plan) {
    return Collections.max(
        List.of(tier, cluster.fairness().tier(search.waiter.holder(), plan.charges(), own)));
  }

  @Override
  public void close() {
    simulation.close();
  }

  /**
   * Whether a gang's plan plainly still holds with these entries back, so that it need not be made
   * again.
   */
  private boolean leavesAlone(Plan plan, List<Usage> back) {
    if (plan.usages().size() == 1
        || search.hasRulesAboutPods
        || plan.usages().stream().anyMatch(slot -> !slot.groups().isEmpty())) {
      return false;
    }
    Set<String> there =
        back.stream().flatMap(usage -> Stream.ofNullable(usage.node())).collect(Collectors.toSet());
    return plan.usages().stream().noneMatch(slot -> there.contains(slot.node()))
        && back.stream()
            .map(usage -> cluster.neighbours().get(usage.id()))
            .allMatch(pod -> pod == null || pod.antiAffinity().isEmpty())
        && quota.checkPods(plan.charges(), List.of()) == null;
  }

  /** A moved pod's successor has its charges, so those stay. */
  private List<Usage> set(Target target, boolean evicted) {
    RankedUnit ranked = target.ranked();
    List<Usage> usages =
        entries.computeIfAbsent(
            ranked,
            unused ->
                ranked.unit().entries().stream()
                    .map(cluster.ledger()::usage)
                    .filter(Objects::nonNull)
                    .toList());
    usages.forEach(
        !evicted
            ? simulation::restore
            : target.cause() == Cause.MOVE
                ? usage -> Outlook.vacate(simulation, usage)
                : simulation::evict);
    taken.compute(ranked, (same, old) -> evicted ? target : null);
    if (evicted
        && target.cause() != Cause.MOVE
        && ranked.unit().holder().tenant().equals(search.waiter.holder().tenant())) {
      own.add(ranked);
    } else {
      own.remove(ranked);
    }
    for (ShareTree.Branch budget : search.rules.budgetsOf(target)) {
      ranked
          .unit()
          .gpus()
          .forEach((pool, milli) -> Sums.add(gone, budget, pool, evicted ? milli : -milli));
    }
    return usages;
  }
}
