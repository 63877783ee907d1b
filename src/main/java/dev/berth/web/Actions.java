package dev.berth.web;

import static java.util.Objects.requireNonNullElse;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.Settings;
import dev.berth.core.commands.OperatorRequest;
import dev.berth.core.model.Key;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Documents;
import dev.berth.kube.manifests.InputException;
import dev.berth.kube.manifests.Scenario;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What the page can ask for. Questions are answered from a snapshot, one at a time and off the
 * loop.
 */
final class Actions {
  private static final Logger LOG = LoggerFactory.getLogger(Actions.class);
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final int MAX_QUESTIONS = 8;

  /** A thread of their own, so that no question delays the metrics or the pages. */
  private final WorkerExecutor worker;

  private final Bus bus;
  private final Settings settings;
  private final Activity activity;
  private int questions;

  Actions(Vertx vertx, Bus bus, Settings settings, Activity activity) {
    worker = vertx.createSharedWorkerExecutor("berth-questions", 1);
    this.bus = bus;
    this.settings = settings;
    this.activity = activity;
  }

  void why(RoutingContext http) {
    Function<String, String> given = name -> Fields.text(http.queryParams().get(name));
    Key key = new Key(given.apply("namespace"), given.apply("name"));
    String kind = given.apply("kind");
    answer(
        http,
        scenario ->
            scenario
                .survey()
                .explain(kind, key, true)
                .orElseThrow(() -> new InputException("there is no " + kind + " " + key)));
  }

  void plan(RoutingContext http) {
    JsonObject body = body(http);
    String manifest = Trees.string(body, "manifest");
    String cordon = Trees.string(body, "cordon");
    log(http, "What-if", cordon.isEmpty() ? "a manifest" : "node " + cordon + " cordoned");
    answer(
        http,
        scenario -> {
          Documents.parse("manifest", manifest)
              .forEach(document -> scenario.add(document, "default"));
          if (!cordon.isEmpty()) {
            scenario.cordon(cordon);
          }
          return scenario.forecast();
        });
  }

  void sync(RoutingContext http) {
    String group = Trees.string(body(http), "group");
    String node = Trees.string(body(http), "node");
    nudge(
        http,
        "Sync",
        group.isEmpty() ? "node " + node : "group " + group,
        group.isEmpty()
            ? new OperatorRequest.SyncNode(node)
            : new OperatorRequest.SyncGroup(group));
  }

  void retry(RoutingContext http) {
    JsonObject body = body(http);
    OperatorRequest.Retry retry =
        new OperatorRequest.Retry(
            Trees.string(body, "kind"),
            new Key(Trees.string(body, "namespace"), Trees.string(body, "name")));
    nudge(http, "Retry", retry.kind() + " " + retry.key(), retry);
  }

  private void nudge(RoutingContext http, String what, String subject, OperatorRequest nudge) {
    log(http, what, subject);
    bus.ask(Addresses.NUDGE, nudge, PATIENCE)
        .onFailure(failure -> Gatekeeper.refuse(http, 409, String.valueOf(failure.getMessage())))
        .onSuccess(
            found -> {
              if (found) {
                http.json(JsonObject.of("done", what + " of " + subject + " has begun."));
              } else {
                Gatekeeper.refuse(http, 404, "There is nothing to do for " + subject + ".");
              }
            });
  }

  private void answer(RoutingContext http, Function<Scenario, Record> question) {
    if (questions >= MAX_QUESTIONS) {
      Gatekeeper.refuse(http, 429, "Berth is busy with other questions. Try again.");
      return;
    }
    questions++;
    bus.ask(Addresses.SNAPSHOT, -1L, PATIENCE)
        .compose(
            snapshot ->
                worker.executeBlocking(
                    () ->
                        Jsons.of(
                            question.apply(
                                new Scenario(snapshot.facts(), settings, Instant.now())
                                    .within(PATIENCE)))))
        .onComplete(done -> questions--)
        .onSuccess(http::json)
        .onFailure(
            failure ->
                Gatekeeper.refuse(
                    http,
                    failure instanceof InputException ? 400 : 503,
                    String.valueOf(failure.getMessage())));
  }

  private void log(RoutingContext http, String what, String subject) {
    String user = plain(Gatekeeper.user(http).name());
    LOG.info("{} for {}, asked by {}", what, plain(subject), user);
    activity.add(what, plain(subject), "asked by " + user);
  }

  /** One line of a bounded length. */
  private static String plain(String text) {
    return text.substring(0, Math.min(text.length(), 400)).replaceAll("\\p{Cc}", " ");
  }

  private static JsonObject body(RoutingContext http) {
    try {
      return requireNonNullElse(http.body().asJsonObject(), new JsonObject());
    } catch (DecodeException | ClassCastException e) {
      throw new HttpException(400, "The body must be a JSON object.", e);
    }
  }
}
