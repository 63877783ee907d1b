package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Outbox;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.Result;
import dev.berth.core.pods.PodState;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.PodSets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds slots for the pods of a placed gang that have none, or one that is too small. They are new
 * demand, and wait their turn.
 */
record SlotGrowth(
    Planners planners,
    GangCache gangs,
    ResourceQuotas quotas,
    SchedulingQueue queue,
    Outbox outbox) {
  /** Starts the message of a pod that waits while others of its gang may run. */
  private static final String NO_SLOT = "it needs a new slot in its gang: ";

  private record Like(String set, Demand demand, boolean added) {}

  /**
   * One way to grow: what it asks for, and the gang's sets with a plan of it. Or why it is none.
   */
  private record Way(
      @Nullable Candidate candidate,
      List<PodSet> shapes,
      Function<Plan, List<SlotSet>> sets,
      WaitingCondition obstacle) {
    static Way none(WaitingCondition why) {
      return new Way(null, List.of(), plan -> List.of(), why);
    }
  }

  /** The least that the gang could grow by. */
  @Nullable Candidate candidate(Gang gang) {
    return wanted(gang).entrySet().stream()
        .findFirst()
        .map(each -> ways(gang, each.getKey(), each.getValue()))
        .map(ways -> ways.get(ways.size() - 1).candidate())
        .orElse(null);
  }

  private Map<Like, Map<Integer, PodState>> wanted(Gang gang) {
    Map<Like, Map<Integer, PodState>> alike = new LinkedHashMap<>();
    if (gang.placed()) {
      new SlotMatcher(planners.cluster(), gang, gangs.owner(gang))
          .wanted.forEach(
              (pod, slot) -> {
                if (pod.ready()) {
                  alike
                      .computeIfAbsent(
                          new Like(slot.set(), pod.fact().demand(), !gang.slots.isLive(slot)),
                          unused -> new TreeMap<>())
                      .put(slot.rank(), pod);
                }
              });
    }
    return alike;
  }

  /** Returns what the gang waits for besides room. */
  Set<Changes.Topic> pass(Gang gang) {
    if (!gang.placed() || !gang.evicting.isEmpty()) {
      return Set.of();
    }
    Map<Like, Map<Integer, PodState>> alike = wanted(gang);
    Map<Collection<PodState>, WaitingCondition> blocked = new LinkedHashMap<>();
    List<Candidate> tried = new ArrayList<>();
    List<PodSet> shapes = new ArrayList<>();
    for (Map.Entry<Like, Map<Integer, PodState>> each : alike.entrySet()) {
      List<Way> ways = ways(gang, each.getKey(), each.getValue());
      shapes.addAll(ways.get(0).shapes());
      WaitingCondition why = grow(gang, ways, tried);
      if (why == null) {
        return Set.of();
      }
      blocked.put(List.copyOf(each.getValue().values()), why);
    }
    gang.ungrown = shapes;
    if (tried.isEmpty()) {
      queue.preemptor().forget(gang.id());
    } else {
      WaitingCondition why =
          queue
              .preemptor()
              .blocked(tried, new Blocked(blocked.values().iterator().next()))
              .condition();
      blocked.replaceAll((pods, own) -> Reason.PREEMPTING.isOf(why) ? why : own);
    }
    blocked.replaceAll((pods, why) -> why.saying(NO_SLOT + why.message()));
    blocked.forEach((pods, why) -> pods.forEach(pod -> outbox.conditions().show(pod.ref(), why)));
    WaitingCondition first = blocked.values().stream().findFirst().orElse(null);
    if (!Objects.equals(gang.noSlot, first)) {
      gang.noSlot = first;
      gangs.touch(gang);
    }
    return first == null
        ? Set.of()
        : PendingGangs.retryOn(alike.keySet().stream().map(Like::demand));
  }

  /**
   * Takes the first way that fits, and lists those that do not. Returns why the last does not, if
   * none does.
   */
  private @Nullable WaitingCondition grow(Gang gang, List<Way> ways, List<Candidate> tried) {
    Cluster cluster = planners.cluster();
    WaitingCondition why = null;
    for (int i = 0; i < ways.size(); i++) {
      Way way = ways.get(i);
      Candidate candidate = way.candidate();
      Result result =
          candidate == null
              ? new Blocked(way.obstacle())
              : candidate.plan(cluster, cluster.nodes());
      if (result instanceof Blocked blocked) {
        why = blocked.condition();
        Stream.ofNullable(candidate).forEach(tried::add);
      } else if (i == ways.size() - 1
          || cluster.fairness().keepsTier(gang.holder(), ((Plan) result).charges())) {
        queue.preemptor().forget(gang.id());
        gangs.place(gang, way.sets().apply((Plan) result));
        return null;
      }
    }
    return why;
  }

  /** Slots for all of these pods, for the first half, and so on. */
  private List<Way> ways(Gang gang, Like like, Map<Integer, PodState> pods) {
    OwnerFact owner = gangs.owner(gang);
    SlotSet set =
        gang.slots.sets().stream()
            .filter(each -> each.name().equals(like.set()))
            .findAny()
            .orElse(null);
    if (owner != null && (set == null || set.live() == 0)) {
      return List.of(startSet(gang, like.set(), set));
    }
    PodFact sample = pods.values().iterator().next().fact();
    PodSet shape =
        PodSets.of(
            planners.topology(),
            requireNonNull(set),
            owner == null ? null : owner.part(like.set()),
            sample,
            sample.demand());
    List<Integer> ranks = List.copyOf(pods.keySet());
    int slice = shape.goal().roundedUp(1);
    List<Way> ways = new ArrayList<>();
    for (int count = like.added() && slice == 1 ? ranks.size() : 1; count > 0; count /= 2) {
      List<Integer> some =
          !like.added() || slice == 1
              ? ranks.subList(0, count)
              : IntStream.range(0, slice)
                  .map(i -> ranks.get(0) / slice * slice + i)
                  .filter(rank -> !gang.slots.isLive(new SlotId(like.set(), rank)))
                  .boxed()
                  .toList();
      ways.add(
          add(
              gang,
              set.padded(Collections.max(some) + 1),
              shape.forRanks(
                  some,
                  some.stream()
                      .filter(pods::containsKey)
                      .collect(
                          Collectors.toMap(
                              rank -> rank, rank -> requireNonNull(pods.get(rank)).fact())))));
    }
    return ways;
  }

  /** A set that has no slots, as a JobSet's next stage, gets its minimum whole. */
  private Way startSet(Gang gang, String name, @Nullable SlotSet known) {
    PodSets.Reading reading = gangs.podSets(gang);
    if (reading instanceof PodSets.Reading.Invalid invalid) {
      return Way.none(Reason.INVALID_GANG.because(invalid.problem()));
    }
    PodSet shape =
        reading instanceof PodSets.Reading.Whole whole
            ? whole.sets().stream().filter(set -> set.name().equals(name)).findAny().orElse(null)
            : null;
    if (shape == null) {
      return Way.none(Reason.OWNER_NOT_READY.because("its owner has no work for it"));
    }
    // The pod of the lowest rank may be missing, and a gang keeps no more slots than its minimum
    // for pods that are.
    List<Integer> ranks =
        shape.least() > 0
            ? shape.withCount(shape.least()).planned()
            : shape.ranks().stream()
                .dropWhile(
                    rank ->
                        shape.goal().slices() == null
                            && !shape.pods().containsKey(rank)
                            && !shape.pods().isEmpty())
                .limit(shape.goal().roundedUp(1))
                .toList();
    return add(
        gang,
        known == null ? shape.filledWith(List.of()) : known.padded(shape.size()),
        shape.forRanks(ranks, shape.pods()));
  }

  private Way add(Gang gang, SlotSet set, PodSet shape) {
    List<SlotSet> sets = new ArrayList<>(gang.slots.sets());
    sets.replaceAll(each -> each.name().equals(set.name()) ? set : each);
    if (!sets.contains(set)) {
      sets.add(set);
    }
    if (sets.stream().mapToInt(each -> each.slots().size()).sum() > GangMarks.MAX_SIZE) {
      return Way.none(
          Reason.INVALID_GANG.because(
              "the gang would pass the limit of " + GangMarks.MAX_SIZE + " slots"));
    }
    List<SlotId> unit = shape.planned().stream().map(rank -> new SlotId(set.name(), rank)).toList();
    List<Slots.State> replaced =
        unit.stream().filter(gang.slots::isLive).map(gang.slots::at).toList();
    WaitingCondition overQuota =
        quotas.refuse(
            gang,
            () ->
                gang.slots
                    .requests()
                    .plus(shape.demand().ofContainers().times(unit.size()))
                    .minus(
                        replaced.stream()
                            .map(state -> state.demand.ofContainers())
                            .reduce(Resources.NONE, Resources::plus)),
            List::of);
    if (overQuota != null) {
      return Way.none(overQuota);
    }
    // A slot that takes no more GPUs than the one that it replaces passes holds, as a slot's
    // successor does.
    boolean same =
        !replaced.isEmpty()
            && replaced.get(0).demand.sharesAs(shape.demand().devicesOnly())
            && !shape.demand().requests().minus(replaced.get(0).demand.requests()).hasDevices();
    SlotRepair search =
        new SlotRepair(
            planners, same ? gang.holder().pastAllHolds() : gang.holder(), sets, Set.copyOf(unit));
    return new Way(
        search.candidate(unit, List.of(shape), replaced.stream().map(Slots.State::id).toList()),
        List.of(shape),
        plan -> search.spliced(List.of(shape), plan),
        WaitingCondition.NONE);
  }
}
