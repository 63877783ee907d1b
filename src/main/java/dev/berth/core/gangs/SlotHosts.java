package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.filter.Volumes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.template.PodTemplate;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.Result;
import dev.berth.core.pods.PodState;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.PodSets;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Judges the hosts of a placed gang, and moves the slots of those that will not do. */
final class SlotHosts {
  private final Planners planners;
  private final GangCache gangs;
  private final Gang gang;
  private final Cluster cluster;
  private final Map<String, Optional<PodFact>> samples = new HashMap<>();

  SlotHosts(Planners planners, GangCache gangs, Gang gang) {
    this.planners = planners;
    this.gangs = gangs;
    this.gang = gang;
    cluster = planners.cluster();
  }

  /** A pod that stands for a slot's set, if there is one yet. */
  @Nullable PodFact sample(String set) {
    return samples.computeIfAbsent(set, this::findSample).orElse(null);
  }

  /**
   * Why a slot's host has failed, if it has. A sick host has not while a pod of the gang runs
   * there.
   */
  @Nullable WaitingCondition failure(Slots.State state) {
    String name = state.slot.node();
    NodeState node = cluster.node(name);
    if (node == null) {
      return Reason.HOST_FAILED.because(
          name.isEmpty() ? "a slot has no host yet" : "host " + name + " is gone");
    }
    PodFact sample = sample(state.position.set());
    FilterFailure sick =
        sample == null
            ? null
            : new NodeFilter(sample, cluster, Volumes.Reach.ANYWHERE).checkHealth(node.node());
    boolean inUse =
        sick != null
            && gang.slots.on(name).stream()
                .flatMap(other -> Stream.ofNullable(other.pod))
                .anyMatch(
                    pod -> pod.fact().scheduling().node() != null && !pod.fact().terminating());
    if (sick != null && !inUse) {
      return on(name, sick);
    }
    return state.demand.share() != null && state.slot.groups().isEmpty()
        ? Reason.HOST_FAILED.because("a shared GPU on host " + name + " could not be kept reserved")
        : null;
  }

  /** Why the scheduler would not bind a pod in its slot, though the host has not failed. */
  @Nullable WaitingCondition failure(Slots.State state, PodFact pod) {
    Volumes.Reach reach = cluster.volumes().reach(pod);
    if (reach instanceof Volumes.Reach.Unknown unknown) {
      return Reason.VOLUME_NOT_READY.because(unknown.why());
    }
    FilterFailure failure =
        new NodeFilter(pod, cluster, reach)
            .checkSlot(
                requireNonNull(cluster.node(state.slot.node())),
                pod.demand().requests().minus(state.demand.requests()));
    return failure == null ? null : on(state.slot.node(), failure);
  }

  /**
   * Moves the first of these slots that can be moved, with those that belong with it.
   *
   * @param causes why each must move; where there is no other place, that is added
   * @return whether any moved
   */
  boolean move(Map<Slots.State, WaitingCondition> causes, Map<Slots.State, PodState> offers) {

    Set<SlotId> moving =
        causes.keySet().stream().map(state -> state.position).collect(Collectors.toSet());
    SlotRepair repairs =
        new SlotRepair(planners, gang.holder().pastAllHolds(), gang.slots.sets(), moving);
    Set<SlotId> tried = new HashSet<>();
    for (Slots.State first : List.copyOf(causes.keySet())) {
      PodSet shape = tried.contains(first.position) ? null : shape(List.of(first), offers);
      if (shape == null) {
        continue;
      }
      List<SlotId> unit = repairs.unitOf(first.position, shape.goal());
      tried.addAll(unit);
      List<Slots.State> states = unit.stream().map(gang.slots::at).toList();
      Collection<List<Slots.State>> bySet =
          states.stream()
              .collect(
                  Collectors.groupingBy(
                      state -> state.position.set(), LinkedHashMap::new, Collectors.toList()))
              .values();
      List<PodSet> asked =
          bySet.stream().flatMap(own -> Stream.ofNullable(shape(own, offers))).toList();
      if (asked.size() < bySet.size()) {
        continue;
      }
      Result result =
          repairs
              .candidate(unit, asked, states.stream().map(Slots.State::id).toList())
              .plan(cluster, cluster.nodes());
      if (result instanceof Blocked blocked) {
        gang.unplaced = Stream.concat(gang.unplaced.stream(), asked.stream()).toList();
        String why = ", and there is no replacement: " + blocked.condition().message();
        states.forEach(
            state ->
                causes.computeIfPresent(
                    state, (same, cause) -> cause.saying(cause.message() + why)));
        continue;
      }
      List<SlotSet> sets = repairs.spliced(asked, (Plan) result);
      if (!sets.equals(gang.slots.sets())) {
        gangs.place(gang, sets);
        return true;
      }
    }
    return false;
  }

  /** For some slots of one set. */
  private @Nullable PodSet shape(List<Slots.State> states, Map<Slots.State, PodState> offers) {
    Slots.State first = states.get(0);
    String name = first.position.set();
    Map<Integer, PodFact> waiting = new TreeMap<>();
    states.forEach(
        state ->
            Stream.ofNullable(offers.get(state))
                .forEach(pod -> waiting.put(state.position.rank(), pod.fact())));
    PodFact pod = waiting.values().stream().findFirst().orElseGet(() -> sample(name));
    if (pod == null) {
      return null;
    }
    OwnerFact owner = gangs.owner(gang);
    // A sample can be a pod from before or after a rolling update.
    Demand holding =
        waiting.isEmpty()
            ? first.demand
            : first.demand.requesting(first.demand.requests().max(pod.demand().requests()));
    return PodSets.of(
            planners.topology(), set(name), owner == null ? null : owner.part(name), pod, holding)
        .forRanks(states.stream().map(state -> state.position.rank()).toList(), waiting);
  }

  private Optional<PodFact> findSample(String name) {
    OwnerFact owner = gangs.owner(gang);
    Predicate<PodState> own = pod -> PodSets.setOf(pod.decidedOn(), owner).equals(name);
    return Stream.of(
            gang.waiting().stream().filter(own),
            gang.slots.of(set(name)).stream().flatMap(state -> Stream.ofNullable(state.pod)),
            gang.pods.stream().filter(own))
        .flatMap(pods -> pods)
        .map(PodState::decidedOn)
        .findFirst()
        .or(
            () ->
                Optional.ofNullable(gangs.admittedOwner(gang))
                    .map(admitted -> admitted.part(name))
                    .map(OwnerFact.Part::template)
                    .map(PodTemplate::pod))
        // One pod's volumes say nothing about where another can go.
        .map(pod -> pod.as(pod.holder(), pod.demand().mounting(List.of())));
  }

  private SlotSet set(String name) {
    return gang.slots.sets().stream()
        .filter(set -> set.name().equals(name))
        .findAny()
        .orElseThrow();
  }

  private static WaitingCondition on(String node, FilterFailure failure) {
    return Reason.HOST_FAILED.because("host " + node + " " + failure.ofOne());
  }
}
