package dev.berth.core.preemption;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fairness.RankedUnit;
import dev.berth.core.fairness.Unit;
import dev.berth.core.fairness.Units;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.KeptRoom;
import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Tier;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import dev.berth.core.preemption.PreemptionPlan.Score;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the best plan for one waiter. Places are tried in the order of the least that each could
 * cost, until none could do better.
 */
final class PlanSearch {
  /** A place to be tried in one tier, with the targets on it in order. */
  private record Option(List<NodeState> nodes, Tier tier, List<Target> targets, Score least) {}

  /** The same before it is looked at, with a bound that may have risen since. */
  private record Place(List<NodeState> nodes, Tier tier, Score least) {}

  /** It has no holds and no kept room, for which each trial has an {@link Outlook}. */
  final Cluster cluster;

  final Candidate waiter;
  final VictimRules rules;
  final Need need;
  final Quota.Offset offset;
  final boolean hasRulesAboutPods;
  private final Outlook outlook;
  private final UnitTracker tracker;
  private final Moves moves;
  private final Units units;
  private final Instant now;
  private final Comparator<Target> victimOrder;
  private final Comparator<Score> scoreOrder;
  private final Map<Tier, List<Target>> elsewhere = new EnumMap<>(Tier.class);

  /**
   * The tiers and pools in which no victims at all would bring the waiter within its limits and
   * that tier.
   */
  private final Set<List<Object>> hopeless = new HashSet<>();

  PlanSearch(
      Outlook outlook, UnitTracker tracker, Moves moves, Candidate waiter, VictimRules rules) {
    this.outlook = outlook;
    this.tracker = tracker;
    this.moves = moves;
    this.waiter = waiter;
    this.rules = rules;
    cluster = outlook.cluster().withoutHolds();
    units = cluster.fairness().units();
    now = cluster.fairness().now();
    need = Need.of(cluster, waiter.holder().uid());
    offset = outlook.offset();
    hasRulesAboutPods = waiter.hasRulesAboutPods();
    victimOrder = Target.order(now);
    scoreOrder = Score.order(now);
  }

  /** The best plan on these nodes, in the narrowest kind of place that has one. */
  @Nullable PreemptionPlan best(Collection<NodeState> nodes, @Nullable KnownBounds known) {
    for (Function<NodeState, @Nullable Object> placeOf : waiter.places()) {
      Map<Object, List<NodeState>> places = new LinkedHashMap<>();
      for (NodeState node : nodes) {
        Object place = placeOf.apply(node);
        if (place != null) {
          places.computeIfAbsent(place, unused -> new ArrayList<>()).add(node);
        }
      }
      PreemptionPlan best = bestOf(places, known);
      if (best != null) {
        return best;
      }
    }
    return null;
  }

  /** The slots that a gang has above the minimum which this unit is. */
  List<RankedUnit> above(Unit unit) {
    return unit.holder().ref().kind() != ObjectKind.GANG || !unit.slots().isEmpty()
        ? List.of()
        : tracker.unitsOf(unit.holder().ref()).stream()
            .map(id -> requireNonNull(units.get(id)))
            .filter(part -> !part.unit().slots().isEmpty() && part.evictable())
            .toList();
  }

