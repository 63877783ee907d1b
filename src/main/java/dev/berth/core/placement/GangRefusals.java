package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.WaitingCondition;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Keeps a gang from running without a member whose release cannot be written. */
final class GangRefusals {
  /**
   * A pod that is this much younger than a released one is a replacement, and ends no running job.
   */
  private static final Duration SAME_START = Duration.ofMinutes(1);

  private final Parts parts;
  private final Repeats repeats;

  GangRefusals(Parts parts) {
    this.parts = parts;
    repeats = new Repeats(parts);
  }

  /** The member whose release has been failing for longest. */
  static Optional<PodState> failing(Gang gang) {
    return gang.pods.stream()
        .filter(GangRefusals::isFailing)
        .min(
            Comparator.comparing((PodState pod) -> pod.failingSince)
                .thenComparing(pod -> pod.fact, PodFact.oldestFirst()));
  }

  static boolean isFailing(PodState pod) {
    return pod.writeFailure != null && pod.fact.awaitsRelease();
  }

  /** The members that have been released, or are being released with no failure so far. */
  static List<PodState> released(Gang gang) {
    return gang.staying().stream()
        .filter(pod -> gang.slots.seated(pod) && !isFailing(pod))
        .toList();
  }

  /** Takes the others back if the member's failure has lasted. Returns what the gang is to say. */
  WaitingCondition act(Gang gang, PodState member) {
    WaitingCondition cause = PendingGangs.becauseOf(member, requireNonNull(member.writeFailure));
    List<PodState> released = released(gang);
    boolean lasts =
        Reason.RELEASE_REFUSED.isOf(gang.condition)
            || !parts
                .timers()
                .now()
                .isBefore(member.failingSince.plus(parts.rules().refusedAfter()));
    if (released.isEmpty()) {
      gang.released = false;
      return cause;
    }
    if (!lasts || member.fact.created().isAfter(released.get(0).fact.created().plus(SAME_START))) {
      return cause;
    }
    EvictionCause grounds = new EvictionCause.GangRefused(member.fact.ref(), released.size());
    released.stream()
        .map(pod -> pod.fact)
        .filter(pod -> pod.controller() != null)
        .forEach(
            pod ->
                repeats.give(
                    pod.uid(),
                    new Command.Evict(pod.ref(), grounds, cause.message()),
                    () -> parts.gangs().touch(gang)));
    return Reason.RELEASE_REFUSED.because(
        cause.message()
            + ". Its %d released pods cannot work alone, and are deleted if a controller would make them again"
                .formatted(released.size()));
  }
}
