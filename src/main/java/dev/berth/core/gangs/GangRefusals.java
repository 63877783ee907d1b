package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.EvictionCause;
import dev.berth.core.commands.Outbox;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.pods.PodState;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Keeps a gang from running without a member whose release cannot be written. */
record GangRefusals(Duration patience, GangCache gangs, Timers timers, Outbox outbox) {
  /**
   * A pod that is this much younger than a released one is a replacement, and ends no running job.
   */
  private static final Duration SAME_START = Duration.ofMinutes(1);

  /** The member whose release has been failing for longest. */
  static Optional<PodState> failing(Gang gang) {
    return gang.pods.stream()
        .filter(GangRefusals::isFailing)
        .min(Comparator.comparing(PodState::failingSince).thenComparing(PodState.OLDEST_FIRST));
  }

  static boolean isFailing(PodState pod) {
    return pod.releaseFailure() != null;
  }

  /** The members that have been released, or are being released with no failure so far. */
  static List<PodState> released(Gang gang) {
    return gang.staying().stream()
        .filter(pod -> gang.slots.inSlot(pod) && !isFailing(pod))
        .toList();
  }

  /** Takes the others back if the member's failure has lasted. Returns what the gang is to say. */
  WaitingCondition act(Gang gang, PodState member) {
    WaitingCondition cause =
        PendingGangs.becauseOf(member, requireNonNull(member.releaseFailure()));
    List<PodState> released = released(gang);
    boolean lasts =
        Reason.RELEASE_REFUSED.isOf(gang.condition)
            || !timers.now().isBefore(member.failingSince().plus(patience));
    if (released.isEmpty()) {
      gang.released = false;
      return cause;
    }
    if (!lasts
        || member.fact().created().isAfter(released.get(0).fact().created().plus(SAME_START))) {
      return cause;
    }
    EvictionCause reason = new EvictionCause.GangRefused(member.ref(), released.size());
    released.stream()
        .map(PodState::fact)
        .filter(pod -> pod.controller() != null)
        .forEach(
            pod ->
                outbox.sendPaced(
                    "refused/" + pod.uid(),
                    new Command.Evict(pod.ref(), reason, cause.message()),
                    () -> gangs.touch(gang)));
    return Reason.RELEASE_REFUSED.because(
        cause.message()
            + ". Its %d released pods cannot work alone, and are deleted if a controller would make them again"
                .formatted(released.size()));
  }
}
