package dev.berth.core.explain;

import static java.util.Objects.requireNonNull;

import dev.berth.core.explain.RoomSearch.Way;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.filter.Volumes;
import dev.berth.core.gangs.Gang;
import dev.berth.core.ledger.BudgetChain;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.Limits;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Blocker.OverLimit;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Selector;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.Taint;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodRules;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.PodPlanner;
import dev.berth.core.pods.PodState;
import dev.berth.core.report.Use;
import dev.berth.core.scheduler.Scheduler;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works out the least harmful change that would let a waiter in, and tries it before it is told.
 */
final class Advisor {
  /** Those further back in the queue are not asked whether they would take what is freed. */
  private static final int MAX_AHEAD = 100;

  private final Scheduler scheduler;
  private final Cluster cluster;
  private final Inventory inventory;
  private final List<WaitingList.Entry> ahead;

  /** For one waiter, with all that are served before it. */
  Advisor(Scheduler scheduler, Inventory inventory, List<WaitingList.Entry> ahead) {
    this.scheduler = scheduler;
    this.inventory = inventory;
    this.ahead = ahead;
    cluster = scheduler.planners().cluster();
  }

  /**
   * The advice for a reason that needs no search.
   *
   * @param claim the waiter, if that is one
   * @param keepers those that keep its budgets
   */
  Optional<Advice> forReason(
      WaitingCondition condition, @Nullable ClaimFact claim, List<String> keepers) {
    ClassSpec gpuClass = claim == null ? null : cluster.classes().spec(claim.className());
    if (Reason.HELD_FOR_OTHER.isOf(condition)) {
      String holders =
          !keepers.isEmpty()
              ? String.join(" and ", keepers)
              : inventory.holds().entrySet().stream()
                  .filter(
                      hold ->
                          gpuClass == null || cluster.classes().matches(gpuClass, hold.getKey()))
                  .map(Map.Entry::getValue)
                  .distinct()
                  .sorted()
                  .collect(Collectors.joining(" and "));
      boolean passable =
          claim == null && !cluster.fairness().shares().hasMembers() && cluster.kept().isEmpty();
      return Optional.of(
          Advice.to(
              !passable
                  ? "let " + holders + " start first"
                  : "give it a higher priority than " + holders + ", or let that start first"));
    }
    return Reason.remedyFor(condition).map(Advice::to);
  }

  /** What lets a rollout go on, if the pod is one of its extra pods. */
  Advice forRollout(PodState pod) {
    Optional<String> deployment = scheduler.pods().rollouts().rolloutOf(pod);
    if (deployment.isEmpty()) {
      return Advice.NONE;
    }
    List<Charge> charges;
    Map<String, Long> surges = new LinkedHashMap<>();
    try (Simulation simulation = Simulation.withoutBudgets(cluster)) {
      charges =
          scheduler.planners().forPod(pod.fact()).plan(simulation, cluster.nodes())
                  instanceof Plan plan
              ? plan.charges()
              : List.of();
    }
    cluster
        .quota(pod.ref().namespace())
        .overLimits(charges, List.of())
        .forEach(over -> surges.merge(over.budget(), over.needed() - over.limit(), Math::max));
    Advice advice =
        Advice.to(
            "set maxSurge: 0 and maxUnavailable: 1 on Deployment "
                + deployment.get()
                + ", so that an old pod ends first");
    return surges.entrySet().stream()
        .filter(
            surge -> surge.getValue() <= scheduler.pods().rollouts().givenBack(pod, surge.getKey()))
        .map(
            surge ->
                Advice.to(
                    "or set surge: %s in budget %s"
                        .formatted(Quantities.ofMilli(surge.getValue()), surge.getKey())))
        .reduce(advice, Advice::and);
  }

  /** A volume that is not ready has its own advice, so it is left out here. */
  Advice forPod(PodFact waiting) {
    boolean volumesKnown = !(cluster.volumes().reach(waiting) instanceof Volumes.Reach.Unknown);
    PodFact pod = volumesKnown ? waiting : waiting.demanding(waiting.demand().mounting(List.of()));
    Demand demand = pod.demand();
    Demand anyNode =
        new Demand(
            demand.requests(),
            demand.share(),
            null,
            new NodeRules(Selector.ALL, List.of(), demand.nodeRules().tolerations()),
            demand.podRules(),
            demand.hostPorts(),
            demand.volumeClaims(),
            demand.devices());
    String select = "let it select %s";
    String relax = "relax its rules about other pods, which rule out %s";
    return forPod(pod, List.of())
        .or(() -> forPod(pod.demanding(anyNode), List.of(select)))
        .or(
            () ->
                forPod(
                    pod.demanding(demand.with(demand.nodeRules(), PodRules.NONE)), List.of(relax)))
        .or(
            () ->
                forPod(
                    pod.demanding(anyNode.with(anyNode.nodeRules(), PodRules.NONE)),
                    List.of(select, relax)))
        .orElse(
            Advice.to(
                "add a node that it fits, or ask for less: it fits none even if all their work ended"));
  }

