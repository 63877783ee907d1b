package dev.berth.web;

import static java.util.Objects.requireNonNullElse;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.Settings;
import dev.berth.core.explain.TenantViews;
import dev.berth.core.model.Key;
import dev.berth.core.report.Forecast;
import dev.berth.core.report.ForecastRows;
import dev.berth.core.report.UsageReport;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Unis;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Jsons;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import dev.berth.kube.manifests.Documents;
import dev.berth.kube.manifests.InputException;
import dev.berth.kube.manifests.Scenario;
import dev.berth.kube.reports.UsageCsv;
import dev.berth.kube.reports.UsageJson;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.time.Duration;
import java.time.Instant;
import java.time.YearMonth;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Answers from a snapshot, off the event loop. A tenant's answers rest only on what it could read
 * itself.
 */
final class Questions {
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final int MAX_QUESTIONS = 8;

  /** One thread, so that no question delays the metrics or the pages, and what waits for it. */
  private static final class Worker {
    final WorkerExecutor thread;
    int questions;

    Worker(Vertx vertx, String name) {
      thread = vertx.createSharedWorkerExecutor(name, 1);
    }
  }

  private final Bus bus;
  private final KubeApi api;
  private final Settings settings;
  private final Actions actions;
  private final Staleness staleness;
  private final Worker operators;

  /** Tenants hold up no operator, and their plans hold up nobody's page. */
  private final Worker tenants;

  private final Worker tenantsPlans;

  Questions(
      Vertx vertx, Bus bus, KubeApi api, Settings settings, Actions actions, Staleness staleness) {
    this.bus = bus;
    this.api = api;
    this.settings = settings;
    this.actions = actions;
    this.staleness = staleness;
    operators = new Worker(vertx, "berth-questions");
    tenants = new Worker(vertx, "berth-tenants");
    tenantsPlans = new Worker(vertx, "berth-tenant-plans");
  }

  void why(RoutingContext http) {
    Function<String, String> given = name -> Fields.text(http.queryParams().get(name));
    Key key = new Key(given.apply("namespace"), given.apply("name"));
    String kind = given.apply("kind");
    String tenant = Gatekeeper.tenant(http);
    reply(
        http,
        answer(
            tenant.isEmpty() ? operators : tenants,
            tenant,
            scenario ->
                Jsons.of(
                    scenario
                        .survey()
                        .explain(kind, key, tenant.isEmpty())
                        .orElseThrow(
                            () -> new InputException("there is no " + kind + " " + key)))));
  }

  /** One namespace, as its tenant sees it. */
  void tenant(RoutingContext http) {
    String namespace = Gatekeeper.namespace(http);
    reply(
        http,
        namespace.isEmpty()
            ? Future.failedFuture(new InputException("name a namespace"))
            : answer(
                    tenants,
                    namespace,
                    scenario -> Jsons.of(TenantViews.status(scenario.survey(), namespace)))
                .compose(
                    status ->
                        staleness.problems().map(problems -> status.put("problems", problems))));
  }

  void plan(RoutingContext http) {
    JsonObject body = Actions.body(http);
    String manifest = Trees.string(body, "manifest");
    String cordon = Trees.string(body, "cordon");
    String tenant = Gatekeeper.tenant(http);
    String usual = requireNonNullElse(Fields.nonEmpty(Gatekeeper.namespace(http)), "default");
    Future<JsonObject> forecast =
        (tenant.isEmpty() ? priorityClasses() : Future.succeededFuture(List.<Document>of()))
            .compose(
                classes ->
                    answer(
                        tenant.isEmpty() ? operators : tenantsPlans,
                        tenant,
                        scenario -> {
                          List<Document> documents = Documents.parse("manifest", manifest);
                          if (documents.isEmpty() && cordon.isEmpty()) {
                            throw new InputException(
                                "There is nothing to try: paste a manifest"
                                    + (tenant.isEmpty() ? ", or name a node." : "."));
                          }
                          classes.forEach(each -> scenario.add(each, ""));
                          documents.forEach(document -> scenario.apply(document, usual));
                          if (!cordon.isEmpty()) {
                            scenario.cordon(cordon);
                          }
                          Forecast found = scenario.forecast();
                          return Jsons.of(found).mergeIn(Jsons.of(ForecastRows.of(found)));
                        }));
    reply(
        http,
        forecast.andThen(
            done ->
                actions.log(
                    http,
                    "What-if",
                    cordon.isEmpty() ? "a manifest" : "node " + cordon + " cordoned",
                    done.succeeded() ? "" : String.valueOf(done.cause().getMessage()))));
  }