  private @Nullable PreemptionPlan bestOf(
      Map<Object, List<NodeState>> places, @Nullable KnownBounds known) {
    PriorityQueue<Place> queue =
        new PriorityQueue<>(Comparator.comparing(Place::least, scoreOrder));
    Map<Tier, Map<String, Optional<Score>>> bounds = new EnumMap<>(Tier.class);
    for (Tier tier : rules.tiers()) {
      Map<String, Optional<Score>> byPlace =
          known == null ? new HashMap<>() : known.of(waiter.holder(), need, tier);
      bounds.put(tier, byPlace);
      places.forEach(
          (place, nodes) ->
              byPlace
                  .computeIfAbsent(
                      place.toString(),
                      name -> Optional.ofNullable(option(name, nodes, tier)).map(Option::least))
                  .ifPresent(least -> queue.add(new Place(nodes, tier, least))));
    }
    PreemptionPlan best = null;
    while (!queue.isEmpty()
        && (best == null || scoreOrder.compare(queue.element().least(), best.score()) < 0)) {
      Place place = queue.remove();
      Option option = option(place.least().place(), place.nodes(), place.tier());
      requireNonNull(bounds.get(place.tier()))
          .put(place.least().place(), Optional.ofNullable(option).map(Option::least));
      PreemptionPlan plan = option == null ? null : plan(option);
      best =
          plan != null && (best == null || scoreOrder.compare(plan.score(), best.score()) < 0)
              ? plan
              : best;
    }
    return best;
  }

  /** Null if the place would lack GPUs even with all its targets gone. */
  private @Nullable Option option(String name, List<NodeState> nodes, Tier tier) {
    List<Target> targets = new ArrayList<>();
    long spare = 0;
    boolean shared = false;
    for (NodeState node : nodes) {
      long free = node.free(need.resource());
      shared |= !node.devices().sharedGpus().isEmpty();
      for (Usage usage : node.usages()) {
        RankedUnit ranked = units.ofEntry(usage.id());
        Target target = ranked == null ? null : rules.target(ranked, tier, node.name());
        if (target != null) {
          targets.add(target);
        } else if (ranked == null
            ? units.leaving().containsKey(usage.id()) || units.isVictim(usage.id())
            : ranked.ending()) {
          free += usage.resources().get(need.resource());
        }
      }
      for (KeptRoom.Entry entry : cluster.kept().on(node.name())) {
        for (Usage room :
            outlook.others().apply(entry) == Outlook.Counted.NOT
                ? List.<Usage>of()
                : entry.room()) {
          free -= node.name().equals(room.node()) ? room.resources().get(need.resource()) : 0;
          shared |= !room.groups().isEmpty();
        }
      }
      spare += Math.max(0, free);
    }
    // A reservation pod may be on its way out, so on a node with shared GPUs the count says little.
    long lacking = shared ? 0 : Math.max(need.total(), 1) - spare;
    if (lacking <= 0 || (need.total() == 0 && waiter.asPod() == null)) {
      return new Option(nodes, tier, targets, new Score(Score.NO_VICTIM, now, 0, null, name));
    }
    return targets.isEmpty()
        ? null
        : new Option(
            nodes,
            tier,
            targets,
            least(
                name,
                targets,
                lacking
                    * nodes.stream()
                        .mapToLong(node -> cluster.classes().unitSize(node.name(), need.resource()))
                        .min()
                        .orElse(0)));
  }

  private Score least(String name, List<Target> targets, long lackingMilli) {
    Target first = targets.get(0);
    Instant notBefore = first.notBefore();
    long cheapest = Long.MAX_VALUE;
    for (Target target : targets) {
      first = victimOrder.compare(target, first) < 0 ? target : first;
      notBefore = target.notBefore().isBefore(notBefore) ? target.notBefore() : notBefore;
      cheapest = Math.min(cheapest, target.cost());
    }
    return new Score(
        first.level(),
        notBefore,
        cheapest == 0 ? 0 : Math.max(cheapest, lackingMilli),
        first,
        name);
  }

