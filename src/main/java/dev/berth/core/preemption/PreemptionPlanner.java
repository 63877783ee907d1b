package dev.berth.core.preemption;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fairness.Fairness;
import dev.berth.core.fairness.Unit;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.HeldCapacity;
import dev.berth.core.filter.KeptRoom;
import dev.berth.core.filter.Simulation;
import dev.berth.core.gangs.GangUnits;
import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Tier;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.preemption.Cause;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.model.preemption.PreemptionRecord.Move;
import dev.berth.core.model.preemption.PreemptionRecord.Room;
import dev.berth.core.model.preemption.PreemptionRecord.Victim;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes the record for a waiter that fits nowhere, and checks records against the cluster as it is
 * now.
 */
record PreemptionPlanner(
    Planners planners,
    Pods pods,
    UnitTracker tracker,
    GangUnits gangs,
    PreemptionCache cache,
    Backoffs backoffs,
    KnownBounds bounds) {
  /** A record, and those of lower tiers whose room or victims it takes. */
  record Found(PreemptionRecord record, List<Preemption> displaced) {}

  /** Whether any unit could be a victim of the waiter, by the sums alone. */
  boolean mayFindVictims(Holder waiter) {
    Fairness fairness = cluster().fairness();
    HeldCapacity.Hold hold = cluster().held().of(waiter.uid());
    if (hold != null
        && hold.byNode().keySet().stream()
            .flatMap(name -> Stream.ofNullable(cluster().node(name)))
            .flatMap(node -> node.usages().stream())
            .flatMap(usage -> Stream.ofNullable(fairness.units().ofEntry(usage.id())))
            .anyMatch(
                ranked ->
                    ranked.unit().end().filter(end -> !fairness.now().isBefore(end)).isPresent())) {
      return true;
    }
    if (!fairness.shares().isMember(waiter.tenant())) {
      return false;
    }
    Tier best = fairness.tiers(waiter.uid()).last();
    Tier above = best == Tier.SPARE && !fairness.config().turn().isZero() ? Tier.FAIR : best;
    return VictimRules.outranksOwn(fairness, waiter)
        || cache.hasPlannedBelow(best)
        || (above != Tier.SPARE
            && fairness.units().tenants().stream()
                .anyMatch(
                    other -> !other.namespace().equals(waiter.tenant()) && other.hasBelow(above)));
  }

  /** What is only planned for a lower tier gives way, if that harms fewer. */
  @Nullable Found evictFor(Candidate waiter) {
    Holder holder = waiter.holder();
    Fairness fairness = cluster().fairness();
    PreemptionPlan plan = search(waiter, false);
    Tier best = fairness.tiers(holder.uid()).last();
    boolean cheap =
        plan != null
            && plan.victims().stream()
                .allMatch(victim -> victim.free() || victim.tier() == Tier.SPARE)
            && !plan.score().notBefore().isAfter(fairness.now());
    if (!cheap && best != Tier.OUTSIDER && cache.hasPlannedBelow(best)) {
      List<Preemption> lower = cache.plannedBelow(best);
      PreemptionPlan instead = cache.without(lower, () -> search(waiter, false));
      if (instead != null
          && (plan == null
              || PreemptionPlan.Score.byHarm(fairness.now()).compare(instead.score(), plan.score())
                  < 0)) {
        List<Preemption> displaced =
            lower.stream()
                .filter(other -> other.record.tier().isBelow(instead.tier()))
                .filter(
                    other ->
                        other.record.room().stream()
                                .anyMatch(room -> instead.nodes().contains(room.node()))
                            || instead.victims().stream()
                                .anyMatch(victim -> other.named.contains(victim.ranked().id()))
                            || (plan == null && sharesALimit(holder, other)))
                .toList();
        if (lower.stream().allMatch(other -> other.record.tier().isBelow(instead.tier()))) {
          return new Found(record(holder.ref(), instead), displaced);
        }
      }
    }
    return plan == null ? null : new Found(record(holder.ref(), plan), List.of());
  }

  @Nullable Found moveFor(Candidate waiter) {
    PreemptionPlan plan =
        new Moves(planners, pods, waiter.holder()).couldHelp() ? search(waiter, true) : null;
    return plan == null ? null : new Found(record(waiter.holder().ref(), plan), List.of());
  }

  /**
   * The record, with those of its victims that the rules still allow and the waiter still needs.
   * Null if they will not do, or may not go yet.
   */
  @Nullable PreemptionRecord verify(Preemption preemption) {
    PreemptionRecord verified = verify(preemption, List.of(preemption));
    if (verified != null) {
      return verified;
    }
    // A later waiter of its team counts as running, and may have taken its tier while it counts on
    // its victims.
    List<Preemption> absent =
        cache.all().stream()
            .filter(
                other ->
                    other.planned()
                        && other.order >= preemption.order
                        && other
                            .record
                            .waiter()
                            .namespace()
                            .equals(preemption.record.waiter().namespace())
                        && !preemption.record.tier().isBelow(other.record.tier()))
            .toList();
    return absent.size() > 1 ? verify(preemption, absent) : null;
  }

  private @Nullable PreemptionRecord verify(Preemption preemption, List<Preemption> absent) {
    PreemptionRecord record = preemption.record;
    Set<String> named = preemption.named;
    KeptRoom.Entry own = requireNonNull(cluster().kept().of(preemption.waiter()));
    Outlook outlook =
        outlook()
            .counting(
                entry ->
                    !entry.precedes(own)
                        ? Outlook.Counted.NOT
                        : entry.evicting() || entry.victims().isEmpty()
                            ? Outlook.Counted.DONE
                            : Outlook.Counted.PENDING);
    Set<String> held =
        record.victims().stream().anyMatch(victim -> victim.cause() == Cause.OVERRUN)
            ? preemption.nodes()
            : Set.of();
    return cache.without(
        absent,
        () -> {
          for (Candidate way : preemption.ways) {
            VictimRules rules =
                new VictimRules(
                    cluster().fairness(),
                    way.holder(),
                    held,
                    named,
                    any -> false,
                    preemption.moves());
            PreemptionPlan plan =
                new PlanSearch(
                        outlook, tracker, new Moves(planners, pods, way.holder()), way, rules)
                    .best(nodesOf(preemption), null);
            if (plan != null && !plan.score().notBefore().isAfter(cluster().fairness().now())) {
              PreemptionRecord now = record(record.waiter(), plan);
              return new PreemptionRecord(
                  record.waiter(),
                  now.tier(),
                  record.notBefore(),
                  new PlannedGpus(cluster()).keepingIds(now.room(), record.room()),
                  now.victims(),
                  false);
            }
          }
          return null;
        });
  }

  /**
   * The waiter's room on the record's nodes, once its victims and all else that is ending have
   * gone. Null if it would not fit.
   */
  @Nullable List<Room> roomLeft(Preemption preemption) {
    Cluster cluster = cluster();
    KeptRoom.Entry own = requireNonNull(cluster.kept().of(preemption.waiter()));
    List<NodeState> nodes = nodesOf(preemption);
    Quota quota =
        cluster.quota(own.waiter().tenant()).with(Quota.ShareCheck.NONE, outlook().offset());
    try (Simulation simulation = new Simulation(cluster.withoutHolds(), any -> quota)) {
      try {
        cluster.kept().put(preemption.waiter(), null);
        own.victims().stream()
            .filter(id -> !tracker.isStuck(id))
            .map(cluster.ledger()::usage)
            .filter(Objects::nonNull)
            .forEach(
                own.refunds().isEmpty()
                    ? usage -> Outlook.vacate(simulation, usage)
                    : simulation::evict);
        outlook().apply(simulation, nodes, preemption.ways.get(0));
        for (Candidate way : preemption.ways) {

          if (way.plan(simulation, nodes) instanceof Plan plan) {
            PlannedGpus gpus = new PlannedGpus(cluster);
            List<Room> room = rooms(plan.usages(), null);
            return gpus.stillDo(preemption.room(), room, simulation)
                ? preemption.room()
                : gpus.keepingIds(room, preemption.room());
          }
        }
        return null;
      } finally {
        simulation.backTo(0);
        cluster.kept().put(preemption.waiter(), own);
      }
    }
  }

  private @Nullable PreemptionPlan search(Candidate waiter, boolean moves) {
    Cluster cluster = cluster();
    Holder holder = waiter.holder();
    HeldCapacity.Hold hold = cluster.held().of(holder.uid());
    VictimRules rules =
        new VictimRules(
            cluster.fairness(),
            holder,
            hold == null ? Set.of() : hold.byNode().keySet(),
            Set.of(),
            backoffs::isLeftAlone,
            moves);
    // On a node that is held against it, what it freed would go to the other.
    List<NodeState> nodes =
        cluster.nodes().stream()
            .filter(node -> cluster.held().heldAgainst(holder, node.name()).amounts().isEmpty())
            .toList();
    boolean plain =
        waiter.asPod() != null && hold == null && !moves && !cluster.changes().simulating();
    PreemptionPlan plan =
        new PlanSearch(outlook(), tracker, new Moves(planners, pods, holder), waiter, rules)
            .best(nodes, plain ? bounds : null);
    Stream.ofNullable(plan).forEach(bounds::planned);
    return plan == null
            || cluster.quota(holder).checkHolds(plan.room().charges(), List.of()) != null
        ? null
        : plan;
  }

  private boolean sharesALimit(Holder waiter, Preemption other) {
    List<BudgetAccount> own = cluster().budgets().chain(waiter.tenant()).budgets();
    return cluster().budgets().chain(other.record.waiter().namespace()).budgets().stream()
        .anyMatch(budget -> own.contains(budget) && !budget.limits().all().isEmpty());
  }

  /** A gang whose minimum goes is one victim, with all its slots. */
  private PreemptionRecord record(Ref waiter, PreemptionPlan plan) {
    Set<String> whole =
        plan.victims().stream()
            .filter(target -> target.unit().slots().isEmpty())
            .map(target -> target.unit().holder().uid())
            .collect(Collectors.toSet());
    List<Victim> victims =
        plan.victims().stream()
            .filter(
                target ->
                    target.unit().slots().isEmpty()
                        || !whole.contains(target.unit().holder().uid()))
            .map(this::victim)
            .toList();
    List<Room> room = new ArrayList<>(rooms(plan.room().usages(), null));
    plan.moves()
        .forEach(
            (pod, usage) ->
                room.addAll(
                    rooms(
                        List.of(usage),
                        new Move(
                            pod,
                            requireNonNull(requireNonNull(pods.get(pod.uid())).fact().controller())
                                .uid()))));
    return new PreemptionRecord(
        waiter,
        plan.tier(),
        plan.score().notBefore().truncatedTo(ChronoUnit.MILLIS),
        List.copyOf(room),
        victims,
        false);
  }

  private Victim victim(Target target) {
    Unit unit = target.unit();
    Victim victim =
        new Victim(
            target.cause(),
            target.tier(),
            unit.holder().ref(),
            unit.released().truncatedTo(ChronoUnit.MILLIS),
            unit.slots(),
            List.of(unit.holder().ref()));
    return victim.isGang()
        ? victim.with(gangs.podsOf(victim).stream().map(PodState::ref).toList())
        : victim;
  }

  /** All that is on one node and shares no GPU is one room. */
  private static List<Room> rooms(List<Usage> usages, @Nullable Move move) {
    Map<String, Resources> whole = new TreeMap<>();
    List<Room> rooms = new ArrayList<>();
    for (Usage usage : usages) {
      String node = requireNonNull(usage.node());
      if (usage.deviceUse() instanceof DeviceUse.Uses uses) {
        rooms.add(
            new Room(
                node,
                Demand.taking(usage.resources(), uses.share(), List.of()),
                uses.groups(),
                move));
      } else {
        whole.merge(node, usage.resources(), Resources::plus);
      }
    }
    whole.forEach(
        (node, requests) ->
            rooms.add(new Room(node, Demand.taking(requests, null, List.of()), List.of(), move)));
    return List.copyOf(rooms);
  }

  private List<NodeState> nodesOf(Preemption preemption) {
    return preemption.nodes().stream().map(cluster()::node).filter(Objects::nonNull).toList();
  }

  private Outlook outlook() {
    return new Outlook(cluster(), entry -> Outlook.Counted.DONE, tracker::isStuck);
  }

  private Cluster cluster() {
    return planners.cluster();
  }
}
