package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fairness.Pools;
import dev.berth.core.fairness.Unit;
import dev.berth.core.fairness.Units;
import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Ref;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.Sums;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodRules;
import dev.berth.core.model.preemption.PreemptionRecord.Victim;
import dev.berth.core.pods.PodState;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.PodSets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gangs as fair sharing sees them: what each holds and asks for, and how it is evicted. */
public record GangUnits(Cluster cluster, GangCache gangs) {
  /**
   * A placed gang's minimum, and each slot or slice that it has above that. The highest ranks are
   * those above it.
   */
  public List<Unit> running(Gang gang) {
    GangRecord.Start start = gang.start;
    if (start == null || !gang.placed()) {
      return List.of();
    }
    Holder holder =
        new Holder(
            Ref.ofGang(gang.key),
            start.priority(),
            start.at(),
            new RunPolicy(start.preemptible(), false, start.runTime(), true));
    Map<String, PodSet> elastic = start.preemptible() ? elasticSets(gang) : Map.of();
    List<Slots.State> minimum = new ArrayList<>();
    List<Unit> units = new ArrayList<>();
    for (SlotSet set : gang.slots.sets()) {
      List<Slots.State> live =
          gang.slots.of(set).stream().filter(state -> !state.slot.done()).toList();
      PodSet shape = elastic.get(set.name());
      int slice = shape == null ? 1 : shape.goal().roundedUp(1);
      int end = live.size();
      for (;
          shape != null && end - slice >= shape.least() && hasGpus(live.get(end - 1));
          end -= slice) {
        units.add(unit(gang, holder, live.subList(end - slice, end), true));
      }
      minimum.addAll(live.subList(0, end));
    }
    units.add(unit(gang, holder, minimum, false));
    return units.stream().filter(unit -> !unit.gpus().isEmpty()).toList();
  }

  /** Null unless it needs slots. */
  public Units.@Nullable Waiting waiting(Gang gang) {
    List<PodState> pods = gang.waiting();
    if (pods.isEmpty()) {
      return null;
    }
    if (gang.placed()) {
      long lacking =
          pods.size()
              - gang.slots.states().stream()
                  .filter(
                      state ->
                          state.vacant() || (state.pod != null && state.pod.fact().terminating()))
                  .count();
      Demand ask = Pools.ask(pods.get(pods.size() - 1).fact().demand());
      return lacking <= 0 && !gang.outgrown
          ? null
          : new Units.Waiting(
              gang.holder(), Map.of(ask, 1L), lacking <= 0 ? Map.of() : Map.of(ask, lacking));
    }
    Map<Demand, Long> least = new HashMap<>();
    Map<Demand, Long> all = new HashMap<>();
    if (gangs.podSets(gang) instanceof PodSets.Reading.Whole whole) {
      for (PodSet set : whole.sets()) {
        Sums.add(least, Pools.ask(set.demand()), set.least());
        Sums.add(all, Pools.ask(set.demand()), set.goal().count());
      }
    } else {
      pods.forEach(pod -> Sums.add(all, Pools.ask(pod.fact().demand()), 1));
    }
    return new Units.Waiting(gang.holder(), least, all);
  }

  public Collection<PodState> pods(Gang gang) {
    return List.copyOf(gang.pods);
  }

  public boolean inSlot(PodState pod) {
    Gang gang = gangs.of(pod);
    return gang != null && gang.slots.inSlot(pod);
  }

  /** The pods in the slots that a victim still has. */
  public List<PodState> podsOf(Victim victim) {
    return slotsOf(victim, false).stream()
        .flatMap(state -> Stream.ofNullable(state.pod))
        .sorted(PodState.OLDEST_FIRST)
        .toList();
  }

  /**
   * Once its eviction has begun, a slot above the minimum that has another pod was given anew, and
   * does not count.
   */
  public boolean hasSlots(Victim victim, boolean begun) {
    return !slotsOf(victim, begun).isEmpty();
  }

  /**
   * Says whether a victim is being evicted, during which its slots take no pod and it gets no
   * others.
   */
  public void setEvicting(Victim victim, boolean evicting) {
    Gang gang = gangs.get(victim.unit().key());
    String id = Unit.idOf(victim.unit().uid(), victim.slots());
    if (gang != null && (evicting ? gang.evicting.add(id) : gang.evicting.remove(id))) {
      gangs.touch(gang);
    }
  }

  public void takeSlots(Victim victim) {
    List<Slots.State> states = slotsOf(victim, true);
    if (!states.isEmpty()) {
      Gang gang = requireNonNull(gangs.get(victim.unit().key()));
      gangs.assign(
          gang,
          states.size() == gang.slots.live()
              ? List.of()
              : gang.slots.edited(states, state -> state.slot.givenBack()));
    }
  }

  private List<Slots.State> slotsOf(Victim victim, boolean begun) {
    Gang gang = gangs.get(victim.unit().key());
    return gang == null || gang.start == null || !victim.releasedAt().equals(gang.start.at())
        ? List.of()
        : gang.slots.states().stream()
            .filter(
                state ->
                    !state.slot.done()
                        && (victim.slots().isEmpty()
                            || (victim.slots().contains(state.position.toString())
                                && (!begun
                                    || state.pod == null
                                    || victim.pods().contains(state.pod.ref())))))
            .toList();
  }

  private Map<String, PodSet> elasticSets(Gang gang) {
    OwnerFact owner = gangs.owner(gang);
    boolean elastic =
        gang.pods.stream()
                .anyMatch(pod -> requireNonNull(pod.decidedOn().gang()).minMembers() != null)
            || (owner != null
                && owner.parts().stream().anyMatch(part -> part.least() < part.count()));
    return elastic
            && (owner != null || gang.owner == null)
            && !gang.staying().isEmpty()
            && gangs.podSets(gang) instanceof PodSets.Reading.Whole whole
        ? whole.sets().stream().collect(Collectors.toMap(PodSet::name, set -> set))
        : Map.of();
  }

  private static boolean hasGpus(Slots.State state) {
    return state.demand.share() != null || state.demand.requests().hasDevices();
  }

  /**
   * A slot does not say which nodes its pod allows, so a vacant one takes the word of any pod of
   * the gang.
   */
  private Unit unit(Gang gang, Holder holder, List<Slots.State> states, boolean aboveMinimum) {
    List<String> entries = new ArrayList<>();
    Map<Demand, Long> asks = new HashMap<>();
    for (Slots.State state : states) {
      entries.add(state.id());
      Stream.ofNullable(state.pod).forEach(pod -> entries.add(pod.fact().uid()));
      Demand rules =
          Optional.ofNullable(state.pod)
              .or(() -> gang.pods.stream().findFirst())
              .map(pod -> pod.fact().demand())
              .orElse(state.demand);
      Sums.add(
          asks,
          Pools.ask(
              new Demand(
                  state.demand.requests(),
                  state.demand.share(),
                  rules.className(),
                  rules.nodeRules(),
                  PodRules.NONE,
                  List.of(),
                  List.of(),
                  state.demand.devices())),
          holder.policy().preemptible() ? 1 : 0);
    }
    return new Unit(
        holder,
        Unit.State.RUNNING,
        holder.created(),
        cluster
            .fairness()
            .pools()
            .heldBy(entries.stream().map(cluster.ledger()::usage).filter(Objects::nonNull)),
        asks,
        entries,
        aboveMinimum
            ? states.stream().map(state -> state.position.toString()).toList()
            : List.of());
  }
}
