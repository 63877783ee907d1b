package dev.berth.core.gangs;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/**
 * Lets a gang that runs nothing give up slots that it cannot use, so that it is planned afresh
 * anywhere.
 */
record FreshStart(Duration patience, GangCache gangs, Timers timers) {
  /**
   * Returns whether it has given them up.
   *
   * @param hostFailed whether a slot has lost its host, and has no replacement
   * @param troubles why each slot that cannot be used cannot
   */
  boolean tryFor(Gang gang, boolean hostFailed, Collection<WaitingCondition> troubles) {
    boolean idle = runsNothing(gang);
    boolean unusable = idle && troubles.stream().anyMatch(Reason.HOST_FAILED::isOf);
    boolean awaitsVolume = idle && troubles.stream().anyMatch(Reason.VOLUME_NOT_READY::isOf);
    gang.volumesAwaitedSince =
        awaitsVolume ? requireNonNullElse(gang.volumesAwaitedSince, timers.now()) : null;
    // A new pod's volume takes a moment. And a new plan may not suit a pod either, which must not
    // become a loop.
    Optional<Instant> due =
        idle && hostFailed
            ? Optional.of(timers.now())
            : Optional.ofNullable(unusable ? gang.startedOver : gang.volumesAwaitedSince)
                .map(since -> since.plus(patience));
    timers.at("afresh/" + gang.id(), due.filter(timers.now()::isBefore), () -> gangs.touch(gang));
    if (due.isEmpty() || timers.now().isBefore(due.get())) {
      return false;
    }
    gang.startedOver = timers.now();
    gang.volumesAwaitedSince = null;
    gangs.assign(gang, List.of());
    return true;
  }

  /** One that has run must have a pod that waits, or it would end and lose its age. */
  private static boolean runsNothing(Gang gang) {
    return !gang.released
        || (!gang.waiting().isEmpty()
            && gang.staying().stream().allMatch(pod -> pod.node() == null));
  }
}
