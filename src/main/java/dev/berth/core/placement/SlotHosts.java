package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.Notice;
import dev.berth.core.facts.OwnerFact;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.fit.Fit;
import dev.berth.core.fit.Misfit;
import dev.berth.core.fit.Volumes;
import dev.berth.core.gangs.Planner;
import dev.berth.core.gangs.Position;
import dev.berth.core.gangs.Repairs;
import dev.berth.core.gangs.SetShape;
import dev.berth.core.gangs.Shapes;
import dev.berth.core.gangs.Site;
import dev.berth.core.ledger.NodeAccount;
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
  @Nullable Notice failure(Slots.Cell cell) {
    String name = cell.slot.node();
    NodeAccount node = parts.cluster().ledger().node(name);
    if (node == null) {
      return Reason.HOST_FAILED.because(
          name.isEmpty() ? "a slot has no host yet" : "host " + name + " is gone");
    }
    PodFact sample = sample(cell.position.set());
    Misfit sick = sample == null ? null : fit(sample, any -> true).checkHealth(node.node());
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
  @Nullable Notice misfit(Slots.Cell cell, PodFact pod) {
    Volumes.Reach reach = parts.cluster().volumes().reach(pod);
    if (reach instanceof Volumes.Reach.Unknown unknown) {
      return Reason.VOLUME_NOT_READY.because(unknown.why());
    }
    Misfit misfit =
        fit(pod, ((Volumes.Reach.Nodes) reach).allowed())
            .checkSlot(
                requireNonNull(parts.cluster().ledger().node(cell.slot.node())),
                pod.demand().requests().minus(cell.demand.requests()));
    return misfit == null ? null : on(cell.slot.node(), misfit);
  }

  /**
   * Moves the first of these slots that can be moved, with those that belong with it.
   *
   * @param causes why each must move; where there is no other place, that is added
   * @return whether any moved
   */
  boolean move(Map<Slots.Cell, Notice> causes, Map<Slots.Cell, Tracked> offers) {
    Site site = parts.site(gang);
    Set<Position> moving =
        causes.keySet().stream().map(cell -> cell.position).collect(Collectors.toSet());
    Repairs repairs = new Repairs(site, gang.slots.sets(), moving);
    Set<Position> tried = new HashSet<>();
    for (Slots.Cell first : List.copyOf(causes.keySet())) {
      SetShape shape = tried.contains(first.position) ? null : shape(site, first, offers);
      if (shape == null) {
        continue;
      }
      List<Position> unit = repairs.unitOf(first.position, shape.want());
      tried.addAll(unit);
      List<Slots.Cell> cells = unit.stream().map(gang.slots::at).toList();
      Map<String, @Nullable SetShape> shapes = new LinkedHashMap<>();
      cells.forEach(
          cell -> shapes.computeIfAbsent(cell.position.set(), n -> shape(site, cell, offers)));
      if (!cells.stream().allMatch(cell -> shapes.containsKey(cell.position.set()))) {
        continue;
      }
      Planner.Plan plan =
          repairs.mend(
              unit,
              shapes.values().stream().filter(Objects::nonNull).toList(),
              cells.stream().map(cell -> cell.holder).toList());
      if (plan instanceof Planner.Plan.Made made && !made.sets().equals(gang.slots.sets())) {
        parts.gangs().assign(gang, made.sets());
        gang.domain = site.describe(made.sets());
        return true;
      }
      if (plan instanceof Planner.Plan.Refused refused) {
        cells.forEach(
            cell ->
                causes.computeIfPresent(
                    cell,
                    (same, cause) ->
                        Reason.HOST_FAILED.because(
                            cause.message()
                                + ", and there is no replacement: "
                                + refused.notice().message())));
      }
    }
    return false;
  }

  private @Nullable SetShape shape(Site site, Slots.Cell cell, Map<Slots.Cell, Tracked> offers) {
    Tracked waiting = offers.get(cell);
    PodFact pod = waiting != null ? waiting.fact : sample(cell.position.set());
    return pod == null ? null : Shapes.of(site.topology(), set(cell.position.set()), pod);
  }

  private Optional<PodFact> findSample(String name) {
    OwnerFact owner = parts.gangs().owner(gang);
    OwnerFact.Part part = owner == null ? null : owner.part(name);
    Predicate<Tracked> own = pod -> Shapes.setOf(pod.decidedOn(), owner).equals(name);
    return Stream.of(
            gang.waiting().stream().filter(own),
            gang.slots.of(set(name)).stream().flatMap(cell -> Stream.ofNullable(cell.pod)),
            gang.pods.stream().filter(own))
        .flatMap(pods -> pods)
        .map(Tracked::decidedOn)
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

  private Fit fit(PodFact pod, Predicate<NodeFact> mountable) {
    return new Fit(pod, parts.cluster(), mountable, parts.rules().limitsMemory());
  }

  private static Notice on(String node, Misfit misfit) {
    return Reason.HOST_FAILED.because("host " + node + " " + misfit.ofOne());
  }
}
