package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.Orders;
import dev.berth.core.facts.Charge;
import dev.berth.core.facts.ClassSpec;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Slot;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.fit.Simulation;
import dev.berth.core.fit.Volumes;
import dev.berth.core.ledger.NodeState;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds slots for all of a gang's sets or for none, and changes nothing. */
public final class GangPlanner {
  /** What planning came to. */
  public sealed interface Plan {
    record Made(List<SlotSet> sets) implements Plan {}

    record Refused(WaitingCondition condition) implements Plan {}
  }

  private final Site site;
  private final Simulation simulation;
  private final List<PodSet> sets;
  private final Collection<NodeState> nodes;
  private final Map<String, Predicate<NodeFact>> mountable = new HashMap<>();
  private final Map<String, List<Slot>> slots = new HashMap<>();
  private final List<Charge> charges = new ArrayList<>();

  private GangPlanner(
      Site site, Simulation simulation, List<PodSet> sets, Collection<NodeState> nodes) {
    this.site = site;
    this.simulation = simulation;
    this.sets = sets;
    this.nodes = nodes;
  }

  /**
   * Plans among some nodes.
   *
   * @param givenUp the holders whose room and charge the plan would replace
   */
  public static Plan plan(
      Site site, List<PodSet> sets, Collection<NodeState> nodes, List<String> givenUp) {
    try (Simulation simulation = new Simulation(site.cluster())) {
      givenUp.forEach(simulation::lift);
      return new GangPlanner(site, simulation, sets, nodes).plan();
    }
  }

  private Plan plan() {
    WaitingCondition refusal = refuseAnywhere();
    for (int i = 0; refusal == null && i < sets.size(); i++) {
      refusal = slots.containsKey(sets.get(i).name()) ? null : place(sets.get(i));
    }
    if (refusal == null) {
      refusal = refuse(charges);
    }
    if (refusal == null) {
      refusal =
          site.budgets()
              .refuseShares(
                  slots.values().stream()
                      .flatMap(List::stream)
                      .flatMap(slot -> slot.groups().stream())
                      .toList(),
                  0);
    }
    return refusal != null
        ? new Plan.Refused(refusal)
        : new Plan.Made(
            sets.stream()
                .map(set -> set.filledWith(requireNonNull(slots.get(set.name()))))
                .toList());
  }

  /** Why no hosts would do: a class, a volume, or the least that the gang could be charged. */
  private @Nullable WaitingCondition refuseAnywhere() {
    List<Charge> least = new ArrayList<>();
    for (PodSet set : sets) {
      Demand demand = set.sample().demand();
      String className = demand.className();
      ClassSpec gpuClass = className == null ? null : site.cluster().classes().spec(className);
      if (className != null && (gpuClass == null || gpuClass.terminating())) {
        return Orders.unusable(className, gpuClass);
      }
      Volumes.Reach reach = site.cluster().volumes().reach(set.sample());
      if (reach instanceof Volumes.Reach.Unknown unknown) {
        return Reason.VOLUME_NOT_READY.because(unknown.why());
      }
      mountable.put(set.name(), ((Volumes.Reach.Nodes) reach).allowed());
      if (demand.share() == null || !demand.share().byMemory()) {
        price(set, "").stream()
            .map(
                charge ->
                    gpuClass != null && gpuClass.resource().equals(charge.resource())
                        ? charge.under(List.of(gpuClass.name()))
                        : charge)
            .forEach(least::add);
      }
    }
    return refuse(least);
  }

  /** Hosts on which the whole set is within budget are tried first, and then a mix. */
  private @Nullable WaitingCondition place(PodSet first) {
    PodSet partner =
        sets.stream()
            .filter(set -> first.group() != null && first.group().equals(set.group()))
            .filter(set -> !set.name().equals(first.name()))
            .findFirst()
            .orElse(null);
    boolean leads = partner != null && first.size() == 1;
    PodSet set = leads ? requireNonNull(partner) : first;
    PodSet leader = leads ? first : partner;
    List<NodeState> affordable = affordable(set);
    SetSearch.Result result = search(set, leader, affordable);
    if (result instanceof SetSearch.Result.NoRoom && affordable.size() < nodes.size()) {
      result = search(set, leader, nodes);
    }
    if (result instanceof SetSearch.Result.Found found) {
      keep(set, found.slots());
      if (leader != null) {
        keep(leader, List.of(requireNonNull(found.leader())));
      }
      return null;
    }
    String message = ((SetSearch.Result.NoRoom) result).message();
    return Reason.CAPACITY.because(
        sets.size() > (leader == null ? 1 : 2) ? "set " + set.name() + ": " + message : message);
  }

  private SetSearch.Result search(
      PodSet set, @Nullable PodSet leader, Collection<NodeState> among) {
    return new SetSearch(
            site, simulation, rooms(set), leader == null ? null : rooms(leader), set.goal())
        .among(among);
  }

  private HostCapacity rooms(PodSet set) {
    return new HostCapacity(
        site, simulation, set.sample(), requireNonNull(mountable.get(set.name())));
  }

  private List<NodeState> affordable(PodSet set) {
    if (site.budgets().budgets().isEmpty() && site.cluster().classes().resources().isEmpty()) {
      return List.copyOf(nodes);
    }
    Map<List<Charge>, Boolean> byPrice = new HashMap<>();
    return nodes.stream()
        .filter(
            node ->
                byPrice.computeIfAbsent(
                    price(set, node.name()),
                    price ->
                        refuse(Stream.concat(charges.stream(), price.stream()).toList()) == null))
        .toList();
  }

  private void keep(PodSet set, List<Slot> found) {
    slots.put(set.name(), found);
    found.forEach(slot -> charges.addAll(site.price().apply(set.sample().demand(), slot.node())));
  }

  private List<Charge> price(PodSet set, String node) {
    return site.price().apply(set.sample().demand(), node).stream()
        .map(charge -> charge.times(set.goal().count()))
        .toList();
  }

  private @Nullable WaitingCondition refuse(List<Charge> asked) {
    return site.budgets()
        .refusePod(Charge.merged(asked.stream()), List.of(), site.cluster().classes()::isVgpu);
  }
}
