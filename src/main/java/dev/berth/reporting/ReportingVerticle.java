package dev.berth.reporting;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.Settings;
import dev.berth.core.explain.ClusterSnapshot;
import dev.berth.core.explain.TenantViews;
import dev.berth.core.model.Fact;
import dev.berth.core.report.TenantView;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Transport;
import dev.berth.kube.client.Unis;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes what no decision rests on, at a pace that leaves the CPU and the API server to those that
 * do.
 */
public final class ReportingVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(ReportingVerticle.class);
  private static final Duration PATIENCE = Duration.ofHours(1);
  private static final long LEAST_REST_MILLIS = 1000;

  /** The rest after a review is this many times as long as the review and its writes took. */
  private static final int REST_FACTOR = 20;

  private final Bus bus;
  private final Transport transport;
  private final Settings settings;
  private final MeterRegistry meters;
  private long revision = -1;
  private boolean stopped;

  public ReportingVerticle(Bus bus, Transport transport, Settings settings, MeterRegistry meters) {
    this.meters = meters;
    this.bus = bus;
    this.transport = transport;
    this.settings = settings;
  }

  @Override
  public Future<?> start() {
    KubeApi api = KubeApi.background(transport, context, 2);
    UsageWriter usage = new UsageWriter(bus, api, failures("GPUUsage"));
    bus.answer(Addresses.STORE_USAGE, unused -> usage.store().map(true));
    vertx.setPeriodic(
        Math.max(1, settings.fairness().recordEvery().toMillis()), id -> usage.storeUnlessBusy());
    QuotaWriter quotas = new QuotaWriter(api, failures("GPUQuota"));
    vertx.setTimer(LEAST_REST_MILLIS, id -> review(quotas));
    return Future.succeededFuture();
  }

  @Override
  public Future<?> stop() {
    stopped = true;
    return Future.succeededFuture();
  }

  private void review(QuotaWriter quotas) {
    bus.ask(Addresses.SNAPSHOT, quotas.hasRetryDue() ? -1 : revision, PATIENCE)
        .onSuccess(
            snapshot -> {
              long start = System.nanoTime();
              boolean same = snapshot.revision() == revision && snapshot.facts().isEmpty();
              revision = snapshot.revision();
              Future<?> done =
                  same
                      ? Future.succeededFuture()
                      : vertx
                          .executeBlocking(
                              () ->
                                  QuotaWriter.differences(
                                      snapshot.facts(), views(snapshot.facts())),
                              false)
                          .compose(calls -> Unis.future(quotas.write(calls)));
              done.onFailure(failure -> LOG.error("Cannot work out the GPUQuotas", failure))
                  .onComplete(
                      any -> {
                        if (!stopped) {
                          vertx.setTimer(
                              Math.max(
                                  LEAST_REST_MILLIS,
                                  REST_FACTOR
                                      * TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start)),
                              id -> review(quotas));
                        }
                      });
            });
  }

  private Map<String, TenantView> views(List<Fact> facts) {
    List<Fact> needed = TenantViews.needed(facts, !settings.budgets().defaultLimits().isEmpty());
    return needed.isEmpty()
        ? Map.of()
        : TenantViews.of(
            new ClusterSnapshot(needed, settings.rules(), settings::policy, Instant.now()));
  }

  private Counter failures(String kind) {
    return Counter.builder("berth.report.failures")
        .description("Writes of GPUQuotas and GPUUsages that failed, and are tried again")
        .tag("kind", kind)
        .register(meters);
  }
}
