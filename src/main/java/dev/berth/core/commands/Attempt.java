package dev.berth.core.commands;

import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.Scheduling;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/**
 * One try at carrying out a decision.
 *
 * @param version the pod's resourceVersion, on which its release is conditional
 * @param at when its release was sent
 */
public record Attempt(long id, PodFact pod, String version, Placement placement, Instant at) {
  /** The same try, as its release is sent. */
  public Attempt sent(String latestVersion, Instant now) {
    return new Attempt(id, pod, latestVersion, placement, now.truncatedTo(ChronoUnit.MILLIS));
  }

  /** What the release records on the pod. */
  public Scheduling.Release release() {
    return new Scheduling.Release(placement.node(), placement.charges(), at, placement.fixed());
  }
}
