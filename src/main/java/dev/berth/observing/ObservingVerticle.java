package dev.berth.observing;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.bus.Observation;
import dev.berth.bus.Snapshot;
import dev.berth.config.Settings;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks at intake's facts on a worker thread, at a pace that takes at most a fifth of a core. */
public final class ObservingVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(ObservingVerticle.class);
  private static final Duration PATIENCE = Duration.ofHours(1);

  private final Bus bus;
  private final Verdicts verdicts;
  private final MeterRegistry meters;
  private long revision = -1;

  public ObservingVerticle(Bus bus, Settings settings, MeterRegistry meters) {
    this.bus = bus;
    this.meters = meters;
    verdicts = new Verdicts(settings);
  }

  @Override
  public Future<?> start() {
    look();
    return Future.succeededFuture();
  }

  private void look() {
    bus.ask(Addresses.SNAPSHOT, revision, PATIENCE)
        .onSuccess(
            snapshot -> {
              long start = System.nanoTime();
              boolean same = snapshot.revision() == revision;
              revision = snapshot.revision();
              vertx
                  .executeBlocking(
                      () ->
                          same
                              ? List.<Observation>of()
                              : verdicts.on(snapshot.facts(), Instant.now()))
                  .onSuccess(news -> news.forEach(this::report))
                  .onFailure(failure -> LOG.error("Cannot tell what Berth would do", failure))
                  .onComplete(done -> vertx.setTimer(Snapshot.restMillis(start), id -> look()));
            });
  }

  private void report(Observation observation) {
    LOG.info("Observed: {} {}", observation.subject(), observation.detail());
    Counter.builder("berth.observed")
        .description("What Berth would have done, while it only observes")
        .tag("verdict", observation.verdict())
        .register(meters)
        .increment();
    bus.send(Addresses.OBSERVATIONS, observation);
  }
}
