package dev.berth.web;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.bus.Snapshot;
import dev.berth.config.Settings;
import dev.berth.core.explain.ClusterSnapshot;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Publishes what has changed, while anyone is looking. It surveys intake's facts on a worker
 * thread, so neither the size of the cluster nor a browser costs placement anything.
 */
final class Feed {
  /** A browser may hear this address, and send to the other. */
  static final String CHANGES = "ui.changes";

  static final String SNAPSHOT = "ui.snapshot";

  private static final Logger LOG = LoggerFactory.getLogger(Feed.class);
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  private record Step(long revision, Views views, JsonObject changes) {}

  private final Vertx vertx;
  private final Bus bus;
  private final Settings settings;
  private final Supplier<JsonObject> activity;
  private final Staleness staleness;
  private Views views = Views.NONE;
  private long revision = -1;
  private int watchers;
  private boolean running;
  private Promise<Void> current = Promise.promise();

  Feed(
      Vertx vertx, Bus bus, Settings settings, Supplier<JsonObject> activity, Staleness staleness) {
    this.staleness = staleness;
    this.vertx = vertx;
    this.bus = bus;
    this.settings = settings;
    this.activity = activity;
    vertx
        .eventBus()
        .localConsumer(
            SNAPSHOT,
            request -> current.future().compose(ready -> snapshot()).onSuccess(request::reply));
  }

  void watch(int change) {
    watchers += change;
    if (!running && watchers > 0) {
      running = true;
      tick();
    }
  }

  private Future<JsonObject> snapshot() {
    Views now = views;
    long at = revision;
    return vertx
        .executeBlocking(() -> now.since(Views.NONE).put("to", at), false)
        .map(all -> all.put("activity", activity.get()));
  }

  private void tick() {
    if (watchers == 0) {
      running = false;
      views = Views.NONE;
      revision = -1;
      current = Promise.promise();
      return;
    }
    long start = System.nanoTime();
    Views before = views;
    bus.ask(Addresses.SNAPSHOT, revision, PATIENCE)
        .compose(
            snapshot ->
                snapshot.revision() == revision
                    ? Future.succeededFuture(new Step(revision, before, before.since(before)))
                    : vertx.executeBlocking(() -> step(snapshot, before), false))
        .compose(step -> staleness.problems().onSuccess(problems -> publish(step, problems)))
        .onFailure(
            failure -> LOG.warn("The UI cannot be brought up to date: {}", failure.toString()))
        .onComplete(done -> vertx.setTimer(Snapshot.restMillis(start), id -> tick()));
  }

  private Step step(Snapshot snapshot, Views before) {
    Views now =
        Views.of(
            new ClusterSnapshot(snapshot.facts(), settings.rules(), settings::policy, Instant.now())
                .overview());
    return new Step(snapshot.revision(), now, now.since(before.lists().isEmpty() ? now : before));
  }

  /** It goes out also when nothing has changed, so that the page can tell that it is not stale. */
  private void publish(Step step, List<String> problems) {
    vertx
        .eventBus()
        .publish(
            CHANGES,
            step.changes()
                .put("from", revision)
                .put("to", step.revision())
                .put("problems", problems)
                .put("activity", activity.get()));
    views = step.views();
    revision = step.revision();
    current.tryComplete();
  }
}
