package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.GangKind;
import dev.berth.core.facts.PodRules;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Slot;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.gangs.GangPlanner;
import dev.berth.core.gangs.PodSet;
import dev.berth.core.gangs.PodSets;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ranks.Member;
import dev.berth.core.ranks.Ranks;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds slots for a gang that has none. */
final class PendingGangs {
  private final Parts parts;
  private final Gangs gangs;

  PendingGangs(Parts parts) {
    this.parts = parts;
    gangs = parts.gangs();
  }

  /** Returns what the gang waits for besides room; nothing if only a change to itself can help. */
  Set<Changes.Topic> pass(Gang gang) {
    List<PodState> pods = gang.staying();
    if (pods.isEmpty()) {
      return Set.of();
    }
    PodSets.Reading reading = parts.shapeOf(gang);
    if (reading instanceof PodSets.Reading.Incomplete incomplete) {
      parts.holds().forget(gang.id());
      gang.size = incomplete.size();
      if (gangs.briefWaitLasts(gang)) {
        gangs.tell(gang, missing(incomplete.size() - incomplete.present(), incomplete.size(), ""));
      }
      return Set.of();
    }
    gang.brieflyWaitingSince = null;
    if (reading instanceof PodSets.Reading.Invalid invalid) {
      return stop(
          gang, Reason.INVALID_GANG.because("the gang cannot be placed: " + invalid.problem()));
    }
    List<PodSet> sets = ((PodSets.Reading.Whole) reading).sets();
    gang.size = sets.stream().mapToInt(PodSet::size).sum();
    WaitingCondition overQuota =
        parts
            .quotas()
            .refuse(
                gang,
                () ->
                    sets.stream()
                        .map(set -> set.sample().demand().requests().times(set.goal().count()))
                        .reduce(Resources.NONE, Resources::plus),
                () -> gangs.in(gang.key.namespace()));
    if (overQuota != null) {
      stop(gang, overQuota);
      return awaited(sets);
    }
    List<PodState> running = pods.stream().filter(pod -> pod.node() != null).toList();
    List<SlotSet> kept =
        running.isEmpty()
            ? List.of()
            : sets.stream().map(set -> around(gang, set, running)).toList();
    if (kept.stream()
        .flatMap(set -> set.slots().stream())
        .anyMatch(slot -> !slot.equals(Slot.NOWHERE))) {
      return placed(gang, kept);
    }
    for (PodState pod : pods) {
      WaitingCondition obstacle = PodPlanner.obstacle(pod.fact);
      if (obstacle != null) {
        return stop(gang, becauseOf(pod, obstacle));
      }
    }
    return place(gang, sets);
  }

  /** Says that a gang has fewer pods than its size. */
  static WaitingCondition missing(int missing, int size, String meanwhile) {
    return Reason.GANG_INCOMPLETE.because(
        "%d of the gang's %d pods %s missing%s; a ResourceQuota can keep pods from being created"
            .formatted(missing, size, missing == 1 ? "is" : "are", meanwhile));
  }

  /** What the others are told when one pod holds a gang back. */
  static WaitingCondition becauseOf(PodState pod, WaitingCondition own) {
    return new WaitingCondition(
        own.reason(), "the gang waits for " + pod.fact.ref().phrase() + ": " + own.message());
  }

  private Set<Changes.Topic> place(Gang gang, List<PodSet> sets) {
    GangPlanner.Plan plan = plan(gang, sets, gang.rank().priority());
    if (plan instanceof GangPlanner.Plan.Made made) {
      return placed(gang, made.sets());
    }
    WaitingCondition condition = ((GangPlanner.Plan.Refused) plan).condition();
    if (Reason.CAPACITY.isOf(condition)
        && !parts.cluster().kept().isEmpty()
        && plan(gang, sets, Integer.MAX_VALUE) instanceof GangPlanner.Plan.Made) {
      condition =
          Reason.HELD_FOR_OTHER.because(
              "it would fit, but room is kept for a larger workload which has waited long: "
                  + condition.message());
    }
    gangs.tell(gang, parts.holds().waits(new StarvingGang(parts, gang), condition));
    return awaited(sets);
  }

  /** What could let these sets in, besides room on a node. */
  static Set<Changes.Topic> awaited(List<PodSet> sets) {
    Set<Changes.Topic> awaits = EnumSet.allOf(Changes.Topic.class);
    if (sets.stream().allMatch(set -> set.sample().demand().podRules().equals(PodRules.NONE))) {
      awaits.remove(Changes.Topic.NEIGHBOURS);
    }
    return awaits;
  }

  private GangPlanner.Plan plan(Gang gang, List<PodSet> sets, int priority) {
    return GangPlanner.plan(
        parts.site(gang),
        sets.stream().map(set -> set.askedBy(gang.id(), priority)).toList(),
        parts.cluster().ledger().nodes(),
        List.of());
  }

  private Set<Changes.Topic> placed(Gang gang, List<SlotSet> sets) {
    parts.holds().forget(gang.id());
    gangs.assign(gang, sets);
    gang.domain = parts.site(gang).describe(sets);

    gang.condition = null;
    gang.recorded = true;
    return Set.of();
  }

  private Set<Changes.Topic> stop(Gang gang, WaitingCondition condition) {
    parts.holds().forget(gang.id());

    gangs.tell(gang, condition);
    return Set.of();
  }

  /**
   * Slots for pods that already run: from before Berth, or of a GPUGang that was lost. The other
   * slots are then found as if their hosts had failed.
   */
  private SlotSet around(Gang gang, PodSet set, List<PodState> running) {
    int count = set.goal().count();
    List<PodState> own =
        running.stream()
            .filter(pod -> PodSets.setOf(pod.decidedOn(), gangs.owner(gang)).equals(set.name()))
            .filter(pod -> fills(pod, set.filledWith(List.of())))
            .limit(count)
            .toList();
    List<Member> members =
        own.stream()
            .map(pod -> new Member(pod.fact.ref(), pod.fact.labels(), Map.of(), true, false))
            .toList();
    List<Long> ranks = Ranks.of(set.indexing(), count, set.offset(), members);
    List<Slot> slots = new ArrayList<>(Collections.nCopies(count, Slot.NOWHERE));
    for (int i = 0; i < own.size(); i++) {
      String node = requireNonNull(own.get(i).node());
      List<String> path = parts.site(gang).path(node);
      slots.set(
          ranks.isEmpty() ? i : ranks.get(i).intValue(),
          new Slot(
              node, path == null ? node : path.get(path.size() - 1), own.get(i).groups(), false));
    }
    return set.filledWith(slots);
  }

  /** A larger slot would hold GPUs that no budget and no node was asked for. */
  private static boolean fills(PodState pod, SlotSet set) {
    Demand demand = pod.fact.demand();
    return (requireNonNull(pod.marks).kind() == GangKind.PLAIN
            ? set.covers(demand)
            : set.sharesAs(demand))
        && !set.demand().requests().minus(demand.requests()).hasDevices();
  }
}
