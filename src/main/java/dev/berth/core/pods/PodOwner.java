package dev.berth.core.pods;

import dev.berth.core.ledger.Usage;
import dev.berth.core.model.pod.PodFact;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A life cycle that some pods belong to: that of claims, gangs or Workloads. */
public interface PodOwner {
  /** Takes in a pod's new state, or its end. The ledger is up to date with it. */
  default void podChanged(PodState pod) {}

  /** Whether the owner releases this gated pod, so that it is not queued by itself. */
  default boolean releases(PodState pod) {
    return false;
  }

  /**
   * Returns true if the owner has put the pod's usage into the ledger, less what it has paid for.
   */
  default boolean counts(PodState pod, @Nullable Usage usage) {
    return false;
  }

  /** Returns true if the owner acts on the scheduler's lasting refusal of this pod. */
  default boolean handlesRefusal(PodFact pod) {
    return false;
  }

  /** What paid for a released pod's GPUs, if the pod is no longer counted inside that. */
  default Optional<String> formerPayer(PodState pod) {
    return Optional.empty();
  }
}
