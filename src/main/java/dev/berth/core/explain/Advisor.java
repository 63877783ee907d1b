package dev.berth.core.explain;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.filter.Simulation;
import dev.berth.core.filter.Volumes;
import dev.berth.core.gangs.Gang;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Blocker.OverLimit;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.HoldSearch;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Result;
import dev.berth.core.planning.VictimSearch;
import dev.berth.core.pods.PodState;
import dev.berth.core.report.Use;
import dev.berth.core.scheduler.Scheduler;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out the smallest change that would let a waiter in. */
final class Advisor {
  private static final int MAX_NAMED = 8;

  /** Who is in the way, and what to do. */
  record Advice(List<Use> holders, List<String> changes) {
    static final Advice NONE = new Advice(List.of(), List.of());

    static Advice to(String change) {
      return new Advice(List.of(), List.of(change));
    }

    Advice and(Advice other) {
      return new Advice(
          Stream.concat(holders.stream(), other.holders.stream()).distinct().toList(),
          Stream.concat(changes.stream(), other.changes.stream()).toList());
    }
  }

  /** A node on which a waiter would fit once some ledger entries have ended. */
  private record Way(String node, List<Usage> victims, List<Charge> charges, long gpusLost) {}

  private final Scheduler scheduler;
  private final Cluster cluster;
  private final Inventory inventory;

  Advisor(Scheduler scheduler, Inventory inventory) {
    this.scheduler = scheduler;
    this.inventory = inventory;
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
    PodFact pod =
        volumesKnown ? waiting : waiting.as(waiting.holder(), waiting.demand().mounting(List.of()));
    Function<String, List<Charge>> price = node -> cluster.pricing().onNode(pod.demand(), node);
    Optional<Way> way = easiest(pod.holder(), scheduler.planners().forPod(pod)::planNode, price);
    Optional<Advice> ending =
        way.map(found -> freeing(pod.holder(), found.victims(), found.charges()));
    if (way.isPresent() && way.get().victims().isEmpty()) {
      return ending.orElseThrow();
    }
    // A node that has room and is ruled out costs nobody their work.
    NodeFilter filter = new NodeFilter(pod, cluster);
    Predicate<Advice> uncordons = advice -> advice.changes().get(0).startsWith("uncordon");
    List<Advice> openings = new ArrayList<>();
    for (NodeState node : cluster.nodes().stream().sorted(NodeState.BY_NAME).toList()) {
      Optional<Advice> change = toOpen(node, filter).map(Advice::to);
      change.ifPresent(
          found ->
              openings.add(found.and(freeing(pod.holder(), List.of(), price.apply(node.name())))));
    }
    Optional<Advice> opening =
        openings.stream().min(Comparator.comparing(uncordons.negate()::test));
    if (opening.isPresent() && (ending.isEmpty() || uncordons.test(opening.get()))) {
      return new Advice(ending.map(Advice::holders).orElse(List.of()), opening.get().changes());
    }
    return ending.orElse(
        Advice.to(
            "add a node that it fits, or ask for less: it fits none even if all their work ended"));
  }

  Advice forClaim(ClaimFact claim) {
    ClassSpec gpuClass = cluster.classes().spec(claim.className());
    if (gpuClass == null) {
      return Advice.NONE;
    }
    Candidate candidate = scheduler.claims().candidate(claim);
    List<Charge> charges =
        claim.status().phase().charged() ? List.of() : List.of(gpuClass.charge(claim.count()));
    Optional<Way> way = easiest(candidate.holder(), candidate::plan, node -> charges);
    Advice room =
        way.isPresent()
            ? Advice.NONE
            : Advice.to(
                "add a ready node of class %s with %d GPUs, or order fewer"
                    .formatted(gpuClass.name(), claim.count()));
    return room.and(freeing(candidate.holder(), way.map(Way::victims).orElse(List.of()), charges));
  }

  Advice forGang(Gang gang) {
    if (gang.placed()) {
      return forGrowth(gang);
    }
    Candidate candidate = scheduler.gangs().candidate(gang);
    if (candidate == null) {
      return Advice.NONE;
    }
    try (Simulation simulation = Simulation.withoutBudgets(cluster)) {
      if (candidate.plan(simulation, cluster.nodes()) instanceof Plan plan) {
        return freeing(candidate.holder(), List.of(), plan.charges());
      }
      Plan vacated =
          planVacated(candidate, false)
              .or(() -> planVacated(candidate, true))
              .orElse(new Plan(List.of()));
      List<NodeState> nodes =
          vacated.usages().stream()
              .map(Usage::node)
              .distinct()
              .sorted()
              .map(name -> requireNonNull(cluster.node(name)))
              .toList();
      return victims(simulation, nodes, () -> candidate.plan(simulation, nodes) instanceof Plan)
          .map(victims -> freeing(candidate.holder(), victims, vacated.charges()))
          .orElse(
              Advice.to(
                  "add hosts, or ask for fewer pods or a wider level: no domain could seat it even if all GPU work ended"));
    }
  }

