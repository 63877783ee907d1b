package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.WaitingCondition;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Watches over pinned pods that the scheduler will not bind. */
final class SchedulerRefusals {
  private static final class Case {
    PodFact pod;
    boolean overdue;
    Timers.@Nullable Timer timer;

    Case(PodFact pod) {
      this.pod = pod;
    }
  }

  private final Parts parts;
  private final Map<String, Case> cases = new HashMap<>();

  SchedulerRefusals(Parts parts) {
    this.parts = parts;
  }

  /**
   * Takes in a pod that is refused now. The time counts from when Berth first sees that: the
   * condition's own time is that of the pod's creation, since it was already false while gated.
   */
  void observe(PodFact pod) {
    Case known = cases.get(pod.uid());
    if (known == null) {
      Case opened = new Case(pod);
      cases.put(pod.uid(), opened);
      opened.timer = parts.timers().after(parts.rules().refusedAfter(), () -> act(opened));
    } else {
      known.pod = pod;
      if (known.overdue) {
        parts.conditions().show(pod.ref(), condition(pod));
      }
    }
  }

  /** Whether the pod has been told of its refusal. */
  boolean isOverdue(String uid) {
    Case known = cases.get(uid);
    return known != null && known.overdue;
  }

  void close(String uid) {
    Case closed = cases.remove(uid);
    if (closed != null) {
      parts.timers().cancel(closed.timer);
    }
  }

  /** Repeats while the pod stays, since a delete can fail and a Job's policy can change. */
  private void act(Case refused) {
    PodFact pod = refused.pod;
    refused.overdue = true;
    parts.conditions().show(pod.ref(), condition(pod));
    if (parts.users().hasClaims(pod)) {
      parts.users().refused(pod);
    } else {
      parts.backoffTimers().schedulerRefused(requireNonNull(pod.scheduling().pin()), pod);
      if (pod.controller() != null) {
        parts
            .out()
            .accept(new Command.Evict(pod.ref(), new EvictionCause.Refused(), describe(pod)));
      }
    }
    refused.timer = parts.timers().after(parts.rules().refusedAfter(), () -> act(refused));
  }

  private static WaitingCondition condition(PodFact pod) {
    return Reason.NODE_REJECTED.because(
        describe(pod)
            + " A pin cannot be changed, and Berth deletes a pod only if its controller will"
            + " replace it. Delete this pod and create it again to have it placed anew.");
  }

  static String describe(PodFact pod) {
    return "the scheduler refuses node %s, to which the pod is pinned: %s"
        .formatted(pod.scheduling().pin(), pod.refusal());
  }
}
