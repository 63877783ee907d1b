package dev.berth.status;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.Settings;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.kube.calls.Events;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.kube.client.Unis;
import dev.berth.kube.convert.HistogramJson;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns what placement has to say into writes. Decisions on claims and gangs go at once and are
 * confirmed. Of the rest, a first explanation goes ahead of a refresh.
 */
public final class StatusVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(StatusVerticle.class);

  /** Conditions are bounded by the number of objects. Events are not, so they stop here. */
  private static final int MAX_QUEUED = 200_000;

  private final Bus bus;
  private final Transport transport;
  private final Settings settings;

  private final boolean publishes;
  private long announcements;

  /** A binder alone publishes no settings. */
  public StatusVerticle(
      Bus bus, Transport transport, Settings settings, SchedulerConfig.Role role) {
    publishes = role != SchedulerConfig.Role.ONLY_BINDING;
    this.bus = bus;
    this.transport = transport;
    this.settings = settings;
  }

  @Override
  public Future<?> start() {
    Settings.Api limits = settings.api();
    KubeApi background = KubeApi.background(transport, context, WriteQueue.IN_FLIGHT);
    WriteQueue queue = new WriteQueue(vertx, background, limits.statusWritesPerSecond());
    IgnoredRequestEvents ignored = new IgnoredRequestEvents(queue, background);
    KubeApi urgent = KubeApi.urgent(transport, context, limits.maxInFlight());
    ClaimWriter claims = new ClaimWriter(urgent);
    GangWriter gangs = new GangWriter(urgent);
    RestlessConditions conditions =
        new RestlessConditions(
            explain -> explain(explain, queue),
            end -> vertx.setTimer(RestlessConditions.PERIOD.toMillis(), id -> end.run()));
    if (publishes) {
      queue.put(
          new Write(
              "settings",
              "ConfigMap " + HistogramJson.KEY,
              true,
              HistogramJson.write(settings),
              0));
    }
    bus.listen(
        Addresses.STATUS,
        batch ->
            batch.forEach(command -> handle(command, queue, conditions, claims, gangs, ignored)));
    bus.answer(
        Addresses.PUBLISH_NOW,
        reports ->
            Future.join(
                    reports.stream()
                        .map(
                            report ->
                                Unis.future(urgent.send(StatusCalls.report(report).briefly())))
                        .toList())
                .map(true));
    return Future.succeededFuture();
  }

  private void handle(
      Command.ForStatus command,
      WriteQueue queue,
      RestlessConditions conditions,
      ClaimWriter claims,
      GangWriter gangs,
      IgnoredRequestEvents ignored) {
    if (command instanceof Command.WriteClaims write) {
      claims.write(write).subscribe().with(outcome -> bus.send(Addresses.OUTCOMES, outcome));
    } else if (command instanceof Command.WriteGang write) {
      gangs.write(write).subscribe().with(outcome -> bus.send(Addresses.OUTCOMES, outcome));
    } else if (command instanceof Command.StoreHistogram store) {
      queue.put(
          new Write(
              "mix",
              "ConfigMap " + HistogramJson.KEY,
              true,
              HistogramJson.write(store.histogram()),
              0));
    } else if (command instanceof Command.StoreHold hold) {
      queue.put(Write.first("hold/", hold.pod(), StatusCalls.hold(hold)));
    } else if (command instanceof Command.RestoreMarks restore) {
      LOG.warn(
          "Pod {} has lost the marks of its release, which are written again", restore.pod().ref());
      queue.put(
          Write.first(
              "marks/", restore.pod().ref(), StatusCalls.marks(restore.pod(), transport.term())));
    } else if (command instanceof Command.CreateClaim create) {
      claims.create(create).subscribe().with(reply -> created(create, reply));
    } else if (command instanceof Command.Explain explain) {
      conditions.add(explain);
    } else if (command instanceof Command.Retract retract) {
      conditions.drop(retract.subject().uid());
      queue.drop(retract.subject().uid());
    } else if (command instanceof Command.Announce announce) {
      announce(announce, queue);
    } else if (command instanceof Command.ReportIgnored report) {
      if (queue.size() < MAX_QUEUED) {
        ignored.record(report);
      }
    } else if (command instanceof Command.Publish publish) {
      queue.put(Write.first("", publish.subject(), StatusCalls.report(publish)));
    } else if (command instanceof Command.SetFinalizers set) {
      queue.put(
          Write.first(
              "finalizers/",
              set.subject(),
              StatusCalls.finalizers(set.subject(), set.version(), set.finalizers())));
    } else if (command instanceof Command.RecordRejections record) {
      queue.put(Write.first("", record.vm(), StatusCalls.rejections(record)));
    }
  }

  private void created(Command.CreateClaim create, Reply reply) {
    if (!reply.ok() && !reply.conflict()) {
      String cause = "could not create claim " + create.claim().name() + ": " + reply.message();
      LOG.warn("VMI {}: {}", create.vmi(), cause);
      bus.send(Addresses.OUTCOMES, new Outcome.ClaimNotCreated(create.claim(), cause));
    }
  }

  private void announce(Command.Announce announce, WriteQueue queue) {
    if (queue.size() >= MAX_QUEUED) {
      LOG.warn(
          "Too many writes are queued to record this for {}: {}",
          announce.subject(),
          announce.message());
    } else {
      Call event =
          Events.of(
              announce.subject(),
              announce.reason().equals(Command.Announce.BACKFILLED)
                  ? Events.NORMAL
                  : Events.WARNING,
              announce.reason(),
              announce.message());
      queue.put(
          new Write("event/" + announcements++, announce.subject().toString(), false, event, 0));
    }
  }

  private void explain(Command.Explain explain, WriteQueue queue) {
    Ref subject = explain.subject();
    WaitingCondition condition = explain.condition();
    Write replaced = queue.pending(subject.uid());
    boolean first =
        explain.newReason() || condition == null || (replaced != null && replaced.first());
    queue.put(new Write(subject.uid(), subject.toString(), first, StatusCalls.waiting(explain), 0));
    if (explain.newReason() && condition != null) {
      announce(new Command.Announce(subject, condition.reason(), condition.message()), queue);
    }
  }
}