  /** For the first pod that waits for a new slot. */
  private Advice forGrowth(Gang gang) {
    PodFact pod = gang.waiting().get(0).fact();
    GangRecord record = gang.storedRecord();
    Advice limits =
        freeing(
            pod.holder(),
            List.of(),
            cluster.pricing().anywhere(pod.demand(), Quantities.MAX, pod.demand().className()));
    return !limits.changes().isEmpty() || record == null
        ? limits
        : Advice.to(
            "free room for %s near the gang's other pods (%s), or delete all its pods so that it is planned afresh"
                .formatted(pod.ref().phrase(), record.domain()));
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

  /** The node on which least must end, of those where fewest limits are exceeded. */
  private Optional<Way> easiest(
      Holder waiter,
      BiFunction<Simulation, List<NodeState>, Result> planner,
      Function<String, List<Charge>> price) {
    Quota quota = cluster.quota(waiter.tenant());
    List<Way> ways = new ArrayList<>();
    try (Simulation simulation = Simulation.withoutBudgets(cluster)) {
      for (NodeState node : cluster.nodes()) {
        BooleanSupplier fits = () -> planner.apply(simulation, List.of(node)) instanceof Plan;
        List<Usage> victims =
            fits.getAsBoolean() ? List.of() : victims(simulation, List.of(node), fits).orElse(null);
        if (victims != null) {
          long lost = victims.stream().mapToLong(this::milli).sum();
          ways.add(new Way(node.name(), victims, price.apply(node.name()), lost));
        }
      }
    }
    return ways.stream()
        .min(
            Comparator.comparing((Way way) -> !way.victims().isEmpty())
                .thenComparingInt(way -> quota.overLimits(way.charges(), List.of()).size())
                .thenComparingLong(Way::gpusLost)
                .thenComparingInt(way -> way.victims().size())
                .thenComparing(Way::node));
  }

  /** Claims are spared first, then pods with no GPU, then those with most GPUs. */
  private Optional<List<Usage>> victims(
      Simulation on, List<NodeState> nodes, BooleanSupplier fits) {
    Comparator<Usage> order =
        Comparator.comparing((Usage usage) -> usage.holder().ref().kind() != ObjectKind.CLAIM)
            .thenComparing(usage -> milli(usage) > 0)
            .thenComparingLong(usage -> -milli(usage))
            .thenComparing(usage -> inventory.uses(usage).get(0), Use.BY_NAME);
    return VictimSearch.least(
        on, nodes.stream().flatMap(inventory::on).sorted(order).toList(), fits);
  }

  /** To end some victims, and to raise the limits that are still too low without them. */
  private Advice freeing(Holder waiter, List<Usage> victims, List<Charge> charges) {
    Advice advice = victims.isEmpty() ? Advice.NONE : ending(victims);
    List<OverLimit> limits;
    try (Simulation simulation = new Simulation(cluster)) {
      victims.forEach(simulation::evict);
      limits = simulation.quota(waiter).overLimits(charges, List.of());
    }
    return limits.stream().map(this::raising).reduce(advice, Advice::and);
  }

  private Advice ending(List<Usage> victims) {
    List<String> nodes =
        victims.stream().map(usage -> requireNonNull(usage.node())).distinct().sorted().toList();
    List<String> names = victims.stream().map(this::phrase).distinct().sorted().toList();
    return new Advice(
        nodes.stream()
            .flatMap(node -> inventory.gpusOn(requireNonNull(cluster.node(node))))
            .distinct()
            .toList(),
        List.of(
            "end %s on %s %s"
                .formatted(some(names), nodes.size() == 1 ? "node" : "nodes", some(nodes))));
  }

  private Advice raising(OverLimit over) {
    Predicate<Use> under =
        use ->
            cluster.budgets().chain(use.namespace()).budgets().stream()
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
        cluster.nodes().stream().flatMap(inventory::gpusOn).filter(under).toList(),
        List.of(change));
  }

  private long milli(Usage usage) {
    return inventory.uses(usage).stream().mapToLong(Use::milli).sum();
  }

  private String phrase(Usage usage) {
    return inventory.uses(usage).get(0).phrase();
  }

  private static Optional<String> toOpen(NodeState state, NodeFilter filter) {
    String node = state.name();
    if (!filter.hasRoom(state) || !(filter.check(state) instanceof FilterFailure failure)) {
      return Optional.empty();
    }
    return Optional.ofNullable(
        switch (failure.kind()) {
          case CORDONED -> "uncordon node " + node;
          case NOT_READY -> "bring node " + node + " back";
          case TAINTED -> "let it tolerate the taints of node " + node;
          case NOT_SELECTED, OTHER_CLASS -> "let it select node " + node + ", which has room";
          case AFFINITY, ANTI_AFFINITY, SPREAD ->
              "relax its rules about other pods: node " + node + " " + failure.ofOne();
          default -> null;
        });
  }

  private static String some(List<String> names) {
    return String.join(", ", names.subList(0, Math.min(names.size(), MAX_NAMED)))
        + (names.size() > MAX_NAMED ? " and " + (names.size() - MAX_NAMED) + " more" : "");
  }
}
