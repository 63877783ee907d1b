package dev.berth.core.preemption;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.ClaimLifecycle;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.fairness.Unit;
import dev.berth.core.filter.Cluster;
import dev.berth.core.gangs.Gang;
import dev.berth.core.gangs.GangUnits;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.preemption.Cause;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.model.preemption.PreemptionRecord.Move;
import dev.berth.core.model.preemption.PreemptionRecord.Room;
import dev.berth.core.model.preemption.PreemptionRecord.Victim;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Ends the victims of a preemption that is stored as Evicting, and closes it when its waiter has no
 * more use for it.
 */
final class EvictingPhase {
  /** How long room is kept for a moved pod's successor. */
  private static final Duration SUCCESSOR_FOR = Duration.ofMinutes(5);

  /**
   * How long the waiter may still wait once its victims' grace is over. A stuck victim is found
   * before that.
   */
  private static final Duration PATIENCE = Duration.ofSeconds(90);

  private final Cluster cluster;
  private final Pods pods;
  private final ClaimLifecycle claims;
  private final UnitTracker tracker;
  private final GangUnits gangs;
  private final PreemptionPlanner planner;
  private final Records records;
  private final Timers timers;

  EvictingPhase(PreemptionPlanner planner, ClaimLifecycle claims, Records records, Timers timers) {
    this.planner = planner;
    this.claims = claims;
    this.records = records;
    this.timers = timers;
    cluster = planner.planners().cluster();
    pods = planner.pods();
    tracker = planner.tracker();
    gangs = planner.gangs();
  }

  static String refusal(Map<String, String> byPod) {
    return "a pod that was to be moved may not be: " + Collections.min(byPod.values());
  }

  void review(Preemption preemption) {
    records.publish(preemption);
    if (!preemption.confirmed) {
      return;
    }
    if (records.cache().waiting(preemption) != null) {
      checkRoom(preemption);
    } else if (waitsForSomethingElse(preemption.record.waiter())) {
      abandon(preemption, "it now waits for something other than room");
    } else if (!preemption.over && !isBeingPlaced(preemption.record.waiter())) {
      preemption.over = true;
      planner.backoffs().released(preemption.waiter());
    }
    List<Victim> victims =
        preemption.record.victims().stream()
            .filter(victim -> !preemption.over || preemption.ending || hasBegun(preemption, victim))
            .map(victim -> withNewPods(preemption, victim))
            .toList();
    preemption.record.victims().stream()
        .filter(
            victim ->
                victim.isGang()
                    && victims.stream()
                        .noneMatch(
                            other ->
                                other.unit().equals(victim.unit())
                                    && other.slots().equals(victim.slots())))
        .forEach(spared -> gangs.setEvicting(spared, false));
    PreemptionRecord record = preemption.record.with(room(preemption, victims), victims, true);
    boolean done =
        preemption.over
            && !preemption.ending
            && record.room().stream().allMatch(room -> room.move() == null)
            && victims.stream()
                .allMatch(victim -> running(victim).isEmpty() && !hasSlots(preemption, victim));
    if (done) {
      records.drop(preemption);
      return;
    }
    records.set(preemption, record);
    if (records.writes().isStored(preemption.name)) {
      end(preemption);
    }
    Instant now = timers.now();
    timers.at(
        "preemption/" + preemption.name,
        Stream.of(preemption.nextTry, deadline(preemption), preemption.since.plus(SUCCESSOR_FOR))
            .filter(now::isBefore)
            .min(Comparator.naturalOrder()),
        () -> records.cache().touch(preemption));
  }

  void ended(Preemption preemption, Outcome.VictimsEnded outcome) {
    preemption.ending = false;
    preemption.ended.addAll(outcome.ended());
    preemption.nextTry = timers.now().plus(Timers.backoff(++preemption.failures));
    if (!outcome.refused().isEmpty()) {
      outcome.refused().keySet().forEach(planner.backoffs()::leaveAlone);
      abandon(preemption, refusal(outcome.refused()));
    }
  }

  private void checkRoom(Preemption preemption) {
    if (preemption.record.victims().stream()
        .flatMap(victim -> victim.pods().stream())
        .anyMatch(pod -> tracker.isStuck(pod.uid()))) {
      abandon(preemption, "a victim is still there a minute after its deletion was due");
      return;
    }
    List<Room> left = preemption.ways.isEmpty() ? preemption.room() : roomLeft(preemption);
    if (left != null && (preemption.ending || timers.now().isBefore(deadline(preemption)))) {
      preemption.record = Records.withRoom(preemption.record, left);
      return;
    }
    List<PodState> undeleted =
        preemption.record.victims().stream().flatMap(victim -> running(victim).stream()).toList();
    if (left != null && !undeleted.isEmpty()) {
      undeleted.forEach(
          pod ->
              planner
                  .backoffs()
                  .leaveAlone(
                      Optional.ofNullable(gangs.gangs().of(pod))
                          .map(Gang::id)
                          .orElse(pod.fact().uid())));
      abandon(preemption, "a victim could not be deleted");
    } else {
      planner.backoffs().stopOwner(preemption.waiter());
      abandon(preemption, left == null ? "its room was lost" : "it has not started in time");
    }
  }

