package dev.berth.core.gangs;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.Conditions;
import dev.berth.core.commands.ScaleUpNote;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.GpuModels;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.ScaleUpDemand;
import dev.berth.core.pods.PodState;
import dev.berth.core.topology.PodSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What gangs need of new nodes. */
public final class GangScaleUps {
  private final Planners planners;
  private final GangCache gangs;
  private final GangWrites writes;
  private final Conditions conditions;
  private long revision;

  GangScaleUps(Planners planners, GangCache gangs, GangWrites writes, Conditions conditions) {
    this.planners = planners;
    this.gangs = gangs;
    this.writes = writes;
    this.conditions = conditions;
  }

  /** Grows whenever what a gang needs may have changed. */
  public long revision() {
    return revision;
  }

  void changed() {
    revision++;
  }

  /** The nodes that have slots. */
  public Stream<String> nodes() {
    return gangs.all().stream()
        .flatMap(gang -> gang.slots.states().stream())
        .filter(state -> !state.slot.done())
        .map(state -> state.slot.node());
  }

  /**
   * For gangs that wait for room, slots that have lost their host, and pods that need a new slot.
   */
  public Stream<ScaleUpDemand> all() {
    return gangs.all().stream().flatMap(gang -> Stream.concat(whole(gang), growth(gang)));
  }

  /** The note of the gang with this name. */
  public @Nullable ScaleUpNote note(Key key) {
    Gang gang = gangs.get(key);
    return gang == null ? null : gang.note;
  }

  /** Gives each GPUGang its note, by the gang's id, or none. */
  public void setNotes(Map<String, ScaleUpNote> notes) {
    for (Gang gang : gangs.all()) {
      ScaleUpNote note = notes.get(gang.id());
      if (!Objects.equals(note, gang.note)) {
        gang.note = note;
        writes.review(gang);
      }
    }
  }

  private Stream<ScaleUpDemand> whole(Gang gang) {
    Ref stored = gang.storedRef();
    return stored == null || gang.unplaced.isEmpty() || !ScaleUpNote.isForRoom(gang.condition)
        ? Stream.empty()
        : Stream.of(
            demand(gang, stored, gang.waiting().stream().map(PodState::fact), gang.unplaced));
  }

  /**
   * Pods that can start one by one ask one by one, so that as many get a node as the budget allows.
   */
  private Stream<ScaleUpDemand> growth(Gang gang) {
    if (!gang.outgrown) {
      return Stream.empty();
    }
    return gang.ungrown.stream()
        .flatMap(
            shape ->
                shape.goal().slices() == null && staying(gang, shape).findAny().isPresent()
                    ? shape.planned().stream()
                        .map(rank -> shape.forRanks(List.of(rank), shape.pods()))
                    : Stream.of(shape))
        .flatMap(
            shape -> {
              List<PodFact> pods =
                  shape.planned().stream()
                      .flatMap(rank -> Stream.ofNullable(shape.pods().get(rank)))
                      .filter(pod -> ScaleUpNote.isForRoom(conditions.plain(pod.uid())))
                      .toList();
              return pods.stream()
                  .limit(1)
                  .map(first -> demand(gang, first.ref(), pods.stream(), List.of(shape)));
            });
  }

  private ScaleUpDemand demand(Gang gang, Ref subject, Stream<PodFact> waiting, List<PodSet> sets) {
    Holder holder = gang.holder();
    List<SlotSet> slots = gang.slots.sets();
    return new ScaleUpDemand(
        subject,
        holder,
        planners.cluster().quota(holder),
        Stream.concat(waiting.map(PodFact::uid), Stream.of(gang.id())).toList(),
        sets.stream().map(set -> part(gang, holder, set)).toList(),
        List.of(),
        () ->
            gang.equals(gangs.get(gang.key)) && gang.slots.sets().equals(slots)
                ? ScaleUpDemand.Progress.WAITING
                : ScaleUpDemand.Progress.DONE);
  }

  /** New slots keep to the domain and the class of those that stay. */
  private ScaleUpDemand.Part part(Gang gang, Holder holder, PodSet set) {
    String anchor = staying(gang, set).findFirst().orElse("");
    List<Requirement> sameClass =
        GpuModels.resourceOf(planners.cluster(), set.demand()).stream()
            .flatMap(
                resource -> planners.cluster().classes().on(anchor, resource).stream().limit(1))
            .flatMap(name -> Stream.ofNullable(planners.cluster().classes().spec(name)))
            .flatMap(gpuClass -> gpuClass.selector().requirements().stream())
            .toList();
    List<PodFact> pods = new ArrayList<>();
    for (int rank : set.planned()) {
      PodFact pod = set.pods().getOrDefault(rank, set.sample());
      Demand own = pod.demand();
      pods.add(
          pod.as(
              holder,
              set.demand()
                  .with(own.nodeRules().requiring(sameClass), own.podRules())
                  .mounting(own.volumeClaims())));
    }
    boolean paid =
        set.planned().stream()
            .map(rank -> new SlotId(set.name(), rank))
            .allMatch(
                id ->
                    gang.slots.isLive(id)
                        && !gang.slots.at(id).slot.node().isEmpty()
                        && gang.slots.at(id).demand.covers(set.demand().devicesOnly()));
    return new ScaleUpDemand.Part(
        pods,
        paid ? null : set.demand(),
        set,
        requireNonNullElse(planners.path(anchor), List.of()));
  }

  /** The hosts of the other slots of a set and of its leader. */
  private Stream<String> staying(Gang gang, PodSet shape) {
    Set<SlotId> moving =
        Stream.concat(gang.unplaced.stream(), Stream.of(shape))
            .flatMap(set -> set.planned().stream().map(rank -> new SlotId(set.name(), rank)))
            .collect(Collectors.toSet());
    return gang.slots.sets().stream()
        .filter(
            set ->
                set.name().equals(shape.name())
                    || (set.group() != null && set.group().equals(shape.group())))
        .flatMap(set -> gang.slots.of(set).stream())
        .filter(state -> !state.slot.done() && !moving.contains(state.position))
        .map(state -> state.slot.node())
        .filter(node -> planners.path(node) != null);
  }
}
