package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Notice;
import dev.berth.core.facts.PodFact;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Watches over pinned pods that the scheduler will not bind. */
final class Refusals {
  private static final class Case {
    PodFact pod;
    boolean overdue;
    Timers.@Nullable Timer timer;

    Case(PodFact pod) {
      this.pod = pod;
    }
  }

  private final Rules rules;
  private final Timers timers;
  private final Avoidance avoidance;
  private final Notices notices;
  private final Consumer<Command> out;
  private final Map<String, Case> cases = new HashMap<>();

  Refusals(
      Rules rules, Timers timers, Avoidance avoidance, Notices notices, Consumer<Command> out) {
    this.rules = rules;
    this.timers = timers;
    this.avoidance = avoidance;
    this.notices = notices;
    this.out = out;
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
      opened.timer = timers.after(rules.refusedAfter(), () -> act(opened));
    } else {
      known.pod = pod;
      if (known.overdue) {
        notices.show(pod.ref(), notice(pod));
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
      timers.cancel(closed.timer);
    }
  }

  /** Repeats while the pod stays, since a delete can fail and a Job's policy can change. */
  private void act(Case refused) {
    PodFact pod = refused.pod;
    refused.overdue = true;
    avoidance.schedulerRefused(requireNonNull(pod.scheduling().pin()), pod);
    Notice notice = notice(pod);
    notices.show(pod.ref(), notice);
    if (pod.controller() != null) {
      out.accept(new Command.Evict(pod.ref(), refusal(pod)));
    }
    refused.timer = timers.after(rules.refusedAfter(), () -> act(refused));
  }

  private static Notice notice(PodFact pod) {
    return Reason.NODE_REJECTED.because(
        refusal(pod)
            + " A pin cannot be changed, and Berth deletes a pod only if its controller will"
            + " replace it. Delete this pod and create it again to have it placed anew.");
  }

  private static String refusal(PodFact pod) {
    return "the scheduler refuses node %s, to which the pod is pinned: %s"
        .formatted(pod.scheduling().pin(), pod.refusal());
  }
}
