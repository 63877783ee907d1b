package dev.berth.cli;

import dev.berth.autoscaling.AutoscalingVerticle;
import dev.berth.binding.BindingVerticle;
import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.bus.Duty;
import dev.berth.config.Settings;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.election.ElectionVerticle;
import dev.berth.election.SoleInstallation;
import dev.berth.election.Term;
import dev.berth.eviction.EvictionVerticle;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Transport;
import dev.berth.kube.client.Unis;
import dev.berth.reporting.ReportingVerticle;
import dev.berth.reservation.ReservationVerticle;
import dev.berth.status.StatusVerticle;
import dev.berth.ungating.UngatingVerticle;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The verticles that write. They exist only during a term, and each term has its own. */
final class Leadership implements ElectionVerticle.Office {
  /** Lists can take minutes on a large cluster, and a lost Lease ends the wait anyway. */
  private static final Duration PATIENCE = Duration.ofHours(1);

  private static final long DRAIN_MILLIS = 1000;

  private final Vertx vertx;
  private final Bus bus;
  private final Transport transport;
  private final Settings settings;
  private final SchedulerConfig.Role role;
  private final MeterRegistry meters;
  private final CompletableFuture<Void> firstLed = new CompletableFuture<>();
  private final AtomicBoolean leading = new AtomicBoolean();

  /** With two terms' verticles on the bus, half of all commands would go to the dead ones. */
  private final Set<String> deployments = ConcurrentHashMap.newKeySet();

  /** Ends when the latest change to those has been made, or has failed. */
  private Future<?> deployed = Future.succeededFuture();

  private @Nullable Transport writes;
  private @Nullable Bus termBus;

  Leadership(
      Vertx vertx,
      Bus bus,
      Transport transport,
      Settings settings,
      SchedulerConfig.Role role,
      MeterRegistry meters) {
    this.role = role;
    this.vertx = vertx;
    this.bus = bus;
    this.transport = transport;
    this.settings = settings;
    this.meters = meters;
    Gauge.builder("berth.leader", leading, flag -> flag.get() ? 1 : 0)
        .description("Whether this replica decides and writes")
        .register(meters);
  }

  boolean leading() {
    return leading.get();
  }

  /** Completes when this process first decides. */
  CompletableFuture<Void> firstLed() {
    return firstLed;
  }

  /** Placement starts over only once the watches show all that the last leader wrote. */
  @Override
  public Future<?> take(Term term) {
    // A binder alone counts its terms on another Lease than the API server compares with.
    Transport own =
        transport.during(term::live, role == SchedulerConfig.Role.ONLY_BINDING ? 0 : term.number());
    writes = own;
    termBus = bus.during(term::live);
    Bus ownBus = termBus;
    deployed =
        deployed
            .transform(before -> undeploy())
            .transform(gone -> sole(SoleInstallation::claim))
            .compose(alone -> deploy(ownBus, own));
    return deployed
        .compose(all -> bus.ask(Addresses.CATCH_UP, true, PATIENCE))
        .compose(
            caughtUp ->
                term.live()
                    ? bus.ask(Addresses.RESTART, Duty.LEAD, PATIENCE)
                    : Future.failedFuture("its term ended"))
        .onSuccess(
            restarted -> {
              leading.set(term.live());
              firstLed.complete(null);
            });
  }

  @Override
  public Future<?> leave() {
    leading.set(false);
    Optional<Bus> ended = Optional.ofNullable(termBus);
    var unused = bus.ask(Addresses.RESTART, Duty.FOLLOW, PATIENCE);
    deployed =
        deployed.transform(before -> undeploy()).andThen(gone -> ended.ifPresent(Bus::retire));
    CompletableFuture<?> drained =
        writes == null
            ? CompletableFuture.completedFuture(true)
            : writes.idle().completeOnTimeout(true, DRAIN_MILLIS, TimeUnit.MILLISECONDS);
    return Future.fromCompletionStage(drained, vertx.getOrCreateContext());
  }

  /** A binder alone has KAI's Lease, and may run beside Berth. */
  Future<?> sole(Function<SoleInstallation, Uni<Void>> step) {
    Promise<Void> done = Promise.promise();
    Context context = vertx.getOrCreateContext();
    context.runOnContext(
        nothing ->
            Unis.future(
                    role == SchedulerConfig.Role.ONLY_BINDING
                        ? Uni.createFrom().voidItem()
                        : step.apply(
                            new SoleInstallation(
                                KubeApi.background(transport, context, 1), settings.election())))
                .onComplete(done));
    return done.future();
  }

  private Future<?> undeploy() {
    List<String> ids = List.copyOf(deployments);
    ids.forEach(deployments::remove);
    return Future.join(ids.stream().map(vertx::undeploy).toList());
  }

  private Future<?> deploy(Bus ownBus, Transport own) {
    Function<Context, KubeApi> urgent =
        context -> KubeApi.urgent(own, context, settings.api().maxInFlight());
    // Loading their classes can take longer than an event loop may wait.
    return vertx
        .executeBlocking(
            () ->
                Stream.<VerticleBase>concat(
                        Stream.of(new ReportingVerticle(ownBus, own, settings, meters))
                            .filter(any -> role != SchedulerConfig.Role.ONLY_BINDING),
                        Stream.of(
                            new StatusVerticle(ownBus, own, settings, role),
                            new EvictionVerticle(ownBus, own, settings, meters),
                            new AutoscalingVerticle(ownBus, own, settings),
                            new UngatingVerticle(ownBus, urgent, meters),
                            new ReservationVerticle(ownBus, urgent, settings, meters),
                            new BindingVerticle(ownBus, urgent, settings, meters)))
                    .toList())
        .compose(
            verticles ->
                Future.join(
                    verticles.stream()
                        .map(each -> vertx.deployVerticle(each).map(deployments::add))
                        .toList()));
  }
}
