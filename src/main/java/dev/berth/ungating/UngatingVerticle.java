package dev.berth.ungating;

import static java.util.Objects.requireNonNullElse;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.kube.client.Histograms;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.json.LeanJson;
import io.fabric8.kubernetes.api.model.Pod;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.time.Instant;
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
  private final Timer waits;

  public UngatingVerticle(Bus bus, Function<Context, KubeApi> apis, MeterRegistry meters) {
    this.bus = bus;
    this.apis = apis;
    waits =
        Histograms.timer(
            meters, "berth.gate.duration", "The time from a pod's creation to its release");
    releases =
        Counter.builder("berth.releases").description("Gates taken off pods").register(meters);
  }

  @Override
  public Future<?> start() {
    KubeApi api = apis.apply(context);
    bus.listen(
        Addresses.UNGATING,
        batch -> batch.forEach(command -> carryOut(api, passage(command), command.gatedSince())));
    return Future.succeededFuture();
  }

  private static Passage passage(Command.ForUngating command) {
    return command instanceof Command.Release release
        ? new Pinning(release.attempt(), release.annotations())
        : new Selecting((Command.AssignDomain) command);
  }

  private void carryOut(KubeApi api, Passage passage, Instant gatedSince) {
    Uni.createFrom()
        .deferred(() -> write(api, passage, passage.version(), 1))
        .onFailure()
        .recoverWithItem(
            failure -> fail(passage, requireNonNullElse(failure.getMessage(), failure.toString())))
        .subscribe()
        .with(outcome -> report(passage, outcome, gatedSince));
  }

  private Uni<Outcome> write(KubeApi api, Passage passage, String version, int tried) {
    return api.send(passage.patch(version, api.term()))
        .chain(
            reply ->
                reply.ok()
                    ? Uni.createFrom().item(check(passage, reply))
                    : api.<Optional<Pod>>readAfter(reply, tried, () -> api.livePod(passage.pod()))
                        .chain(live -> settle(api, passage, reply, live, tried)));
  }

  /** The watch would show nothing of a write that another webhook has undone. */
  private static Outcome check(Passage passage, Reply reply) {
    return reply.body().contains(passage.gate())
            && LeanJson.gates(reply.body()).contains(passage.gate())
        ? fail(passage, "another admission webhook keeps the gate " + passage.gate() + " on it")
        : passage.written();
  }

  private Uni<Outcome> settle(
      KubeApi api, Passage passage, Reply reply, Optional<Pod> live, int tried) {
    Outcome outcome = passage.judge(live.map(PodFacts::of));
    if (outcome != null) {
      return Uni.createFrom().item(outcome);
    }
    boolean again =
        reply.conflict() ? tried < CONFLICT_TRIES : reply.retriable() && tried < KubeApi.TRIES;
    return again
        ? write(api, passage, live.orElseThrow().getMetadata().getResourceVersion(), tried + 1)
        : Uni.createFrom().item(fail(passage, reply.message()));
  }

  private void report(Passage passage, Outcome outcome, Instant gatedSince) {
    if (outcome.equals(passage.written())) {
      releases.increment();
      waits.record(Duration.between(gatedSince, Instant.now()));
      LOG.info("Released pod {} to {}", passage.pod(), passage.destination());
    }
    bus.send(Addresses.OUTCOMES, outcome);
  }

  private static Outcome fail(Passage passage, String cause) {
    LOG.warn("Could not release pod {}: {}", passage.pod(), cause);
    return passage.failed("could not release the pod: " + cause);
  }
}
