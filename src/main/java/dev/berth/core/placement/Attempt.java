package dev.berth.core.placement;

import dev.berth.core.facts.PodFact;

/**
 * One try at carrying out a decision.
 *
 * @param version the pod's resourceVersion, on which its release is conditional
 */
public record Attempt(long id, PodFact pod, String version, Placement placement) {
  Attempt at(String latestVersion) {
    return new Attempt(id, pod, latestVersion, placement);
  }
}