  /** {@code edits} say how the pod has been changed, each with a gap for the node. */
  private Optional<Advice> forPod(PodFact pod, List<String> edits) {
    PodPlanner planner = scheduler.planners().forPod(pod);
    return best(
        planner,
        new RoomSearch(cluster, inventory, List.of(pod.demand().nodeRules().tolerations()))
            .onOneNode(pod.holder(), planner::planNode),
        edits);
  }

  Advice forClaim(ClaimFact claim) {
    ClassSpec gpuClass = cluster.classes().spec(claim.className());
    if (gpuClass == null) {
      return Advice.NONE;
    }
    Candidate candidate = scheduler.claims().candidate(claim);
    // A claim goes to no cordoned node, whatever its class tolerates.
    List<Way> ways =
        new RoomSearch(
                cluster,
                inventory,
                List.of(
                    gpuClass.tolerations().stream()
                        .filter(each -> !Taint.CORDON.toleratedBy(List.of(each)))
                        .toList()))
            .onOneNode(candidate.holder(), candidate::plan);
    return best(candidate, ways, List.of())
        .orElseGet(
            () ->
                Advice.to(
                        "add a ready node of class %s with %d GPUs, or order fewer"
                            .formatted(gpuClass.name(), claim.count()))
                    .and(
                        raising(
                            candidate.holder(),
                            claim.status().phase().charged()
                                ? List.of()
                                : List.of(gpuClass.charge(claim.count())))));
  }

  Advice forGang(Gang gang) {
    if (gang.placed()) {
      return forGrowth(gang);
    }
    Candidate candidate = scheduler.gangs().candidate(gang);
    return candidate == null
        ? Advice.NONE
        : new RoomSearch(
                cluster,
                inventory,
                gang.waiting().stream()
                    .map(pod -> pod.fact().demand().nodeRules().tolerations())
                    .distinct()
                    .toList())
            .forGang(candidate)
            .map(way -> along(candidate, way))
            .orElse(
                Advice.to(
                    "add hosts, or ask for fewer pods or a wider level: no domain could seat it even if all GPU work ended"));
  }

  /** For the first pod that waits for a new slot. */
  private Advice forGrowth(Gang gang) {
    PodFact pod = gang.waiting().get(0).fact();
    GangRecord record = gang.storedRecord();
    Advice limits =
        raising(
            pod.holder(),
            cluster.pricing().anywhere(pod.demand(), Quantities.MAX, pod.demand().className()));
    return !limits.changes().isEmpty() || record == null
        ? limits
        : Advice.to(
            "free room for %s near the gang's other pods (%s), or delete all its pods so that it is planned afresh"
                .formatted(pod.ref().phrase(), record.domain()));
  }

  /** If a node only has to be opened, the holders are those whose end would do instead. */
  private Optional<Advice> best(Candidate waiter, List<Way> ways, List<String> edits) {
    return ways.stream()
        .findFirst()
        .map(
            way -> {
              Stream<Way> instead =
                  ways.stream()
                      .filter(
                          other ->
                              way.victims().isEmpty()
                                  && !way.fixes().isEmpty()
                                  && other.fixes().isEmpty())
                      .limit(1);
              return new Advice(
                      instead.flatMap(other -> holdersOn(other.nodes())).toList(),
                      edits.stream()
                          .map(edit -> edit.formatted(Advice.nodes(way.nodes())))
                          .toList())
                  .and(along(waiter, way));
            });
  }

