package dev.berth.binding;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.BinderSettings;
import dev.berth.config.Settings;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.BindFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.calls.LiveReads;
import dev.berth.kube.calls.SharedMapWriter;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.Histograms;
import dev.berth.kube.client.KubeApi;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries out each request that placement says is due. One that waits holds up no other. */
public final class BindingVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(BindingVerticle.class);

  private record Workers(KubeApi api, Binder binder, BindReports reports, StorageWaits storage) {}

  private final Bus bus;
  private final Function<Context, KubeApi> apis;
  private final Settings settings;
  private final MeterRegistry meters;
  private final Timer bound;
  private final Timer failed;
  private final Map<Long, Promise<Void>> cancellations = new HashMap<>();

  public BindingVerticle(
      Bus bus, Function<Context, KubeApi> apis, Settings settings, MeterRegistry meters) {
    this.bus = bus;
    this.apis = apis;
    this.settings = settings;
    this.meters = meters;
    bound =
        Histograms.timer(
            meters, "berth.bind.duration", "Tries at a BindRequest", "result", "bound");
    failed =
        Histograms.timer(
            meters, "berth.bind.duration", "Tries at a BindRequest", "result", "failed");
  }

  @Override
  public Future<?> start() {
    KubeApi api = apis.apply(context);
    StorageWaits storage = new StorageWaits(vertx);
    List<Plugin> plugins =
        settings.binder().plugins().stream().map(each -> plugin(each, api, storage)).toList();
    Workers workers =
        new Workers(
            api,
            new Binder(bus, api, plugins, meters.counter("berth.rollbacks")),
            new BindReports(api, settings.binder()),
            storage);
    bus.listen(Addresses.BINDING, batch -> batch.forEach(command -> handle(command, workers)));
    return Future.succeededFuture();
  }

  private Plugin plugin(BinderSettings.Plugin given, KubeApi api, StorageWaits storage) {
    return switch (given.name()) {
      case BinderSettings.VOLUMES -> new VolumePlugin(api, storage, given.timeout());
      case BinderSettings.DEVICES ->
          new DevicePlugin(api, new ResourceClaims(api, given.timeout()));
      case BinderSettings.SHARING -> new SharingPlugin(new SharedMapWriter(api), given.cdi());
      default -> new HamiPlugin(api);
    };
  }

  private void handle(Command.ForBinding command, Workers workers) {
    if (command instanceof Command.Bind bind) {
      Promise<Void> cancelled = Promise.promise();
      cancellations.put(bind.attempt(), cancelled);
      carryOut(bind, cancelled.future(), workers)
          .subscribe()
          .with(
              progress -> {
                cancellations.remove(bind.attempt());
                bus.send(Addresses.OUTCOMES, new Outcome.BindEnded(bind.request().uid(), progress));
              });
    } else if (command instanceof Command.CancelBind cancel) {
      Optional.ofNullable(cancellations.get(cancel.attempt())).ifPresent(Promise::tryComplete);
    } else if (command instanceof Command.StorageChanged changed) {
      workers.storage().changed(changed.key());
    } else if (command instanceof Command.StandBack back && back.holders().isEmpty()) {
      LOG.info("Carrying out BindRequests, since no other binder holds KAI's Lease any more");
    } else if (command instanceof Command.StandBack back) {
      LOG.info(
          "Standing back from BindRequests while {} holds KAI's Lease",
          String.join(" and ", back.holders()));
    }
  }

  private Uni<BindFact.Progress> carryOut(
      Command.Bind command, Future<Void> cancelled, Workers workers) {
    BindFact request = command.request();
    if (request.shared() && request.groups().isEmpty()) {
      return workers
          .reports()
          .discard(request)
          .replaceWith(new BindFact.Progress(BindFact.Progress.FAILED, Integer.MAX_VALUE));
    }
    long start = System.nanoTime();
    AtomicReference<@Nullable Ref> found = new AtomicReference<>();
    return pod(command, workers.api())
        .invoke(pod -> found.set(pod.ref()))
        .chain(
            pod ->
                pod.scheduling().node() != null
                    ? Uni.createFrom().voidItem()
                    : node(command, workers.api())
                        .chain(
                            node ->
                                workers
                                    .binder()
                                    .bind(
                                        command,
                                        new Bind(
                                            request,
                                            pod,
                                            node,
                                            settings.sharing().injection(command.operator()),
                                            cancelled))))
        .map(nothing -> Optional.<String>empty())
        .onFailure()
        .recoverWithItem(failure -> Optional.of(Binder.messageOf(failure)))
        .chain(
            failure -> {
              record(request, failure, Duration.ofNanos(System.nanoTime() - start));
              BindFact.Progress progress = request.after(command.progress(), failure.isEmpty());
              return workers
                  .reports()
                  .report(request, found.get(), progress, failure.orElse(null))
                  .replaceWith(progress);
            });
  }

  /**
   * The watch may not have shown the pod yet, so only the API server can say that it is missing.
   */
  private static Uni<PodFact> pod(Command.Bind command, KubeApi api) {
    BindFact request = command.request();
    PodFact known = command.pod();
    return known != null
        ? Uni.createFrom().item(known)
        : new LiveReads(api)
            .pod(request.pod())
            .map(
                live -> {
                  Bind.require(live.isPresent(), "pod " + request.pod() + " does not exist");
                  Bind.require(
                      request.isFor(live.orElseThrow()),
                      "pod " + request.pod() + " was made again after this request");
                  return live.orElseThrow();
                });
  }

  private static Uni<NodeFact> node(Command.Bind command, KubeApi api) {
    NodeFact known = command.node();
    String name = command.request().node();
    Bind.require(!name.isEmpty(), "the request names no node");
    return known != null
        ? Uni.createFrom().item(known)
        : new LiveReads(api)
            .node(name)
            .map(
                live ->
                    live.orElseThrow(() -> new ApiException("node " + name + " does not exist")));
  }

  private void record(BindFact request, Optional<String> failure, Duration took) {
    (failure.isEmpty() ? bound : failed).record(took);
    failure.ifPresentOrElse(
        cause ->
            LOG.warn("Could not bind pod {} to node {}: {}", request.pod(), request.node(), cause),
        () -> LOG.info("Bound pod {} to node {}", request.pod(), request.node()));
  }
}
