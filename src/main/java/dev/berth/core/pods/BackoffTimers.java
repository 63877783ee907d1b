package dev.berth.core.pods;

import dev.berth.core.filter.NodeBackoff;
import dev.berth.core.model.Owner;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.queue.Timers;
import java.util.HashMap;
import java.util.Map;

/** Decides how long Berth stays away from a node on which something went wrong. */
public final class BackoffTimers {
  /** A node that keeps failing is avoided twice as long each time, up to 16 times the setting. */
  private static final int MAX_DOUBLINGS = 4;

  private record Refusal(String node, String owner) {}

  private final NodeBackoff backoff;
  private final SchedulerConfig config;
  private final Timers timers;
  private final Map<String, Integer> strikes = new HashMap<>();
  private final Map<String, Timers.Timer> failures = new HashMap<>();
  private final Map<Refusal, Timers.Timer> refusals = new HashMap<>();

  BackoffTimers(NodeBackoff backoff, SchedulerConfig config, Timers timers) {
    this.backoff = backoff;
    this.config = config;
    this.timers = timers;
  }

  void reservationFailed(String node, String cause) {
    // All who waited for one reservation report the same failure.
    if (failures.containsKey(node)) {
      return;
    }
    int doublings = Math.min(strikes.merge(node, 1, Integer::sum) - 1, MAX_DOUBLINGS);
    backoff.stopSharing(node, cause);
    failures.put(
        node,
        timers.after(
            config.avoidFailed().multipliedBy(1L << doublings), () -> resumeSharing(node)));
  }

  void reservationWorked(String node) {
    strikes.remove(node);
  }

  void schedulerRefused(String node, PodFact pod) {
    Owner owner = pod.controller();
    Refusal refusal = new Refusal(node, owner == null ? pod.uid() : owner.uid());
    Timers.Timer earlier =
        refusals.put(refusal, timers.after(config.avoidRefused(), () -> end(refusal)));
    timers.cancel(earlier);
    if (earlier == null) {
      backoff.addRefusal(node, refusal.owner());
    }
  }

  /** Gives a node that went, or whose health changed, a fresh start. */
  public void forgive(String node) {
    strikes.remove(node);
    resumeSharing(node);
    refusals.keySet().stream().filter(r -> r.node().equals(node)).toList().forEach(this::end);
  }

  private void resumeSharing(String node) {
    timers.cancel(failures.remove(node));
    backoff.resumeSharing(node);
  }

  private void end(Refusal refusal) {
    timers.cancel(refusals.remove(refusal));
    backoff.endRefusal(refusal.node(), refusal.owner());
  }
}
