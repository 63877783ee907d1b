package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.OwnerFact;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.fit.FilterFailure;
import dev.berth.core.fit.NodeFilter;
import dev.berth.core.fit.Volumes;
import dev.berth.core.gangs.GangPlanner;
import dev.berth.core.gangs.PodSet;
import dev.berth.core.gangs.PodSets;
import dev.berth.core.gangs.Position;
import dev.berth.core.gangs.Site;
import dev.berth.core.gangs.SlotRepair;
import dev.berth.core.ledger.NodeState;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Judges the hosts of a placed gang, and moves the slots of those that will not do. */
final class SlotHosts {
  private final Parts parts;
  private final Gang gang;
  private final Map<String, Optional<PodFact>> samples = new HashMap<>();

  SlotHosts(Parts parts, Gang gang) {
    this.parts = parts;
    this.gang = gang;
  }

  /** A pod that stands for a slot's set, if there is one yet. */
  @Nullable PodFact sample(String set) {
    return samples.computeIfAbsent(set, this::findSample).orElse(null);
  }

  /**
   * Why a slot's host has failed, if it has. A sick host has not while a pod of the gang runs
   * there.
   */
  @Nullable WaitingCondition failure(Slots.State cell) {
    String name = cell.slot.node();
    NodeState node = parts.cluster().ledger().node(name);
    if (node == null) {
      return Reason.HOST_FAILED.because(
          name.isEmpty() ? "a slot has no host yet" : "host " + name + " is gone");
    }
    PodFact sample = sample(cell.position.set());
    FilterFailure sick =
        sample == null ? null : filter(sample, any -> true).checkHealth(node.node());
    boolean inUse =
        sick != null
            && gang.slots.on(name).stream()
                .flatMap(other -> Stream.ofNullable(other.pod))
                .anyMatch(pod -> pod.fact.scheduling().node() != null && !pod.fact.terminating());
    if (sick != null && !inUse) {
      return on(name, sick);
    }
    return cell.demand.share() != null && cell.slot.groups().isEmpty()
        ? Reason.HOST_FAILED.because("a shared GPU on host " + name + " could not be kept reserved")
        : null;
  }

  /** Why the scheduler would not bind a pod in its slot, though the host has not failed. */
  @Nullable WaitingCondition failure(Slots.State cell, PodFact pod) {
    Volumes.Reach reach = parts.cluster().volumes().reach(pod);
    if (reach instanceof Volumes.Reach.Unknown unknown) {
      return Reason.VOLUME_NOT_READY.because(unknown.why());
    }
    FilterFailure failure =
        filter(pod, ((Volumes.Reach.Nodes) reach).allowed())
            .checkSlot(
                requireNonNull(parts.cluster().ledger().node(cell.slot.node())),
                pod.demand().requests().minus(cell.demand.requests()));
    return failure == null ? null : on(cell.slot.node(), failure);
  }

  /**
   * Moves the first of these slots that can be moved, with those that belong with it.
   *
   * @param causes why each must move; where there is no other place, that is added
   * @return whether any moved
   */
  boolean move(Map<Slots.State, WaitingCondition> causes, Map<Slots.State, PodState> offers) {
    Site site = parts.site(gang);
    Set<Position> moving =
        causes.keySet().stream().map(cell -> cell.position).collect(Collectors.toSet());
    SlotRepair repairs = new SlotRepair(site, gang.slots.sets(), moving);
    Set<Position> tried = new HashSet<>();
    for (Slots.State first : List.copyOf(causes.keySet())) {
      PodSet shape = tried.contains(first.position) ? null : shape(site, first, offers);
      if (shape == null) {
        continue;
      }
      List<Position> unit = repairs.unitOf(first.position, shape.goal());
      tried.addAll(unit);
      List<Slots.State> cells = unit.stream().map(gang.slots::at).toList();
      Map<String, @Nullable PodSet> shapes = new LinkedHashMap<>();
      cells.forEach(
          cell -> shapes.computeIfAbsent(cell.position.set(), n -> shape(site, cell, offers)));
      if (!cells.stream().allMatch(cell -> shapes.containsKey(cell.position.set()))) {
        continue;
      }
      GangPlanner.Plan plan =
          repairs.mend(
              unit,
              shapes.values().stream().filter(Objects::nonNull).toList(),
              cells.stream().map(cell -> cell.holder).toList());
      if (plan instanceof GangPlanner.Plan.Made made && !made.sets().equals(gang.slots.sets())) {
        parts.gangs().assign(gang, made.sets());
        gang.domain = site.describe(made.sets());
        return true;
      }
      if (plan instanceof GangPlanner.Plan.Refused refused) {
        cells.forEach(
            cell ->
                causes.computeIfPresent(
                    cell,
                    (same, cause) ->
                        Reason.HOST_FAILED.because(
                            cause.message()
                                + ", and there is no replacement: "
                                + refused.condition().message())));
      }
    }
    return false;
  }

  private @Nullable PodSet shape(Site site, Slots.State cell, Map<Slots.State, PodState> offers) {
    PodState waiting = offers.get(cell);
    PodFact pod = waiting != null ? waiting.fact : sample(cell.position.set());
    return pod == null ? null : PodSets.of(site.topology(), set(cell.position.set()), pod);
  }

  private Optional<PodFact> findSample(String name) {
    OwnerFact owner = parts.gangs().owner(gang);
    OwnerFact.Part part = owner == null ? null : owner.part(name);
    Predicate<PodState> own = pod -> PodSets.setOf(pod.decidedOn(), owner).equals(name);
    return Stream.of(
            gang.waiting().stream().filter(own),
            gang.slots.of(set(name)).stream().flatMap(cell -> Stream.ofNullable(cell.pod)),
            gang.pods.stream().filter(own))
        .flatMap(pods -> pods)
        .map(PodState::decidedOn)
        .findFirst()
        .or(() -> Optional.ofNullable(part == null ? null : part.template()))
        // One pod's volumes say nothing about where another can go.
        .map(pod -> pod.as(pod.uid(), pod.priority(), pod.demand().mounting(List.of())));
  }

  private SlotSet set(String name) {
    return gang.slots.sets().stream()
        .filter(set -> set.name().equals(name))
        .findAny()
        .orElseThrow();
  }

  private NodeFilter filter(PodFact pod, Predicate<NodeFact> mountable) {
    return new NodeFilter(pod, parts.cluster(), mountable, parts.rules().limitsMemory());
  }

  private static WaitingCondition on(String node, FilterFailure failure) {
    return Reason.HOST_FAILED.because("host " + node + " " + failure.ofOne());
  }
}