  void usage(RoutingContext http) {
    Optional<YearMonth> month =
        UsageJson.month(Fields.text(http.queryParams().get("month")), Instant.now());
    if (month.isEmpty()) {
      Gatekeeper.refuse(http, 400, "The month must be such as 2026-11.");
      return;
    }
    String namespace = Gatekeeper.namespace(http);
    Future<UsageReport> report =
        Unis.future(api.send(UsageJson.list(month.get())))
            .compose(
                reply ->
                    (Gatekeeper.tenant(http).isEmpty() ? operators : tenants)
                        .thread.executeBlocking(
                            () ->
                                UsageJson.report(
                                    month.get(),
                                    reply.orFail("list the GPUUsages").json(),
                                    namespace)));
    if ("csv".equals(http.queryParams().get("format"))) {
      report
          .onFailure(failure -> fail(http, failure))
          .onSuccess(
              found ->
                  http.response()
                      .putHeader("Content-Type", "text/csv; charset=utf-8")
                      .putHeader(
                          "Content-Disposition",
                          "attachment; filename=gpu-hours-" + found.month() + ".csv")
                      .end(UsageCsv.of(found)));
    } else {
      reply(http, report.map(Jsons::of));
    }
  }

  /** No decision needs them, so they are not watched. */
  private Future<List<Document>> priorityClasses() {
    return Unis.future(api.send(Call.get(DocumentFacts.PRIORITY_CLASS.collection(""))))
        .map(
            reply -> {
              JsonArray items =
                  reply.orFail("list the PriorityClasses").json().getJsonArray("items");
              return IntStream.range(0, items.size())
                  .mapToObj(
                      i ->
                          new Document(
                              "the cluster",
                              items
                                  .getJsonObject(i)
                                  .put("kind", DocumentFacts.PRIORITY_CLASS.kind())))
                  .toList();
            });
  }

  private Future<JsonObject> answer(
      Worker worker, String namespace, Function<Scenario, JsonObject> question) {
    if (worker.questions >= MAX_QUESTIONS) {
      return Future.failedFuture(
          new HttpException(429, "Berth is busy with other questions. Try again."));
    }
    worker.questions++;
    return bus.ask(Addresses.SNAPSHOT, -1L, PATIENCE)
        .compose(
            snapshot ->
                worker.thread.executeBlocking(
                    () ->
                        question.apply(
                            new Scenario(
                                    namespace.isEmpty()
                                        ? snapshot.facts()
                                        : TenantViews.visibleIn(namespace, snapshot.facts()),
                                    settings,
                                    Instant.now())
                                .live(namespace)
                                .within(PATIENCE))))
        .andThen(done -> worker.questions--);
  }

  private static void reply(RoutingContext http, Future<JsonObject> answer) {
    answer.onSuccess(http::json).onFailure(failure -> fail(http, failure));
  }

  private static void fail(RoutingContext http, Throwable failure) {
    if (failure instanceof HttpException busy) {
      Gatekeeper.refuse(http, busy.getStatusCode(), busy.getPayload());
    } else {
      Gatekeeper.refuse(
          http,
          failure instanceof InputException ? 400 : 503,
          String.valueOf(failure.getMessage()));
    }
  }
}
