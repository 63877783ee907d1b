package dev.berth.placement;

import dev.berth.bus.Addresses;
import dev.berth.bus.Batch;
import dev.berth.bus.Bus;
import dev.berth.bus.Duty;
import dev.berth.config.Settings;
import dev.berth.core.commands.Outcome;
import dev.berth.core.dra.DeviceSelectors;
import dev.berth.core.dra.Selections;
import dev.berth.core.model.Change;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.scheduler.Scheduler;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The only owner of the ledger. It works in short turns, so its event loop stays responsive. */
public final class PlacementVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(PlacementVerticle.class);
  private static final long TURN_NANOS = Duration.ofMillis(5).toNanos();
  private static final int WAITERS_PER_STEP = 8;
  private static final long NO_TIMER = -1;

  private final Bus bus;
  private final Supplier<Scheduler> newScheduler;
  private final Showback showback;
  private final CommandRouter router;
  private final AtomicInteger openSelectors = new AtomicInteger();
  private final boolean servesWebhook;
  private DeviceInjection toldWebhook = DeviceInjection.NONE;
  private Scheduler scheduler;

  /** For the selectors of classes, and for those of tenants, which must not delay the first. */
  private List<SelectorRuns> selectorRuns = List.of();

  private Duty duty = Duty.FOLLOW;

  private final Queue<Outcome> outcomes = new ArrayDeque<>();
  private Iterator<Change> batch = Collections.emptyIterator();
  private @Nullable Promise<Boolean> batchTaken;
  private Promise<Void> built = Promise.promise();
  private boolean turnQueued;
  private boolean paused;
  private boolean classesKnown;

  private long timer = NO_TIMER;
  private Optional<Instant> timerDue = Optional.empty();
  private @Nullable RuntimeException bug;

  public PlacementVerticle(
      Bus bus, Settings settings, SchedulerConfig.Role role, MeterRegistry meters) {
    this.bus = bus;
    router = new CommandRouter(bus, meters);
    showback = new Showback(meters);
    Gauge.builder("berth.device.selectors.pending", openSelectors::get)
        .description("Runs of a device selector on a ResourceSlice that have yet to be made")
        .register(meters);
    servesWebhook = settings.servesWebhook();
    newScheduler =
        () ->
            new Scheduler(
                settings.rules(role, null),
                settings.policy(),
                InstantSource.system(),
                PlacementVerticle::newGroupId);
    scheduler = newScheduler.get();
  }

  @Override
  public Future<?> start() {
    selectorRuns =
        Stream.of("class-selectors", "claim-selectors")
            .map(name -> new SelectorRuns(vertx, name, this::answered))
            .toList();
    bus.answer(Addresses.FACTS, this::take);
    bus.listen(Addresses.PAUSE, unused -> paused = true);
    bus.answer(
        Addresses.OUTLOOK,
        inquiry -> built.future().map(nothing -> scheduler.admissionView(inquiry)));
    bus.answer(
        Addresses.NUDGE,
        nudge -> {
          if (duty != Duty.LEAD) {
            return Future.failedFuture(
                "This replica is a standby, or only observes. Open the leader's page to act.");
          }
          queueTurn();
          return Future.succeededFuture(scheduler.apply(nudge));
        });
    bus.answer(
        Addresses.LAST_REPORTS,
        unused -> Future.succeededFuture(duty == Duty.LEAD ? scheduler.lastReports() : List.of()));
    bus.answer(
        Addresses.DAILY_USAGE,
        stored -> Future.succeededFuture(scheduler.usage().takeDaily(stored.orElse(null))));
    bus.listen(
        Addresses.OUTCOMES,
        outcome -> {
          outcomes.add(outcome);
          queueTurn();
        });
    bus.answer(
        Addresses.SUMMARY,
        unused ->
            bug == null
                ? Future.succeededFuture(scheduler.summary())
                : Future.failedFuture(
                    "placement met an internal error, and a restart rebuilds its ledger: " + bug));
    return Future.succeededFuture();
  }

  private Future<Boolean> take(Batch given) {
    Duty restart = given.restart();
    if (restart != null) {
      duty = restart;
      scheduler = newScheduler.get();
      selectorRuns.forEach(SelectorRuns::clear);
      showback.stop();
      bus.send(Addresses.GPU_RESOURCES, List.of());
      outcomes.clear();
      router.restart();
      built = built.future().isComplete() ? Promise.promise() : built;
    }
    if (batchTaken != null) {
      batchTaken.complete(false);
    }
    paused = false;
    batch = given.changes().iterator();
    batchTaken = Promise.promise();
    queueTurn();
    return batchTaken.future();
  }

  private void queueTurn() {
    if (!turnQueued) {
      turnQueued = true;
      context.runOnContext(nothing -> turn());
    }
  }

  private void turn() {
    turnQueued = false;
    long end = System.nanoTime() + TURN_NANOS;
    while (batch.hasNext() && System.nanoTime() - end < 0) {
      Change change = batch.next();
      guard(change.fact().uid(), () -> scheduler.apply(change));
    }
    // Part of a batch is not a state that the cluster was ever in, so nothing is decided on it.
    if (batch.hasNext()) {
      queueTurn();
      return;
    }
    // Nor is one in which it is not known what the classes select.
    classesKnown = true;
    guard("the DRA devices", () -> classesKnown = scheduler.devices().catchUp());
    if (!classesKnown) {
      runSelectors();
      return;
    }
    if (servesWebhook && !scheduler.operatorInjection().equals(toldWebhook)) {
      toldWebhook = scheduler.operatorInjection();
      bus.send(Addresses.GPU_OPERATOR, toldWebhook);
    }
    if (duty == Duty.LEAD) {
      while (!outcomes.isEmpty()) {
        Outcome outcome = outcomes.remove();
        guard(outcome, () -> scheduler.apply(outcome));
      }
      guard("the waiters", this::decide);
      guard("the commands", () -> router.route(scheduler.drain()));
      guard(
          "the showback",
          () ->
              showback.update(
                  scheduler.ledger().budgets(), scheduler.usage().takeChangedTenants()));
      armTimer();
    } else {
      outcomes.clear();
      guard("the ledger", scheduler::follow);
    }
    runSelectors();
    built.tryComplete();
    if (batchTaken != null) {
      batchTaken.complete(true);
      batchTaken = null;
    }
  }

  private void runSelectors() {
    scheduler
        .devices()
        .takeQuestions()
        .forEach(question -> selectorRuns.get(question.tenant() == null ? 0 : 1).add(question));
    selectorRuns.forEach(SelectorRuns::run);
    openSelectors.set(selectorRuns.stream().mapToInt(SelectorRuns::size).sum());
  }

  private void answered(Selections.Question question, List<DeviceSelectors.Verdict> verdicts) {
    scheduler.devices().answer(question, verdicts);
    queueTurn();
  }

  private void decide() {
    long end = System.nanoTime() + TURN_NANOS;
    while (!paused && scheduler.work(WAITERS_PER_STEP)) {
      if (System.nanoTime() - end >= 0) {
        queueTurn();
        return;
      }
    }
  }

  private void armTimer() {
    Optional<Instant> due = paused ? Optional.empty() : scheduler.nextDeadline();
    if (due.equals(timerDue)) {
      return;
    }
    vertx.cancelTimer(timer);
    timerDue = due;
    if (due.isPresent()) {
      long millis = Math.max(0, Duration.between(Instant.now(), due.get()).toMillis()) + 1;
      timer =
          vertx.setTimer(
              millis,
              id -> {
                timerDue = Optional.empty();
                queueTurn();
              });
    }
  }

  /** One object must not stop the others. The health check then asks for a restart. */
  private void guard(Object subject, Runnable step) {
    try {
      step.run();
    } catch (RuntimeException e) {
      bug = e;
      LOG.error("Internal error while handling {}", subject, e);
    }
  }

  /** A random UUID that needs no entropy source, which could block. */
  private static String newGroupId() {
    RandomGenerator random = ThreadLocalRandom.current();
    long high = (random.nextLong() & ~0xF000L) | 0x4000L;
    long low = (random.nextLong() >>> 2) | Long.MIN_VALUE;
    return new UUID(high, low).toString();
  }
}
