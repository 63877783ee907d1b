package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Resources;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.pods.PodState;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.PodSets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Whether a gang's slots are still the ones that it needs. */
final class SlotNeeds {
  private SlotNeeds() {}

  /** Whether a gang with no released pod has become another, or can no longer be afforded. */
  static boolean outdated(Cluster cluster, GangCache gangs, Gang gang) {
    if (!gang.slots.allVacant() || gang.waiting().isEmpty()) {
      return false;
    }
    List<Charge> charges =
        cluster.ledger().usagesOf(gang.holder()).stream()
            .flatMap(slot -> slot.charges().stream())
            .toList();
    if (cluster
        .quota(gang.key.namespace())
        .alreadyOver(charges, List.of())
        .anyMatch(over -> over.used() > over.limit() + over.surge())) {
      return true;
    }
    OwnerFact owner = gangs.owner(gang);
    if (owner == null && gang.owner != null) {
      return false;
    }
    if (!(gangs.podSets(gang) instanceof PodSets.Reading.Whole whole)) {
      return !gang.released || gang.slots.live() == 0;
    }
    return whole.sets().size() != gang.slots.sets().size()
        || !whole.sets().stream()
            .allMatch(shape -> gang.slots.sets().stream().anyMatch(set -> serves(set, shape)));
  }

  /** The vacant slots that no pod will need again. */
  static List<Slots.State> spare(Gang gang, @Nullable OwnerFact owner) {
    if (gang.owner == null) {
      // Those that a rolling update added.
      int extra = gang.slots.live() - Math.max(gang.size, gang.pods.size());
      return extra <= 0
          ? List.of()
          : gang.slots.states().stream()
              .filter(Slots.State::vacant)
              .sorted(Comparator.comparing(state -> state.slot.own() != null))
              .limit(extra)
              .toList();
    }
    List<Slots.State> spare = new ArrayList<>();
    for (SlotSet set : gang.slots.sets()) {
      OwnerFact.Part part = owner == null || isSizedByPods(owner) ? null : owner.part(set.name());
      if (part == null || (part.needed() >= set.slots().size() && part.doneRanks().isEmpty())) {
        continue;
      }
      List<Slots.State> live = gang.slots.of(set).stream().filter(c -> !c.slot.done()).toList();
      Predicate<Slots.State> finished = state -> part.doneRanks().contains(state.position.rank());
      // The Job can count a pod as done before the watch shows it so.
      long ending = live.stream().filter(finished).filter(state -> !state.vacant()).count();
      // An elastic Job has fewer slots than it has work for, and grows into those of other ranks.
      long surplus = live.size() - ending - part.needed();
      live.stream()
          .filter(
              state ->
                  state.vacant()
                      && (surplus > 0
                          || (live.size() <= part.needed()
                              && finished.test(state)
                              && gang.outgrown)))
          .sorted(
              Comparator.comparing((Slots.State state) -> !finished.test(state))
                  .thenComparing(state -> -state.position.rank()))
          .limit(surplus > 0 ? surplus : live.size())
          .forEach(spare::add);
    }
    return spare;
  }

  /**
   * The slots that hold GPUs which their next pods do not ask for, without those. Until a pod runs,
   * each is kept fit for any pod of its set.
   */
  static Map<Slots.State, Slot> shrunk(Gang gang, Map<Slots.State, PodState> offers) {
    Map<Slots.State, Slot> shrunk = new HashMap<>();
    List<Slots.State> large =
        offers.keySet().stream()
            .filter(
                state ->
                    gang.owner != null
                        && SlotMatcher.hasSpareDevices(
                            state, requireNonNull(offers.get(state)).fact()))
            .toList();
    Map<String, Resources> most = new HashMap<>();
    if (!large.isEmpty() && gang.slots.allVacant()) {
      gang.waiting()
          .forEach(
              pod ->
                  most.merge(
                      gang.slots.sets().size() == 1
                          ? gang.slots.sets().get(0).name()
                          : requireNonNull(pod.fact().gang()).set(),
                      pod.fact().demand().requests(),
                      Resources::max));
    }
    for (Slots.State state : large) {
      Resources unused =
          state
              .demand
              .requests()
              .minus(
                  requireNonNull(offers.get(state))
                      .fact()
                      .demand()
                      .requests()
                      .max(most.getOrDefault(state.position.set(), Resources.NONE)))
              .devices();
      if (unused.hasDevices()) {
        shrunk.put(
            state,
            state.slot.holding(state.demand.requesting(state.demand.requests().minus(unused))));
      }
    }
    return shrunk;
  }

  /** The sets, with a place for each rank that their owner has gained. */
  static List<SlotSet> grown(Gang gang, @Nullable OwnerFact owner) {
    if (owner == null
        || isSizedByPods(owner)
        || owner.parts().stream().mapToLong(OwnerFact.Part::count).sum() > GangMarks.MAX_SIZE) {
      return gang.slots.sets();
    }
    return gang.slots.sets().stream()
        .map(
            set -> {
              OwnerFact.Part part = owner.part(set.name());
              return part == null || part.count() <= set.size()
                  ? set
                  : new SlotSet(
                          set.name(),
                          part.count(),
                          part.indexing(),
                          set.offset(),
                          set.group(),
                          set.demand(),
                          set.slots())
                      .padded(part.count());
            })
        .toList();
  }

  private static boolean serves(SlotSet set, PodSet shape) {
    return set.name().equals(shape.name())
        && set.size() == shape.size()
        && set.live() >= shape.least()
        && (set.demand().covers(shape.demand())
            || set.slots().stream()
                .allMatch(slot -> slot.done() || set.demandOf(slot).covers(shape.demand())));
  }

  /** A group of a LeaderWorkerSet keeps its size while its owner rolls out another. */
  static boolean isSizedByPods(@Nullable OwnerFact owner) {
    return owner != null && owner.kind() == GangKind.LEADER_WORKER_SET;
  }
}
