package dev.berth.reservation;

import static java.util.Objects.requireNonNull;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.ReservationSettings;
import dev.berth.config.Settings;
import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.commands.Placement;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.model.pod.SharedMaps;
import dev.berth.kube.calls.DeviceNames;
import dev.berth.kube.calls.SharedMapWriter;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.Histograms;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Unis;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.smallrye.mutiny.CompositeException;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Owns every group's lane, and prepares sharers: reserve each group, then write the maps. */
public final class ReservationVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(ReservationVerticle.class);

  private record Workers(GroupLane.Tools tools, SharedMapWriter maps, Rollback rollback) {}

  private final Bus bus;
  private final Function<Context, KubeApi> apis;
  private final Settings settings;
  private final Counter timeouts;
  private final Counter rollbacks;
  private final Timer waits;
  private final Map<String, GroupLane> lanes = new HashMap<>();
  private boolean startedUp;

  public ReservationVerticle(
      Bus bus, Function<Context, KubeApi> apis, Settings settings, MeterRegistry meters) {
    this.bus = bus;
    this.apis = apis;
    this.settings = settings;
    waits =
        Histograms.timer(
            meters, "berth.reservation.duration", "Waits until all GPUs of a sharer are reserved");
    timeouts =
        Counter.builder("berth.reservation.timeouts")
            .description("Reservation pods that reported no GPU in time")
            .register(meters);
    rollbacks =
        Counter.builder("berth.rollbacks")
            .description("Placements of sharers, and binds, that were undone")
            .register(meters);
  }

  @Override
  public Future<?> start() {
    KubeApi api = apis.apply(context);
    ReservationSettings reservation = settings.reservation();
    SharedMapWriter maps = new SharedMapWriter(api);
    Workers workers =
        new Workers(
            new GroupLane.Tools(
                vertx,
                bus,
                api,
                new ReservationPods(api, reservation, settings.admission().enabled()),
                new StrandedSharers(api, bus),
                reservation.timeout(),
                timeouts),
            maps,
            new Rollback(api, maps));
    // Placement sent the request's roster before the command that led to this question.
    bus.answer(
        Addresses.RESERVE,
        reserve -> Unis.future(Uni.createFrom().deferred(() -> reserve(reserve))));
    bus.listen(
        Addresses.RESERVATION,
        batch -> {
          batch.forEach(command -> handle(command, workers));
          startedUp = true;
        });
    return Future.succeededFuture();
  }

  private void handle(Command.ForReservation command, Workers workers) {
    if (command instanceof Command.RosterChanged changed) {
      String group = changed.roster().group();
      lanes
          .computeIfAbsent(
              group, id -> new GroupLane(id, workers.tools(), !startedUp, () -> retire(id)))
          .update(changed.roster());
    } else if (command instanceof Command.Prepare prepare) {
      Attempt attempt = prepare.attempt();
      report("Pod " + attempt.pod().ref(), attempt.id(), () -> prepare(prepare, workers.maps()));
    } else if (command instanceof Command.Reserve slot) {
      report(
          "A slot on node " + slot.node(),
          slot.attempt(),
          () -> reserve(slot).replaceWith(new Outcome.Prepared(slot.attempt())));
    } else if (command instanceof Command.RollBack undo) {
      rollbacks.increment();
      report(
          "Pod " + undo.pod().ref(),
          undo.attempt(),
          () ->
              workers
                  .rollback()
                  .of(undo.pod())
                  .replaceWith(new Outcome.RolledBack(undo.attempt())));
    }
  }

  private void retire(String group) {
    lanes.remove(group);
    bus.send(Addresses.OUTCOMES, new Outcome.GroupRetired(group));
  }

  private Uni<Outcome> prepare(Command.Prepare command, SharedMapWriter writer) {
    Attempt attempt = command.attempt();
    DeviceInjection injection = settings.sharing().injection(command.operator());
    SharedMaps maps = requireNonNull(attempt.pod().sharing().maps());
    Placement placed = attempt.placement();
    return reserve(
            new Command.Reserve(
                attempt.id(), requireNonNull(placed.node()), placed.groups(), true, command.dra()))
        .call(
            gpuIds ->
                writer.write(attempt.pod().ref(), maps, contents(attempt, gpuIds, injection.cdi())))
        .map(
            gpuIds ->
                new Outcome.Prepared(
                    attempt.id(), DeviceNames.annotations(injection, maps.container(), gpuIds)));
  }

  private SharedMapWriter.Contents contents(Attempt attempt, List<String> gpuIds, boolean cdi) {
    Share share = requireNonNull(attempt.pod().demand().share());
    long gpuMib = attempt.placement().gpuMib();
    OptionalLong limit =
        settings.sharing().hamiCore()
            ? OptionalLong.of(share.memoryLimitMib(gpuMib))
            : OptionalLong.empty();
    // HAMi-core reads a limit of zero as no limit.
    if (limit.orElse(1) <= 0) {
      throw new ApiException(
          "a share of " + share.asked() + " is less than 1 MiB, which HAMi-core cannot enforce");
    }
    return new SharedMapWriter.Contents(gpuIds, cdi, share.portion(gpuMib), limit);
  }

  /** Groups are reserved side by side, so several new ones cost one wait. */
  private Uni<List<String>> reserve(Command.Reserve reserve) {
    long start = System.nanoTime();
    return Uni.join()
        .all(
            reserve.groups().stream()
                .map(id -> requireNonNull(lanes.get(id), id).reserve(reserve))
                .toList())
        .andFailFast()
        .invoke(() -> waits.record(Duration.ofNanos(System.nanoTime() - start)));
  }

  private void report(String subject, long attempt, Supplier<Uni<? extends Outcome>> work) {
    Uni.createFrom()
        .<Outcome>deferred(work)
        .onFailure()
        .recoverWithItem(failure -> failed(subject, attempt, failure))
        .subscribe()
        .with(outcome -> bus.send(Addresses.OUTCOMES, outcome));
  }

  private static Outcome failed(String subject, long attempt, Throwable failure) {
    if (failure instanceof CompositeException several) {
      return failed(subject, attempt, several.getCauses().get(0));
    }
    if (failure instanceof NotReservedException notReserved) {
      return notReserved.outcome(attempt);
    }
    if (failure instanceof ApiException) {
      LOG.warn("{}: {}", subject, failure.getMessage());
      return new Outcome.Failed(attempt, String.valueOf(failure.getMessage()));
    }
    LOG.error("{}: internal error", subject, failure);
    return new Outcome.Failed(attempt, "internal error: " + failure);
  }
}
