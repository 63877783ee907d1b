package dev.berth.core.commands;

import dev.berth.core.model.pod.PodFact;

/**
 * One try at carrying out a decision.
 *
 * @param version the pod's resourceVersion, on which its release is conditional
 */
public record Attempt(long id, PodFact pod, String version, Placement placement) {
  public Attempt at(String latestVersion) {
    return new Attempt(id, pod, latestVersion, placement);
  }
}
