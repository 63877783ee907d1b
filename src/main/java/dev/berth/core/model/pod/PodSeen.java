package dev.berth.core.model.pod;

import dev.berth.core.model.Fact;
import dev.berth.core.model.WaitingCondition;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A pod, with the fields that Berth itself writes while the pod waits. They are kept out of the
 * {@link PodFact}, so that explaining a wait never causes another decision.
 *
 * @param version its resourceVersion while it has a gate that Berth removes, else empty
 * @param hold the node whose freed GPUs are kept for it
 * @param misplaced what is wrong with annotations and labels that have no effect
 * @param preempted whether the scheduler is ending it for a pod of higher priority
 * @param placeholder null unless it has a placeholder's label, which counts only in the reservation
 *     namespace
 */
public record PodSeen(
    PodFact pod,
    String version,
    @Nullable WaitingCondition waiting,
    @Nullable String hold,
    List<String> misplaced,
    boolean preempted,
    @Nullable PlaceholderMarks placeholder)
    implements Fact {
  /** For a pod that is no placeholder. */
  public PodSeen(
      PodFact pod,
      String version,
      @Nullable WaitingCondition waiting,
      @Nullable String hold,
      List<String> misplaced,
      boolean preempted) {
    this(pod, version, waiting, hold, misplaced, preempted, null);
  }

  @Override
  public String uid() {
    return pod.uid();
  }
}