  /**
   * The steps of a way, the limits that are still too low after them, and whatever else then keeps
   * the waiter from starting.
   */
  private Advice along(Candidate waiter, Way way) {
    Advice advice = new Advice(List.of(), NodeFix.steps(way.fixes())).and(ending(way.victims()));
    try (Simulation simulation = new Simulation(cluster)) {
      way.applyTo(simulation);
      advice = advice.and(raising(waiter.holder(), way.plan().charges()));
      String tenant = waiter.holder().tenant();
      for (OverLimit over : cluster.quota(tenant).overLimits(way.plan().charges(), List.of())) {
        BudgetChain chain = cluster.budgets().chain(tenant);
        simulation.setLimit(
            chain,
            chain.budgets().size() == 1 ? chain.budgets().get(0).spec().name() : over.budget(),
            over.key(),
            over.needed());
      }
      if (waiter.plan(simulation, cluster.nodes()) instanceof Blocked blocked) {
        WaitingCondition next = blocked.condition();
        return advice.and(
            Advice.to(
                Reason.remedyFor(next)
                    .orElse("it would then wait with " + next.reason() + ": " + next.message())));
      }
      return advice.and(yielding(waiter, way, simulation));
    }
  }

  /** Those that are served first could take what the changes free. */
  private Advice yielding(Candidate waiter, Way way, Simulation changed) {
    Map<String, Candidate> fitting = new LinkedHashMap<>();
    for (WaitingList.Entry other : ahead.subList(0, Math.min(ahead.size(), MAX_AHEAD))) {
      Candidate candidate = other.candidate().get();
      if (candidate != null && candidate.plan(changed, cluster.nodes()) instanceof Plan) {
        fitting.put(other.row().kind() + " " + other.holder().ref(), candidate);
      }
    }
    for (Candidate other : fitting.values()) {
      if (other.plan(changed, cluster.nodes()) instanceof Plan plan) {
        plan.usages().forEach(changed::add);
      }
    }
    Map<String, String> holds = inventory.holdsOfOthers(waiter.holder());
    List<String> takers =
        Stream.concat(
                way.nodes().stream().flatMap(node -> Stream.ofNullable(holds.get(node))),
                waiter.plan(changed, cluster.nodes()) instanceof Plan
                    ? Stream.empty()
                    : fitting.keySet().stream())
            .toList();
    return takers.isEmpty()
        ? Advice.NONE
        : Advice.to(
            "get ahead of "
                + Advice.some(takers)
                + ", which would take that first; or free enough for all");
  }

  private Advice ending(List<Usage> victims) {
    List<String> nodes =
        victims.stream().map(usage -> requireNonNull(usage.node())).distinct().toList();
    return victims.isEmpty()
        ? Advice.NONE
        : new Advice(
            holdersOn(nodes).toList(),
            List.of(
                "end %s on %s"
                    .formatted(
                        Advice.some(
                            victims.stream()
                                .map(usage -> inventory.uses(usage).get(0).phrase())
                                .toList()),
                        Advice.nodes(nodes))));
  }

  private Stream<Use> holdersOn(List<String> nodes) {
    return nodes.stream().flatMap(node -> inventory.gpusOn(requireNonNull(cluster.node(node))));
  }

  private Advice raising(Holder waiter, List<Charge> charges) {
    return cluster.quota(waiter.tenant()).overLimits(charges, List.of()).stream()
        .map(this::raising)
        .reduce(Advice.NONE, Advice::and);
  }

  private Advice raising(OverLimit over) {
    Limits.Limit limit = new Limits.Limit(over.key(), Limits.counterOf(over.key()), over.limit());
    Predicate<Usage> under =
        usage ->
            limit.of(charges(usage)) > 0
                && cluster.budgets().chain(usage.holder().tenant()).budgets().stream()
                    .anyMatch(budget -> budget.spec().name().equals(over.budget()));
    String orFree =
        over.isPermanent()
            ? ""
            : ", or free " + Quantities.ofGpus(over.needed() - over.limit()) + " under it";
    String change =
        "raise %s in budget %s from %s to %s%s"
            .formatted(
                over.key(),
                over.budget(),
                Quantities.ofGpus(over.limit()),
                Quantities.ofGpus(over.needed()),
                orFree);
    return new Advice(
        cluster.nodes().stream()
            .flatMap(inventory::on)
            .filter(under)
            .flatMap(usage -> inventory.uses(usage).stream())
            .filter(use -> use.milli() > 0)
            .toList(),
        List.of(change));
  }

  /** The pods of a Workload have no charges of their own. */
  private List<Charge> charges(Usage usage) {
    return !usage.charges().isEmpty()
        ? usage.charges()
        : cluster
            .pricing()
            .onNode(
                Demand.taking(
                    usage.resources(),
                    usage.deviceUse() instanceof DeviceUse.Uses uses ? uses.share() : null,
                    List.of()),
                requireNonNull(usage.node()));
  }
}
