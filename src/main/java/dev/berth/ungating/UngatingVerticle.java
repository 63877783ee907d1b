package dev.berth.ungating;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.facts.PodSeen;
import dev.berth.core.facts.Scheduling;
import dev.berth.core.placement.Attempt;
import dev.berth.core.placement.Outcome;
import dev.berth.kube.KubeApi;
import dev.berth.kube.PodFacts;
import dev.berth.kube.Reply;
import io.fabric8.kubernetes.api.model.Pod;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes each release as it comes, and reports only outcomes that it knows. */
public final class UngatingVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(UngatingVerticle.class);

  /** A conflict costs nothing but a read, and other writers settle down. */
  private static final int CONFLICT_TRIES = 10;

  private final Bus bus;
  private final Function<Context, KubeApi> apis;
  private final Counter releases;

  public UngatingVerticle(Bus bus, Function<Context, KubeApi> apis, MeterRegistry meters) {
    this.bus = bus;
    this.apis = apis;
    releases =
        Counter.builder("berth.releases")
            .description("Pods let go to the scheduler")
            .register(meters);
  }

  @Override
  public Future<?> start() {
    KubeApi api = apis.apply(context);
    bus.listen(
        Addresses.UNGATING, batch -> batch.forEach(release -> carryOut(api, release.attempt())));
    return Future.succeededFuture();
  }

  private void carryOut(KubeApi api, Attempt attempt) {
    Uni.createFrom()
        .deferred(() -> write(api, attempt, attempt.version(), 1))
        .onFailure()
        .recoverWithItem(
            bug -> new Outcome.Failed(attempt.id(), "could not release the pod: " + bug))
        .subscribe()
        .with(outcome -> report(attempt, outcome));
  }

  private Uni<Outcome> write(KubeApi api, Attempt attempt, String version, int tried) {
    return api.send(ReleasePatch.of(attempt, version))
        .chain(
            reply -> {
              if (reply.ok()) {
                return done(new Outcome.Released(attempt.id()));
              }
              return api.<Optional<Pod>>readAfter(
                      reply, tried, () -> api.livePod(attempt.pod().ref()))
                  .chain(live -> settle(api, attempt, reply, live, tried));
            });
  }

  private Uni<Outcome> settle(
      KubeApi api, Attempt attempt, Reply reply, Optional<Pod> live, int tried) {
    if (live.isEmpty()) {
      return done(new Outcome.Outdated(attempt.id()));
    }
    PodSeen seen = PodFacts.seen(live.get());
    Scheduling.Release release = seen.pod().scheduling().release();
    if (release != null && Objects.equals(release.node(), attempt.placed().node())) {
      return done(new Outcome.Released(attempt.id()));
    }
    if (!seen.pod().stillAsksAs(attempt.pod())) {
      return done(new Outcome.Outdated(attempt.id()));
    }
    boolean again =
        reply.conflict() ? tried < CONFLICT_TRIES : reply.retriable() && tried < KubeApi.TRIES;
    return again
        ? write(api, attempt, seen.version(), tried + 1)
        : done(new Outcome.Failed(attempt.id(), "could not release the pod: " + reply.message()));
  }

  private void report(Attempt attempt, Outcome outcome) {
    if (outcome instanceof Outcome.Released) {
      releases.increment();
      String node = attempt.placed().node();
      LOG.info(
          "Released pod {} to {}",
          attempt.pod().ref(),
          node == null ? "its own scheduler" : "node " + node);
    } else if (outcome instanceof Outcome.Failed failed) {
      LOG.warn("Pod {}: {}", attempt.pod().ref(), failed.cause());
    }
    bus.send(Addresses.OUTCOMES, outcome);
  }

  private static Uni<Outcome> done(Outcome outcome) {
    return Uni.createFrom().item(outcome);
  }
}