  private @Nullable PreemptionPlan plan(Option option) {
    List<Object> scope =
        List.of(
            option.tier(),
            option.nodes().stream()
                .map(
                    node ->
                        cluster.fairness().pools().of(node.name(), need.resource())
                            + "/"
                            + node.gpuMib())
                .collect(Collectors.toSet()));
    if (hopeless.contains(scope)) {
      return null;
    }
    List<Target> victims;
    Plan room;
    Tier tier;
    Map<Ref, Usage> moved;
    try (Trial trial = new Trial(this, outlook, option.nodes(), option.tier())) {
      Plan found = trial.fit();
      found =
          found != null
              ? found
              : trial.takeUntilItFits(
                  option.targets().stream()
                      .distinct()
                      .filter(target -> !rules.moves() || moves.couldGo(target))
                      .sorted(victimOrder)
                      .toList());
      if (found == null && !rules.moves() && !rules.named().isEmpty()) {
        // One of them may be in the way of a rule between pods, on a node that the plan does not
        // use.
        found =
            trial.takeUntilItFits(
                targets(
                    rules.named().stream().map(units::get).filter(Objects::nonNull),
                    option.tier()));
      } else if (found == null && !rules.moves() && trial.hasRoom()) {
        found = trial.takeUntilItFits(elsewhere.computeIfAbsent(option.tier(), this::elsewhere));
        if (found == null
            && option.nodes().size() == 1
            && need.total() > 0
            && option.targets().stream().noneMatch(Target::free)) {
          hopeless.add(scope);
        }
      }
      if (found == null) {
        return null;
      }
      room = trial.spare(found);
      tier = trial.tierWith(room);
      victims = trial.taken().stream().sorted(victimOrder).toList();
      moved = rules.moves() ? moves.relocate(trial.simulation(), waiter, room, victims) : Map.of();
      if (moved == null) {
        return null;
      }
    }
    Score score =
        new Score(
            victims.stream().mapToInt(Target::level).max().orElse(Score.NO_VICTIM),
            notBefore(option, victims, room),
            victims.stream().mapToLong(Target::cost).sum(),
            victims.isEmpty() ? null : victims.get(victims.size() - 1),
            option.least().place());
    return new PreemptionPlan(
        tier,
        victims.stream().map(victim -> rules.settled(victim, tier)).toList(),
        room,
        moved,
        score);
  }

  /**
   * When all victims have had their least run time, and the preemptions that it counts on may
   * begin.
   */
  private Instant notBefore(Option option, List<Target> victims, Plan room) {
    Instant own =
        victims.stream().map(Target::notBefore).max(Comparator.naturalOrder()).orElse(now);
    Predicate<KeptRoom.Entry> late =
        entry ->
            !entry.evicting()
                && entry.notBefore().isAfter(own)
                && outlook.others().apply(entry) == Outlook.Counted.DONE;
    Optional<Instant> latest =
        room.usages().stream()
            .map(usage -> requireNonNull(usage.node()))
            .distinct()
            .flatMap(node -> cluster.kept().on(node).stream())
            .filter(late)
            .map(KeptRoom.Entry::notBefore)
            .max(Comparator.naturalOrder());
    if (latest.isEmpty()) {
      return own;
    }
    try (Trial trial =
        new Trial(
            this,
            outlook.counting(
                entry ->
                    late.test(entry) ? Outlook.Counted.PENDING : outlook.others().apply(entry)),
            option.nodes(),
            option.tier())) {
      victims.forEach(trial::take);
      return trial.fit() != null ? own : latest.get();
    }
  }

  /** The targets anywhere whose end could raise the waiter's tier, or free one of its limits. */
  private List<Target> elsewhere(Tier tier) {
    String namespace = waiter.holder().tenant();
    List<BudgetAccount> limited =
        cluster.budgets().chain(namespace).budgets().stream()
            .filter(budget -> !budget.limits().all().isEmpty())
            .toList();
    return targets(
        units.tenants().stream()
            .filter(
                tenant ->
                    tenant.namespace().equals(namespace)
                        || !Collections.disjoint(
                            limited, cluster.budgets().chain(tenant.namespace()).budgets()))
            .flatMap(tenant -> tenant.lastFirst().stream()),
        tier);
  }

  private List<Target> targets(Stream<RankedUnit> among, Tier tier) {
    return among
        .map(ranked -> rules.target(ranked, tier, null))
        .filter(Objects::nonNull)
        .sorted(victimOrder)
        .toList();
  }
}