  /** Those that are only planned give way first. */
  private @Nullable List<Room> roomLeft(Preemption preemption) {
    List<Room> left = planner.roomLeft(preemption);
    if (left != null) {
      return left;
    }
    List<Preemption> planned = records.cache().all().stream().filter(Preemption::planned).toList();
    planned.forEach(records.cache()::touch);
    return records.cache().without(planned, () -> planner.roomLeft(preemption));
  }

  private void abandon(Preemption preemption, String why) {
    if (!preemption.over) {
      preemption.over = true;
      records.announceAbandoned(preemption, why);
    }
  }

  /** Each gang loses its slots first, so that no successor of a victim starts in them. */
  private void end(Preemption preemption) {
    boolean waits = records.cache().waiting(preemption) != null;
    Map<Ref, Cause> toEnd = new LinkedHashMap<>();
    for (Victim victim : preemption.record.victims()) {
      if (waits || hasBegun(preemption, victim)) {
        List<PodState> running = running(victim);
        if (victim.isGang()) {
          if (preemption.slotsTaken.add(Unit.idOf(victim.unit().uid(), victim.slots()))) {
            gangs.takeSlots(victim);
          }
          // A new slot would take in a pod that is still ending, and with it the room that is kept.
          gangs.setEvicting(victim, !running.isEmpty() || (waits && anyLeft(victim)));
        }
        running.stream()
            .filter(pod -> !preemption.ended.contains(pod.fact().uid()))
            .forEach(pod -> toEnd.put(pod.ref(), victim.cause()));
      }
    }
    if (!toEnd.isEmpty() && !preemption.ending && !timers.now().isBefore(preemption.nextTry)) {
      preemption.ending = true;
      records.outbox().send(new Command.EndVictims(preemption.name, toEnd));
    }
  }

  /**
   * A gang that has lost its slots or a pod cannot go on, so it is finished whatever becomes of the
   * waiter.
   */
  private boolean hasBegun(Preemption preemption, Victim victim) {
    return (victim.isGang() && !hasSlots(preemption, victim))
        || running(victim).size() < victim.pods().size()
        || victim.pods().stream().anyMatch(pod -> preemption.ended.contains(pod.uid()));
  }

  private boolean hasSlots(Preemption preemption, Victim victim) {
    return preemption.mayHaveSlots(victim) && gangs.hasSlots(victim, true);
  }

  private boolean anyLeft(Victim victim) {
    return victim.pods().stream()
        .map(pod -> pods.get(pod.uid()))
        .anyMatch(pod -> pod != null && !pod.fact().finished());
  }

  /** Its listed pods that are not due to go. */
  private List<PodState> running(Victim victim) {
    return victim.pods().stream()
        .map(pod -> pods.get(pod.uid()))
        .filter(Objects::nonNull)
        .filter(pod -> pod.active() && !tracker.isDueSoon(pod))
        .toList();
  }

  /** An earlier leader may have let a pod into a slot after it had written the record. */
  private Victim withNewPods(Preemption preemption, Victim victim) {
    return !preemption.mayHaveSlots(victim) || !victim.slots().isEmpty()
        ? victim
        : victim.with(
            Stream.concat(victim.pods().stream(), gangs.podsOf(victim).stream().map(PodState::ref))
                .distinct()
                .toList());
  }

  /** Without what is kept for successors that have started, or will not come. */
  private List<Room> room(Preemption preemption, List<Victim> victims) {
    List<Room> kept = new ArrayList<>();
    for (Room room : preemption.record.room()) {
      Move move = room.move();
      if (move == null
          || (victims.stream().anyMatch(victim -> victim.unit().equals(move.pod()))
              && timers.now().isBefore(preemption.since.plus(SUCCESSOR_FOR))
              && awaitsSuccessor(preemption, move))) {
        kept.add(room);
      } else {
        preemption.successors.remove(move.pod());
      }
    }
    return List.copyOf(kept);
  }

  private boolean awaitsSuccessor(Preemption preemption, Move move) {
    PodState successor = preemption.successors.get(move.pod());
    if (successor != null) {
      return cluster.fairness().units().waiting(successor.fact().uid()) != null;
    }
    tracker.waitingOf(move.controller()).stream()
        .filter(
            pod ->
                pod.ref().namespace().equals(move.pod().namespace())
                    && cluster.kept().of(pod.fact().uid()) == null
                    && !preemption.successors.containsValue(pod))
        .max(
            Comparator.comparing((PodState pod) -> pod.ref().name().equals(move.pod().name()))
                .thenComparing(PodState.OLDEST_FIRST))
        .ifPresent(pod -> preemption.successors.put(move.pod(), pod));
    return true;
  }

  private boolean waitsForSomethingElse(Ref waiter) {
    PodState pod = pods.get(waiter.uid());
    Gang gang = waiter.kind() == ObjectKind.GANG ? gangs.gangs().get(waiter.key()) : null;
    return (pod != null
            && pod.fact().awaitsRelease()
            && pod.assumed() == null
            && !claims.hasClaims(pod.fact()))
        || (gang != null && !gang.placed() && !gang.waiting().isEmpty());
  }

  /** Whether a decision for the waiter is being written, and could still fail. */
  private boolean isBeingPlaced(Ref waiter) {
    PodState pod = pods.get(waiter.uid());
    Claim claim = claims.cache().get(waiter.uid());
    return (pod != null && pod.assumed() != null) || (claim != null && claim.unwritten());
  }

  private Instant deadline(Preemption preemption) {
    return preemption.since.plus(cluster.fairness().config().maxGrace()).plus(PATIENCE);
  }
}
