package dev.berth.core.facts;

import org.jspecify.annotations.Nullable;

/**
 * A pod, beside the two things that Berth's own status writes change. They are kept out of the
 * fact, so that explaining a wait never causes another decision.
 *
 * @param version its resourceVersion while it has a gate that Berth removes, else empty
 */
public record PodSeen(PodFact pod, String version, @Nullable Notice waiting) implements Fact {
  @Override
  public String uid() {
    return pod.uid();
  }
}
