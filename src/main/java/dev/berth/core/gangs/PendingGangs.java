package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Outbox;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.GangPlanner;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.PodPlanner;
import dev.berth.core.planning.Result;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Successors;
import dev.berth.core.queue.BudgetObstacles;
import dev.berth.core.queue.Holds;
import dev.berth.core.queue.Obstacle;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.TooFewGpus;
import dev.berth.core.topology.Member;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.PodSets;
import dev.berth.core.topology.Ranks;
import dev.berth.core.topology.TopologyGoal;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds slots for a gang that has none. */
record PendingGangs(
    Planners planners,
    GangCache gangs,
    ResourceQuotas quotas,
    SchedulingQueue queue,
    Successors successors,
    Outbox outbox) {

  /** Returns what the gang waits for besides room; nothing if only a change to itself can help. */
  Set<Changes.Topic> pass(Gang gang) {
    List<PodState> pods = gang.staying();
    if (pods.isEmpty()) {
      return Set.of();
    }
    PodSets.Reading reading = gangs.podSets(gang);
    if (reading instanceof PodSets.Reading.Incomplete incomplete) {
      forget(gang);
      gang.size = incomplete.size();
      if (gangs.briefWaitLasts(gang)) {
        gangs.tell(gang, missing(incomplete.size() - incomplete.present(), incomplete.size(), ""));
      }
      return Set.of();
    }
    if (reading instanceof PodSets.Reading.Unwanted unwanted) {
      forget(gang);
      return gangs.briefWaitLasts(gang)
          ? stop(
              gang,
              Reason.OWNER_NOT_READY.because("its gang is not placed, since " + unwanted.why()))
          : Set.of();
    }
    gang.brieflyWaitingSince = null;
    if (reading instanceof PodSets.Reading.Invalid invalid) {
      return stop(
          gang, Reason.INVALID_GANG.because("the gang cannot be placed: " + invalid.problem()));
    }
    List<PodSet> sets = ((PodSets.Reading.Whole) reading).sets();
    gang.size =
        gang.owner == null
            ? Ranks.integer(
                    pods.stream()
                        .flatMap(
                            pod -> Stream.ofNullable(requireNonNull(pod.decidedOn().gang()).size()))
                        .findFirst()
                        .orElse(""))
                .orElse(0)
            : sets.stream().mapToInt(PodSet::size).sum();
    WaitingCondition overQuota = overQuota(gang, sized(sets, 0));
    if (overQuota != null) {
      stop(gang, overQuota);
      return retryOn(sets.stream().map(PodSet::demand));
    }
    List<PodState> running = pods.stream().filter(pod -> pod.node() != null).toList();
    List<SlotSet> kept =
        running.isEmpty()
            ? List.of()
            : sets.stream().map(set -> around(gang, set, running)).toList();
    if (kept.stream()
        .flatMap(set -> set.slots().stream())
        .anyMatch(slot -> !slot.node().isEmpty())) {
      return placed(gang, kept);
    }
    for (PodState pod : pods) {
      WaitingCondition obstacle = PodPlanner.obstacle(pod.fact());
      if (obstacle != null) {
        return stop(gang, becauseOf(pod, obstacle));
      }
    }
    for (PodSet set : sets) {
      WaitingCondition problem = set.demand().devices().problem();
      if (problem != null) {
        return stop(gang, problem);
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
    return own.saying("the gang waits for " + pod.ref().phrase() + ": " + own.message());
  }

  private @Nullable WaitingCondition overQuota(Gang gang, List<PodSet> sets) {
    return quotas.refuse(
        gang,
        () ->
            sets.stream()
                .map(set -> set.demand().ofContainers().times(set.goal().count()))
                .reduce(Resources.NONE, Resources::plus),
        () -> gangs.in(gang.key.namespace()));
  }

  /** The sets, each with at most this many slots above its minimum. */
  private static List<PodSet> sized(List<PodSet> sets, int extra) {
    return sets.stream()
        .map(
            set ->
                set.withCount(
                    Math.min(set.goal().count(), set.goal().roundedUp(set.least() + extra))))
        .toList();
  }

  /**
   * An elastic gang that fits at all goes where most of it does, since it can grow only near where
   * it starts. What would lower its tier waits for its own turn.
   */
  private List<SlotSet> largest(Gang gang, List<PodSet> whole, List<SlotSet> least) {
    for (int extra =
            whole.stream().mapToInt(set -> set.goal().count() - set.least()).max().orElse(0);
        extra > 0;
        extra /= 2) {
      GangPlanner planner = gangs.candidate(gang.holder(), sized(whole, extra));
      if (overQuota(gang, planner.sets()) == null
          && planner.plan(planners.cluster(), planners.cluster().nodes()) instanceof Plan plan
          && planners.cluster().fairness().keepsTier(planner.holder(), plan.charges())) {
        return planner.slots(plan);
      }
    }
    return least;
  }

  private Set<Changes.Topic> place(Gang gang, List<PodSet> whole) {
    Cluster cluster = planners.cluster();
    List<PodSet> sets = sized(whole, 0);
    GangPlanner planner = gangs.candidate(gang.holder(), sets);
    Result result = planner.plan(cluster, cluster.nodes());
    if (result instanceof Plan plan) {
      Set<Changes.Topic> none = placed(gang, largest(gang, whole, planner.slots(plan)));
      outbox.announceBackfill(cluster, planner.holder(), gang.waiting().get(0).ref());
      return none;
    }
    WaitingCondition condition =
        successors.explain(planner, (Blocked) result, cluster.nodes()).condition();
    if (Reason.CAPACITY.isOf(condition)
        && !cluster.held().isEmpty()
        && planner.plan(cluster.withoutHolds(), cluster.nodes()) instanceof Plan) {
      condition =
          Reason.HELD_FOR_OTHER.because(
              "it would fit, but room is kept for "
                  + cluster.held().phrase()
                  + ": "
                  + condition.message());
    }
    condition = queue.preemptor().blocked(List.of(planner), new Blocked(condition)).condition();
    gang.unplaced = planner.sets();
    gang.obstacles = obstacles(planner, condition);
    Holds holds = queue.holds();
    List<Object> needs =
        List.of(gang.id(), sets.stream().map(set -> List.of(set.demand(), set.goal())).toList());
    holds.budgets().blocked(planner, needs, condition, () -> gangs.touch(gang));
    gangs.tell(
        gang,
        holds.waits(new GangHold(gangs, gang), holds.budgets().describe(gang.id(), condition)));
    return retryOn(sets.stream().map(PodSet::demand));
  }

  private List<Obstacle> obstacles(GangPlanner planner, WaitingCondition why) {
    Cluster cluster = planners.cluster();
    Obstacle ofBudgets = BudgetObstacles.of(cluster, planner, why);
    if (ofBudgets != null) {
      return List.of(ofBudgets);
    }
    return planner.sets().stream()
        .filter(set -> Reason.CAPACITY.isOf(why) && !set.differsByRank())
        .flatMap(
            set ->
                Stream.ofNullable(
                    TooFewGpus.of(
                        cluster,
                        set.demand(),
                        set.goal().count(),
                        set.goal().mode() == TopologyGoal.Mode.REQUIRED
                            ? planners.topology().levels().get(set.goal().level())
                            : null)))
        .toList();
  }

  /** What could let such pods in, besides room on a node. */
  static Set<Changes.Topic> retryOn(Stream<Demand> demands) {
    Set<Changes.Topic> awaits = EnumSet.allOf(Changes.Topic.class);
    if (demands.allMatch(demand -> demand.podRules().requiresNothing())) {
      awaits.remove(Changes.Topic.NEIGHBOURS);
    }
    return awaits;
  }

  private Set<Changes.Topic> placed(Gang gang, List<SlotSet> sets) {
    forget(gang);
    gangs.place(gang, sets);

    gang.condition = null;
    gang.recorded = true;
    return Set.of();
  }

  private void forget(Gang gang) {
    queue.holds().forget(gang.id());
    queue.preemptor().forget(gang.id());
  }

  private Set<Changes.Topic> stop(Gang gang, WaitingCondition condition) {
    forget(gang);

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
            .filter(pod -> fills(pod, set.demand()))
            .limit(count)
            .toList();
    List<Member> members =
        own.stream()
            .map(pod -> new Member(pod.ref(), pod.fact().labels(), Map.of(), true, false))
            .toList();
    List<Long> ranks = Ranks.of(set.indexing(), set.size(), set.offset(), members);
    SlotSet empty = set.filledWith(List.of());
    List<Slot> slots = new ArrayList<>(empty.slots());
    for (int i = 0; i < own.size(); i++) {
      String node = requireNonNull(own.get(i).node());
      List<String> path = planners.path(node);
      slots.set(
          ranks.isEmpty() ? set.ranks().get(i) : ranks.get(i).intValue(),
          new Slot(
              node,
              path == null ? node : path.get(path.size() - 1),
              own.get(i).groups(),
              false,
              null));
    }
    set.ranks().stream()
        .filter(rank -> slots.get(rank).done())
        .limit(Math.max(0, set.least() - own.size()))
        .toList()
        .forEach(rank -> slots.set(rank, Slot.NOWHERE));
    return empty.with(slots);
  }

  /** A larger slot would take GPUs that no budget and no node was asked for. */
  private static boolean fills(PodState pod, Demand slot) {
    Demand demand = pod.fact().demand();
    return (requireNonNull(pod.decidedOn().gang()).kind() == GangKind.PLAIN
            ? slot.covers(demand)
            : slot.sharesAs(demand))
        && !slot.requests().minus(demand.requests()).hasDevices();
  }
}
