package dev.berth.core.pods;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.EvictionCause;
import dev.berth.core.commands.Outbox;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Watches over pinned pods that the scheduler will not bind. */
public final class SchedulerRefusals {
  private static final class Case {
    PodFact pod;
    boolean overdue;
    Timers.@Nullable Timer timer;

    Case(PodFact pod) {
      this.pod = pod;
    }
  }

  private final Duration patience;
  private final List<PodOwner> owners;
  private final BackoffTimers backoff;
  private final Timers timers;
  private final Outbox outbox;
  private final Map<String, Case> cases = new HashMap<>();

  SchedulerRefusals(
      Duration patience,
      List<PodOwner> owners,
      BackoffTimers backoff,
      Timers timers,
      Outbox outbox) {
    this.patience = patience;
    this.owners = owners;
    this.backoff = backoff;
    this.timers = timers;
    this.outbox = outbox;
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
      opened.timer = timers.after(patience, () -> act(opened));
    } else {
      known.pod = pod;
      if (known.overdue) {
        outbox.conditions().show(pod.ref(), condition(pod));
      }
    }
  }

  /** Whether the pod has been told of its refusal. */
  boolean isOverdue(String uid) {
    Case known = cases.get(uid);
    return known != null && known.overdue;
  }

  public void close(String uid) {
    Case closed = cases.remove(uid);
    if (closed != null) {
      timers.cancel(closed.timer);
    }
  }

  /** Repeats while the pod stays, since a delete can fail and a Job's policy can change. */
  private void act(Case refused) {
    PodFact pod = refused.pod;
    refused.overdue = true;
    outbox.conditions().show(pod.ref(), condition(pod));
    if (owners.stream().noneMatch(owner -> owner.handlesRefusal(pod))) {
      backoff.schedulerRefused(requireNonNull(pod.scheduling().pin()), pod);
      if (pod.controller() != null) {
        outbox.send(new Command.Evict(pod.ref(), new EvictionCause.Refused(), describe(pod)));
      }
    }
    refused.timer = timers.after(patience, () -> act(refused));
  }

  private static WaitingCondition condition(PodFact pod) {
    return Reason.NODE_REJECTED.because(
        describe(pod)
            + " A pin cannot be changed, and Berth deletes a pod only if its controller will"
            + " replace it. Delete this pod and create it again to have it placed anew.");
  }

  public static String describe(PodFact pod) {
    return "the scheduler refuses node %s, to which the pod is pinned: %s"
        .formatted(pod.scheduling().pin(), pod.refusal());
  }
}
