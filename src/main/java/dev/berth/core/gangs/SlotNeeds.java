package dev.berth.core.gangs;

import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Charge;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.PodSets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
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
    if (cluster.quota(gang.key.namespace()).alreadyOver(charges, List.of()).isPresent()) {
      return true;
    }
    OwnerFact owner = gangs.owner(gang);
    if (owner == null && gang.owner != null) {
      return false;
    }
    if (!(gangs.podSets(gang) instanceof PodSets.Reading.Whole whole)) {
      return !gang.released;
    }
    return whole.sets().size() != gang.slots.sets().size()
        || !whole.sets().stream()
            .allMatch(
                shape -> gang.slots.sets().stream().anyMatch(set -> serves(set, shape, owner)));
  }

  /** The vacant slots that no pod will need again. */
  static List<Slots.State> spare(Gang gang, @Nullable OwnerFact owner) {
    List<Slots.State> spare = new ArrayList<>();
    for (SlotSet set : gang.slots.sets()) {
      OwnerFact.Part part = owner == null ? null : owner.part(set.name());
      if (part == null || part.needed() >= set.slots().size() || isSizedByPods(owner)) {
        continue;
      }
      List<Slots.State> live = gang.slots.of(set).stream().filter(c -> !c.slot.done()).toList();
      Predicate<Slots.State> finished = state -> part.doneRanks().contains(state.position.rank());
      // The Job can count a pod as done before the watch shows it so.
      long ending = live.stream().filter(finished).filter(state -> !state.vacant()).count();
      live.stream()
          .filter(Slots.State::vacant)
          .sorted(
              Comparator.comparing((Slots.State state) -> !finished.test(state))
                  .thenComparing(state -> -state.position.rank()))
          .limit(Math.max(0, live.size() - part.needed() - ending))
          .forEach(spare::add);
    }
    return spare;
  }

  private static boolean serves(SlotSet set, PodSet shape, @Nullable OwnerFact owner) {
    OwnerFact.Part part = owner == null || isSizedByPods(owner) ? null : owner.part(set.name());
    long live = set.slots().stream().filter(slot -> !slot.done()).count();
    return set.name().equals(shape.name())
        && set.size() == shape.size()
        && set.covers(shape.demand())
        && (part == null || live >= part.needed());
  }

  /** A group of a LeaderWorkerSet keeps its size while its owner rolls out another. */
  private static boolean isSizedByPods(@Nullable OwnerFact owner) {
    return owner != null && owner.kind() == GangKind.LEADER_WORKER_SET;
  }
}
