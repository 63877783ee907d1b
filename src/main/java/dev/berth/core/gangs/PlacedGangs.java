package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.EvictionCause;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Placement;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Pricing;
import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.PodPlanner;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Looks after a placed gang: gives back spare slots, replaces hosts, and releases pods into slots.
 */
record PlacedGangs(
    Planners planners,
    GangCache gangs,
    ResourceQuotas quotas,
    SlotReservations reservations,
    GangRefusals refusals,
    FreshStart freshStart,
    Pods pods,
    Outbox outbox) {
  private static final Set<Changes.Topic> FOR_REPAIR =
      EnumSet.complementOf(EnumSet.of(Changes.Topic.NEIGHBOURS));

  /** Returns what the gang waits for besides room. Any change to its slots brings it back here. */
  Set<Changes.Topic> pass(Gang gang) {
    if (revise(gang)) {
      return Set.of();
    }
    Cluster cluster = planners.cluster();
    Quota quota = cluster.quota(gang.key.namespace());
    SlotHosts hosts = new SlotHosts(planners, gangs, gang);
    SlotMatcher offers = new SlotMatcher(cluster, gang, gangs.owner(gang));
    gangs.setOutgrown(gang, !offers.wanted.isEmpty());
    if (giveBackSpare(gang, offers)) {
      return Set.of();
    }
    Map<Slots.State, WaitingCondition> troubles = new LinkedHashMap<>();
    Map<Slots.State, WaitingCondition> moving = new LinkedHashMap<>();
    for (Slots.State state : gang.slots.states()) {
      PodState pod = offers.offers.get(state);
      WaitingCondition trouble = state.slot.done() ? null : hosts.failure(state);
      if (trouble != null) {
        deleteStranded(gang, state.pod, trouble);
      } else if (pod != null) {
        trouble = hosts.failure(state, pod.fact());
        trouble =
            trouble != null
                ? trouble
                : pods.prepaid()
                    .check(
                        quota,
                        cluster.pricing().onNode(pod.fact().demand(), state.slot.node()),
                        List.of());
      }
      if (trouble != null) {
        (Reason.HOST_FAILED.isOf(trouble) && !isStuckIn(state) ? moving : troubles)
            .put(state, trouble);
      }
    }
    gang.pods.stream()
        .filter(pod -> !gang.slots.inSlot(pod))
        .forEach(
            pod -> deleteStranded(gang, pod, Reason.HOST_FAILED.because("its slot has moved")));
    if (!moving.isEmpty() && hosts.move(moving, offers.offers)) {
      return Set.of();
    }
    troubles.putAll(moving);
    if (freshStart.tryFor(
        gang,
        moving.keySet().stream().anyMatch(state -> hosts.failure(state) != null),
        troubles.values())) {
      return Set.of();
    }
    release(gang, offers, troubles);
    return troubles.isEmpty() ? Set.of() : FOR_REPAIR;
  }

  /**
   * A pod that nothing would make again keeps its slot, since it runs there if the host recovers.
   */
  private static boolean isStuckIn(Slots.State state) {
    PodFact pod = state.pod == null ? null : state.pod.fact();
    return pod != null
        && pod.controller() == null
        && pod.scheduling().node() == null
        && !pod.terminating();
  }

  /**
   * Gives up the slots, or the shared GPUs, that are of no more use. Returns whether there were
   * any.
   */
  private boolean revise(Gang gang) {
    if (SlotNeeds.outdated(planners.cluster(), gangs, gang)) {
      gangs.assign(gang, List.of());
      return true;
    }
    WaitingCondition overQuota = quotas.refuse(gang, () -> gang.slots.requests(), List::of);
    if (overQuota != null) {
      gang.staying().stream().limit(1).forEach(pod -> outbox.warn(pod.ref(), overQuota));
      gangs.assign(gang, List.of());
      return true;
    }
    List<SlotSet> grown = SlotNeeds.grown(gang, gangs.owner(gang));
    if (!grown.equals(gang.slots.sets())) {
      gangs.assign(gang, grown);
      return true;
    }
    List<Slots.State> lost =
        gang.slots.states().stream()
            .filter(state -> state.vacant() && reservations.lost(state))
            .toList();
    if (!lost.isEmpty()) {
      gangs.assign(gang, gang.slots.edited(lost, state -> state.slot.withoutGroups()));
    }
    return !lost.isEmpty();
  }

  /**
   * Gives back slots that no pod will need, and the GPUs that a slot's next pod no longer asks for.
   * Returns whether there were any.
   */
  private boolean giveBackSpare(Gang gang, SlotMatcher match) {
    Map<Slots.State, Slot> edits = new HashMap<>(SlotNeeds.shrunk(gang, match.offers));
    SlotNeeds.spare(gang, gangs.owner(gang))
        .forEach(state -> edits.put(state, state.slot.givenBack()));
    if (!edits.isEmpty()) {
      gangs.assign(
          gang, gang.slots.edited(edits.keySet(), state -> requireNonNull(edits.get(state))));
    }
    return !edits.isEmpty();
  }

  private void release(Gang gang, SlotMatcher offers, Map<Slots.State, WaitingCondition> troubles) {
    long unreserved =
        gang.slots.states().stream()
            .filter(state -> state.vacant() && !troubles.containsKey(state))
            .filter(state -> !reservations.ensure(gang, state))
            .count();
    // Its first pods go only if all that are there can.
    WaitingCondition blocked = gang.slots.allVacant() ? blocker(offers, troubles) : null;
    if (blocked == null && gang.writeFailure != null && !gang.confirmed()) {
      blocked = Reason.writeFailed(gang.writeFailure);
    }
    WaitingCondition pending = null;
    if (blocked == null && (!gang.confirmed() || (unreserved > 0 && gang.slots.allVacant()))) {
      pending =
          Reason.RESERVING.because(
              unreserved > 0
                  ? "waiting for the shared GPUs of %d of the gang's slots to be reserved"
                      .formatted(unreserved)
                  : "waiting for the gang's slots to be recorded");
    }
    WaitingCondition missing = missing(gang);
    boolean brief = blocked == null && (pending != null || missing != null);
    gang.brieflyWaitingSince = brief ? gang.brieflyWaitingSince : null;
    boolean lasts = brief && gangs.briefWaitLasts(gang);

    Map<PodState, WaitingCondition> held = new LinkedHashMap<>(offers.held);
    WaitingCondition shared = blocked != null ? blocked : lasts ? pending : null;
    // A member that now waits for something else is no longer being refused.
    offers.held.keySet().forEach(PodState::forgetReleaseFailure);
    offers.wanted.keySet().forEach(PodState::forgetReleaseFailure);
    troubles.keySet().stream()
        .flatMap(state -> Stream.ofNullable(offers.offers.get(state)))
        .forEach(PodState::forgetReleaseFailure);
    WaitingCondition refused =
        GangRefusals.failing(gang).map(member -> refusals.act(gang, member)).orElse(null);
    gang.released |= refused == null && !gang.slots.allVacant();
    // A member that has failed before goes first, or the others would start without it again.
    WaitingCondition behindFailing =
        refused != null
                && (Reason.RELEASE_REFUSED.isOf(refused) || GangRefusals.released(gang).isEmpty())
            ? Reason.RELEASE_REFUSED.because(refused.message())
            : null;
    for (Map.Entry<Slots.State, PodState> offer : offers.offers.entrySet()) {
      WaitingCondition condition =
          troubles.getOrDefault(
              offer.getKey(),
              shared != null || GangRefusals.isFailing(offer.getValue()) ? shared : behindFailing);
      if (condition != null) {
        held.put(offer.getValue(), condition);
      } else if (pending == null && offer.getValue().ready()) {
        begin(gang, offer.getKey(), offer.getValue());
      }
    }
    held.keySet().stream()
        .filter(PodState::ready)
        .forEach(pod -> outbox.conditions().show(pod.ref(), requireNonNull(held.get(pod))));
    // A GPUGang that told of its own write would have to be written again.
    WaitingCondition own = gang.confirmed() ? shared : null;
    gang.condition =
        Stream.of(
                Stream.ofNullable(refused),
                troubles.values().stream(),
                Stream.ofNullable(own),
                offers.held.values().stream(),
                Stream.ofNullable(gang.outgrown ? gang.noSlot : null))
            .flatMap(conditions -> conditions)
            .findFirst()
            .orElse(lasts ? missing : keptUntilKnown(gang.condition, missing));
    warn(gang, offers);
  }

  /** A new process does not wipe what the last one said while it waits to say the same. */
  private static @Nullable WaitingCondition keptUntilKnown(
      @Nullable WaitingCondition shown, @Nullable WaitingCondition missing) {
    return Reason.GANG_INCOMPLETE.isOf(shown) ? missing : null;
  }

  private static @Nullable WaitingCondition blocker(
      SlotMatcher offers, Map<Slots.State, WaitingCondition> troubles) {
    for (Map.Entry<Slots.State, PodState> offer : offers.offers.entrySet()) {
      WaitingCondition own =
          troubles.getOrDefault(offer.getKey(), PodPlanner.obstacle(offer.getValue().fact()));
      if (own != null) {
        return PendingGangs.becauseOf(offer.getValue(), own);
      }
    }
    return troubles.values().stream().findFirst().orElse(null);
  }

  private static @Nullable WaitingCondition missing(Gang gang) {
    int slots = gang.slots.live();
    int missing = slots - (int) gang.pods.stream().filter(pod -> !pod.fact().terminating()).count();
    return missing > 0 ? PendingGangs.missing(missing, slots, ", with slots kept") : null;
  }

  private void begin(Gang gang, Slots.State state, PodState pod) {
    String node = state.slot.node();
    gang.released |= !GangRefusals.isFailing(pod);
    gang.slots.occupy(pod, state);
    Pricing pricing = planners.cluster().pricing();
    List<Charge> charges = pricing.onNode(pod.fact().demand(), node);
    pods.attempts()
        .begin(
            pod,
            new Placement(
                node,
                state.slot.groups(),
                pricing.gpuMib(node),
                charges,
                !requireNonNull(gang.start).preemptible()));
  }

  private void warn(Gang gang, SlotMatcher offers) {
    GangFact stored = gang.stored;
    offers.unranked.forEach(
        (set, cause) -> {
          if (stored != null && gang.warned.add(set)) {
            String message = "set " + set + " is placed without regard to rank: " + cause;
            outbox.warn(stored.ref(), "Unranked", message);
          }
        });
  }

  /** A pin cannot be changed, so a pod that is pinned to such a host can only be made again. */
  private void deleteStranded(Gang gang, @Nullable PodState pod, WaitingCondition why) {
    PodFact fact = pod == null ? null : pod.fact();
    String pin = fact == null ? null : fact.scheduling().pin();
    if (fact == null || pin == null || fact.controller() == null) {
      return;
    }
    if (fact.scheduling().node() == null && !fact.terminating()) {

      EvictionCause reason = new EvictionCause.HostFailed(pin, planners.cluster().nodeFact(pin));
      outbox.sendPaced(
          "stranded/" + fact.uid(),
          new Command.Evict(
              fact.ref(), reason, "it is pinned to node " + pin + ", and " + why.message()),
          () -> gangs.touch(gang));
    }
  }
}
