package dev.berth.core.explain;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.fairness.Fairness;
import dev.berth.core.gangs.Gang;
import dev.berth.core.model.Holder;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.ClaimPhase;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.PodPlanner;
import dev.berth.core.pods.PodState;
import dev.berth.core.queue.QueueOrder;
import dev.berth.core.report.Overview;
import dev.berth.core.report.Use;
import dev.berth.core.scheduler.Scheduler;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What waits in a snapshot, in serving order. A gang that says why it waits stands for its pods.
 */
final class WaitingList {
  static final WaitingCondition UNDECIDED =
      new WaitingCondition("New", "Berth has yet to decide on it");

  /**
   * One waiter.
   *
   * @param demands one for each of its pods; of a claim, what it orders
   * @param candidate gives null for one that is not planned for by itself
   */
  record Entry(
      Overview.Wait row,
      Holder holder,
      List<Demand> demands,
      Supplier<@Nullable Candidate> candidate) {}

  private final Scheduler scheduler;
  private final Fairness fairness;
  private final Map<QueueOrder.Place, Entry> queue;

  WaitingList(ClusterSnapshot snapshot) {
    scheduler = snapshot.scheduler;
    fairness = scheduler.planners().cluster().fairness();
    queue = new TreeMap<>(QueueOrder.serving(fairness));
    snapshot.all(PodSeen.class).forEach(this::add);
    scheduler.gangs().all().forEach(this::add);
    snapshot.all(ClaimFact.class).forEach(this::add);
  }

  List<Entry> all() {
    return List.copyOf(queue.values());
  }

  private void add(PodSeen seen) {
    PodFact pod = seen.pod();
    PodState state = scheduler.pods().get(pod.uid());
    if (state == null
        || pod.finished()
        || !(pod.awaitsRelease() || (seen.waiting() != null && pod.refusal() != null))) {
      return;
    }
    Gang gang = scheduler.gangs().of(state);
    if (gang == null || conditionOf(gang) == null) {
      boolean alone =
          gang == null
              && pod.awaitsRelease()
              && !scheduler.claims().hasClaims(pod)
              && PodPlanner.obstacle(state.fact()) == null;
      add(
          Use.POD,
          QueueOrder.of(pod, scheduler.claims().goesFirst(pod)),
          pod.holder(),
          seen.waiting(),
          List.of(state.fact().demand()),
          () -> alone ? scheduler.planners().forPod(state.fact()) : null);
    }
  }

  private void add(Gang gang) {
    if (conditionOf(gang) != null) {
      add(
          Use.GANG,
          gang.place(),
          gang.holder(),
          conditionOf(gang),
          gang.waiting().stream().map(pod -> pod.fact().demand()).toList(),
          () -> gang.placed() ? null : scheduler.gangs().candidate(gang));
    }
  }

  private void add(ClaimFact claim) {
    ClaimPhase phase = claim.status().phase();
    if (claim.waiting() != null || !(phase.bound() || claim.terminating())) {
      Optional<Demand> demand = scheduler.claims().demand(claim);
      add(
          Use.CLAIM,
          QueueOrder.of(
              phase.charged() ? QueueOrder.Stage.REBIND : QueueOrder.Stage.NEW_DEMAND, claim),
          new Holder(claim.ref(), 0, claim.created(), RunPolicy.FIXED),
          claim.waiting(),
          demand.stream().toList(),
          () -> demand.isEmpty() || phase.bound() ? null : scheduler.claims().candidate(claim));
    }
  }

  private void add(
      String kind,
      QueueOrder.Place place,
      Holder holder,
      @Nullable WaitingCondition condition,
      List<Demand> demands,
      Supplier<@Nullable Candidate> candidate) {
    WaitingCondition shown = requireNonNullElse(condition, UNDECIDED);
    Overview.Wait row =
        new Overview.Wait(
            kind,
            place.key().namespace(),
            place.key().name(),
            holder.priority(),
            place.created().toString(),
            shown.reason(),
            shown.message(),
            fairness.rank(place.holder()).tier().label());
    queue.put(place, new Entry(row, holder, demands, candidate));
  }

  private static @Nullable WaitingCondition conditionOf(Gang gang) {
    GangRecord record = gang.storedRecord();
    return record == null ? null : record.condition();
  }
}
