package dev.berth.intake;

import dev.berth.bus.Addresses;
import dev.berth.bus.Batch;
import dev.berth.bus.Bus;
import dev.berth.bus.Duty;
import dev.berth.bus.WatchProblem;
import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.kube.calls.Leases;
import dev.berth.kube.client.Transport;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends placement whole batches of changes, one at a time, once every watch has synced. */
public final class IntakeVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(IntakeVerticle.class);

  /** Placement always answers. A batch is never sent again, so this only has to be long. */
  private static final Duration PATIENCE = Duration.ofHours(1);

  private final Bus bus;

  private final Transport transport;
  private final SchedulerConfig.Role role;
  private final Settings settings;
  private final @Nullable Key lease;
  private final Inbox inbox = new Inbox();
  private final Promise<Void> synced = Promise.promise();
  private List<Source> watches = List.of();
  private long batches;
  private boolean sending;
  private boolean paused;

  /** What placement is to start over as, and who waits for that. */
  private @Nullable Duty restart = Duty.FOLLOW;

  private final List<Promise<Boolean>> awaitingRestart = new ArrayList<>();

  /** The Lease is that of the election, if there is one. */
  public IntakeVerticle(
      Bus bus,
      Transport transport,
      Settings settings,
      SchedulerConfig.Role role,
      @Nullable Key lease) {

    this.settings = settings;
    this.bus = bus;

    this.transport = transport;
    this.role = role;
    this.lease = lease;
  }

  /** Completes when placement has taken in the whole cluster. */
  public Future<Void> synced() {
    return synced.future();
  }

  @Override
  public Future<?> start() {
    bus.listen(Addresses.RELIST, this::relist);
    bus.answer(Addresses.WATCH_PROBLEMS, unused -> Future.succeededFuture(problems()));
    bus.answer(Addresses.RESTART, this::restart);
    bus.answer(
        Addresses.SNAPSHOT, unless -> synced.future().map(nothing -> inbox.snapshot(unless)));
    bus.answer(
        Addresses.CATCH_UP,
        unused -> Future.all(watches.stream().map(Source::catchUp).toList()).map(true));
    Sources sources =
        new Sources(
            new Loop(context, transport, this::flush, this::relist),
            inbox,
            settings,
            kind -> startOver("Berth may no longer watch " + kind));
    // Loading the readers takes longer than an event loop may wait.
    return vertx
        .executeBlocking(
            () -> {
              List<Source> made = new ArrayList<>(sources.of(role));
              if (lease != null) {
                made.add(
                    sources.one(
                        Leases.TYPE, lease, Leases::read, seen -> bus.send(Addresses.LEASE, seen)));
              }
              if (settings.admission().enabled() && !settings.observes()) {
                made.addAll(sources.registration(seen -> bus.send(Addresses.REGISTERED, seen)));
              }
              return made;
            })
        .onSuccess(
            made -> {
              watches = made;
              made.forEach(Source::start);
            });
  }

  @Override
  public Future<?> stop() {
    watches.forEach(Source::stop);
    return Future.succeededFuture();
  }

  private void relist(String why) {
    LOG.warn("Listing everything again: {}", why);
    startOver(why);
    watches.forEach(Source::start);
    flush();
  }

  /** What changes now is no news to act on: the next leader starts from the whole cluster. */
  private void startOver(String why) {
    restart = Duty.FOLLOW;
    bus.send(Addresses.START_OVER, why);
  }

  private Future<Boolean> restart(Duty duty) {
    Promise<Boolean> taken = Promise.promise();
    restart = duty;
    awaitingRestart.add(taken);
    flush();
    return taken.future();
  }

  private List<WatchProblem> problems() {
    List<WatchProblem> problems = watches.stream().flatMap(Source::problems).toList();
    return synced.future().isComplete() || problems.stream().anyMatch(WatchProblem::blocking)
        ? problems
        : List.of(new WatchProblem("pods", "still building the ledger", true));
  }

  private void flush() {
    if (watches.isEmpty() || !watches.stream().allMatch(Source::current)) {
      if (!paused) {
        paused = true;
        bus.send(Addresses.PAUSE, true);
      }
      return;
    }
    // To start over need not wait for a batch, whose changes would be thrown away.
    if (restart == null && (sending || (inbox.isEmpty() && !paused))) {
      return;
    }
    paused = false;
    Batch batch = new Batch(restart == null ? inbox.take() : inbox.takeAll(), restart);
    List<Promise<Boolean>> waiting = List.copyOf(awaitingRestart);
    restart = null;
    long own = ++batches;
    sending = true;
    bus.ask(Addresses.FACTS, batch, PATIENCE)
        .onFailure(failure -> LOG.error("Placement did not take a batch of changes", failure))
        .onSuccess(
            taken -> {
              if (own == batches) {
                sending = false;
                synced.tryComplete();
                awaitingRestart.removeAll(waiting);
                waiting.forEach(promise -> promise.complete(true));
                flush();
              }
            });
  }
}
