package dev.berth.core.scheduler;

import dev.berth.core.claims.Claim;
import dev.berth.core.claims.ClaimLifecycle;
import dev.berth.core.fairness.DailyUsage;
import dev.berth.core.fairness.UsageMeters;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Sums;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import dev.berth.core.queue.Timers;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Has the budgets' GPU-hours counted, and recorded at their pace. */
public final class UsageRecorder {
  private final Cluster cluster;
  private final UsageMeters meters;
  private final Pods pods;
  private final ClaimLifecycle claims;
  private final Timers timers;
  private final Set<String> changedTenants = new LinkedHashSet<>();
  private @Nullable DailyUsage daily;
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
    Instant now = timers.now();
    if (daily == null) {
      daily = new DailyUsage(cluster.ledger(), now, this::since);
      meters.start(timers.now(), cluster.ledger().usages(), this::since);
    }
    for (String tenant : cluster.budgets().takeChangedTenants()) {
      daily.follow(tenant, now);
      changedTenants.add(tenant);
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

  /** The namespaces whose own charges have changed since the last call. */
  public List<String> takeChangedTenants() {
    return Sums.take(changedTenants);
  }

  /**
   * The use by day since the last call; nothing before the first decision. See {@link
   * DailyUsage#take}.
   */
  public Optional<DailyUsage.Slice> takeDaily(@Nullable Instant stored) {
    return Optional.ofNullable(daily).map(counted -> counted.take(timers.now(), stored));
  }

  void record() {
    if (daily != null) {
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
