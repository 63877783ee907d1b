package dev.berth.core.scheduler;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.ClaimLifecycle;
import dev.berth.core.fairness.UsageMeters;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Usage;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import dev.berth.core.queue.Timers;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Has the budgets' GPU-hours counted, and recorded at their pace. */
final class UsageRecorder {
  private final Cluster cluster;
  private final UsageMeters meters;
  private final Pods pods;
  private final ClaimLifecycle claims;
  private final Timers timers;
  private boolean started;
  private boolean planned;
  private long followedAt = -1;
  private long recordedAt = -1;

  UsageRecorder(Cluster cluster, Pods pods, ClaimLifecycle claims, Timers timers) {
    this.cluster = cluster;
    this.pods = pods;
    this.claims = claims;
    this.timers = timers;
    meters = cluster.fairness().meters();
  }

  /** Takes in what is charged now. */
  void follow() {
    if (!started) {
      started = true;
      meters.start(timers.now(), cluster.ledger().usages(), this::since);
    }
    long revision = cluster.ledger().revision() + cluster.budgets().edits();
    if (revision != followedAt && meters.follow(timers.now()) && !planned) {
      planned = true;
      timers.after(
          cluster.fairness().config().recordEvery(),
          () -> {
            planned = false;
            record();
          });
    }
    followedAt = revision;
    if (recordedAt != meters.revision()) {
      recordedAt = meters.revision();
      timers.at("period", meters.nextPeriod(), this::record);
    }
  }

  void record() {
    if (started) {
      meters.record(timers.now());
      followedAt = -1;
    }
  }

  /** Nothing says since when a gang has had a slot that is vacant, so that is not counted. */
  private @Nullable Instant since(Usage usage) {
    PodState pod = pods.get(usage.id());
    Claim claim = claims.cache().get(usage.id());
    return pod != null ? pod.started() : claim == null ? null : claim.fact().status().boundAt();
  }
}
