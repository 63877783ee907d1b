package dev.berth.core.pods;

import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.Scheduling;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Counts a released pod as it was decided, whatever another webhook or an edit has made of its
 * labels and annotations, and has them written again so that the next process counts it so too.
 */
public final class ReleaseMarks {
  private final Outbox outbox;
  private final Set<PodState> altered = new HashSet<>();

  ReleaseMarks(Outbox outbox) {
    this.outbox = outbox;
  }

  /** How many pods lack the marks that they were released with. */
  int size() {
    return altered.size();
  }

  /** The pod as it is once this attempt's release is on it. */
  public static PodFact decided(PodFact pod, Attempt attempt) {
    return marked(pod, attempt.release(), attempt.placement().groups(), attempt.pod());
  }

  /** The fact to count, given what the watch shows. */
  PodFact correct(PodState pod, PodFact shown) {
    PodFact meant = shown.scheduling().gated() || shown.finished() ? shown : meant(pod, shown);
    if (meant.equals(shown)) {
      altered.remove(pod);
      return shown;
    }
    if (altered.add(pod)) {
      outbox.warn(
          shown.ref(),
          "ReleaseAltered",
          "Another admission webhook or an edit has changed the labels or annotations that Berth released this pod with. Berth counts the pod as it decided, and writes them again");
      restore(pod, meant);
    }
    return meant;
  }

  void forget(PodState pod) {
    altered.remove(pod);
  }

  private static PodFact meant(PodState pod, PodFact shown) {
    Attempt attempt = pod.attempt;
    if (attempt != null) {
      return pod.stage == PodState.Stage.RELEASED ? decided(shown, attempt) : shown;
    }
    Scheduling.Release release = pod.fact.scheduling().release();
    return release == null ? shown : marked(shown, release, pod.fact.sharing().groups(), pod.fact);
  }

  /** The shared GPUs of a pod with no pin are its own binder's to set. */
  private static PodFact marked(
      PodFact pod, Scheduling.Release release, List<String> groups, PodFact released) {
    return pod.released(
        release,
        release.node() == null ? pod.sharing().groups() : groups,
        released.demand().share(),
        released.membership());
  }

  private void restore(PodState pod, PodFact meant) {
    outbox.sendPaced(
        "marks/" + meant.uid(),
        new Command.RestoreMarks(meant),
        () -> {
          if (altered.contains(pod)) {
            restore(pod, meant);
          }
        });
  }
}
