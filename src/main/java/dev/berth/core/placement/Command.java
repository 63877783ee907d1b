package dev.berth.core.placement;

import dev.berth.core.facts.Notice;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Ref;
import dev.berth.core.sharing.Roster;
import org.jspecify.annotations.Nullable;

/** Something that placement wants done. Each family goes to one verticle, in order. */
public sealed interface Command {
  /** Work on GPU groups and their ConfigMaps. */
  sealed interface ForReservation extends Command {}

  /** Conditions and Events. */
  sealed interface ForStatus extends Command {}

  /** A group's members changed. It always precedes the commands that rest on it. */
  record RosterChanged(Roster roster) implements ForReservation {}

  /** Reserve the attempt's groups and write the pod's maps. */
  record Prepare(Attempt attempt) implements ForReservation {}

  /** Take the maps and group labels from a pod that was not released. */
  record RollBack(long attempt, PodFact pod) implements ForReservation {}

  /** Pin the pod, record the decision on it and remove the gate. */
  record Release(Attempt attempt) implements Command {}

  /** Delete a pod that the scheduler refuses, if its controller will replace it. */
  record Evict(Ref pod, String why) implements Command {}

  /**
   * Set a pod's {@code Waiting} condition, or remove it if the notice is null.
   *
   * @param newReason whether this is worth an Event
   */
  record Explain(Ref pod, @Nullable Notice notice, boolean newReason) implements ForStatus {}

  /** Record a Warning Event on a pod. */
  record Announce(Ref pod, String reason, String message) implements ForStatus {}

  /** Drop what has not been written for a pod yet. */
  record Retract(Ref pod) implements ForStatus {}
}
