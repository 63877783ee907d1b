package dev.berth.core.model.pod;

import dev.berth.core.model.Fact;

/** A pod that Berth only observes, as the webhook would have gated it. */
public record ObservedPod(PodSeen gated) implements Fact {
  public static String uidFor(String pod) {
    return "wish/" + pod;
  }

  @Override
  public String uid() {
    return uidFor(gated.uid());
  }
}
