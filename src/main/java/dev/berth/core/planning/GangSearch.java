package dev.berth.core.planning;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Pricing;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.topology.PodSet;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One search for a gang's slots. Each set takes its room in the simulation before the next is
 * tried.
 */
final class GangSearch {
  private final Planners planners;
  private final Holder gang;
  private final List<PodSet> sets;
  private final Simulation simulation;
  private final Function<PodSet, Collection<NodeState>> nodesOf;
  private final Quota quota;
  private final Pricing pricing;

  /** By set. */
  private final Map<String, List<Usage>> slots = new HashMap<>();

  private final List<Charge> charges = new ArrayList<>();

  GangSearch(
      Planners planners,
      Holder gang,
      List<PodSet> sets,
      Simulation simulation,
      Function<PodSet, Collection<NodeState>> nodesOf) {
    this.planners = planners;
    this.gang = gang;
    this.sets = sets;
    this.simulation = simulation;
    this.nodesOf = nodesOf;
    quota = simulation.quota(gang);
    pricing = simulation.cluster().pricing();
  }

  Result plan() {
    Blocker blocker = checkAnywhere();
    for (int i = 0; blocker == null && i < sets.size(); i++) {
      blocker = slots.containsKey(sets.get(i).name()) ? null : place(sets.get(i));
    }
    blocker = blocker != null ? blocker : check(charges.stream());
    if (blocker != null) {
      return new Blocked(blocker);
    }
    List<Usage> usages =
        sets.stream().flatMap(set -> requireNonNull(slots.get(set.name())).stream()).toList();
    blocker =
        quota.checkSharedGpus(usages.stream().flatMap(slot -> slot.groups().stream()).toList(), 0);
    return blocker != null ? new Blocked(blocker) : new Plan(usages);
  }

  /** Why no hosts would do: a class, or the least that the gang could be charged. */
  private @Nullable Blocker checkAnywhere() {
    List<Charge> least = new ArrayList<>();
    for (PodSet set : sets) {
      Demand demand = set.demand();
      Blocker unavailable = quota.checkClass(demand.className());
      if (unavailable != null) {
        return unavailable;
      }

      if (demand.share() == null || !demand.share().byMemory()) {
        least.addAll(forAll(set, pricing.anywhere(demand, 1, demand.className())));
      }
    }
    return quota.checkAnywhere(Charge.merged(least.stream()), List.of());
  }

  /** Hosts on which the whole set is within budget are tried first, and then all hosts. */
  private @Nullable Blocker place(PodSet first) {
    PodSet partner =
        sets.stream()
            .filter(set -> first.group() != null && first.group().equals(set.group()))
            .filter(set -> !set.name().equals(first.name()))
            .findFirst()
            .orElse(null);
    boolean leads = partner != null && first.size() == 1;
    PodSet set = leads ? requireNonNull(partner) : first;
    PodSet leader = leads ? first : partner;
    Collection<NodeState> nodes = nodesOf.apply(set);
    Set<NodeState> forLeader = leader == null ? Set.of() : Set.copyOf(nodesOf.apply(leader));
    List<NodeState> affordable = affordable(set, nodes);
    Result result = search(set, leader, affordable, forLeader);
    if (result instanceof Blocked && affordable.size() < nodes.size()) {
      result = search(set, leader, nodes, forLeader);
    }
    if (result instanceof Plan plan) {
      int workers = leader == null ? 0 : 1;
      keep(set, plan.usages().subList(workers, plan.usages().size()));
      if (leader != null) {
        keep(leader, plan.usages().subList(0, workers));
      }
      return null;
    }
    WaitingCondition noRoom = ((Blocked) result).condition();
    return sets.size() > (leader == null ? 1 : 2)
        ? noRoom.saying("set " + set.name() + ": " + noRoom.message())
        : noRoom;
  }

  /**
   * The choice of hosts takes all pods of a set to be alike. Where they are not, and it does not
   * suit them, they are placed one by one.
   */
  private Result search(
      PodSet set, @Nullable PodSet leader, Collection<NodeState> nodes, Set<NodeState> forLeader) {
    int mark = simulation.mark();
    Result result = new SetSearch(planners, simulation, set, leader, forLeader).among(nodes);
    List<PodSet> both = leader == null ? List.of(set) : List.of(leader, set);
    boolean alike =
        both.stream()
            .allMatch(
                each ->
                    each.pods().values().stream()
                        .allMatch(
                            pod -> simulation.cluster().neighbours().isLike(pod, each.sample())));
    if (alike && both.stream().noneMatch(PodSet::differsByRank)) {
      return result;
    }
    if (alike
        && result instanceof Plan plan
        && new RankSearch(planners, simulation, set, leader, forLeader).suits(plan)) {
      return result;
    }
    simulation.backTo(mark);
    Result oneByOne = new RankSearch(planners, simulation, set, leader, forLeader).among(nodes);
    if (oneByOne instanceof Blocked) {
      simulation.backTo(mark);
    }
    return oneByOne instanceof Blocked blocked
            && result instanceof Blocked
            && !Reason.VOLUME_NOT_READY.isOf(blocked.condition())
        ? result
        : oneByOne;
  }

  private List<NodeState> affordable(PodSet set, Collection<NodeState> nodes) {
    Map<List<Charge>, Boolean> byPrice = new HashMap<>();
    Predicate<NodeState> affordable =
        node ->
            byPrice.computeIfAbsent(
                forAll(set, pricing.onNode(set.demand(), node.name())),
                price -> check(Stream.concat(charges.stream(), price.stream())) == null);
    return quota.unrestricted() ? List.copyOf(nodes) : nodes.stream().filter(affordable).toList();
  }

  private void keep(PodSet set, List<Usage> found) {
    for (Usage slot : found) {
      List<Charge> price = pricing.onNode(set.demand(), requireNonNull(slot.node()));
      charges.addAll(price);
      slots
          .computeIfAbsent(set.name(), name -> new ArrayList<>())
          .add(Usage.planned(slot.id(), gang, set.demand(), slot.node(), slot.groups(), price));
    }
  }

  private static List<Charge> forAll(PodSet set, List<Charge> each) {
    return each.stream().map(charge -> charge.times(set.goal().count())).toList();
  }

  private @Nullable Blocker check(Stream<Charge> asked) {
    return quota.checkPods(Charge.merged(asked), List.of());
  }
}
