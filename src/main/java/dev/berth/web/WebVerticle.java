package dev.berth.web;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.bus.WatchProblem;
import dev.berth.config.Settings;
import dev.berth.core.report.Summary;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Transport;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.http.HttpServer;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Serves the UI, {@code /metrics}, {@code /healthz} and {@code /readyz}. */
public final class WebVerticle extends VerticleBase {
  private static final Duration PATIENCE = Duration.ofSeconds(5);
  private static final String TEXT = "text/plain; charset=utf-8";

  private final Bus bus;
  private final List<Settings.Listener> listeners;
  private final PrometheusMeterRegistry meters;
  private final PlacementGauges gauges;
  private final MultiGauge watchesDown;
  private final AtomicInteger port = new AtomicInteger();

  /** What the UI needs. A binder alone has none. */
  public record Ui(Settings settings, Transport transport) {}

  private final BooleanSupplier leading;
  private final @Nullable Ui ui;

  public WebVerticle(
      Bus bus,
      List<Settings.Listener> listeners,
      PrometheusMeterRegistry meters,
      BooleanSupplier leading,
      @Nullable Ui ui) {
    this.leading = leading;
    this.ui = ui;
    this.bus = bus;
    this.listeners = listeners;
    this.meters = meters;
    gauges = new PlacementGauges(meters);
    watchesDown =
        MultiGauge.builder("berth.watch.down")
            .description("Whether a kind is being listed, or cannot be watched")
            .register(meters);
  }

  /** The port that it listens on, once started. */
  public int port() {
    return port.get();
  }

  @Override
  public Future<?> start() {
    Router router = Router.router(vertx);
    router.get("/healthz").handler(http -> report(http, summary().map(List.of())));
    router.get("/readyz").handler(http -> report(http, problems()));
    router.get("/metrics").handler(this::metrics);
    Activity activity =
        new Activity(vertx, bus, meters, leading, ui != null && ui.settings().observes());
    if (ui != null) {
      Console.mount(
          router, vertx, bus, KubeApi.urgent(ui.transport(), context, 8), ui.settings(), activity);
    }
    return Future.all(listeners.stream().map(listener -> listen(listener, router)).toList())
        .onSuccess(
            servers ->
                servers.<HttpServer>list().stream()
                    .findFirst()
                    .ifPresent(first -> port.set(first.actualPort())));
  }

  private Future<HttpServer> listen(Settings.Listener listener, Router router) {
    return vertx
        .createHttpServer()
        .requestHandler(router)
        .listen(listener.port(), listener.host())
        .recover(
            failure ->
                Future.failedFuture(
                    "cannot listen on %s:%d: %s"
                        .formatted(listener.host(), listener.port(), failure.getMessage())));
  }

  private Future<List<String>> problems() {
    return bus.ask(Addresses.WATCH_PROBLEMS, true, PATIENCE)
        .map(WatchProblem::blocking)
        .compose(
            found ->
                found.isEmpty() && ui != null && ui.settings().servesWebhook()
                    ? bus.ask(Addresses.WEBHOOK_PROBLEMS, true, PATIENCE)
                    : Future.succeededFuture(found));
  }

  private Future<Summary> summary() {
    return bus.ask(Addresses.SUMMARY, true, PATIENCE);
  }

  /** The other metrics matter most when placement does not answer, so they are served anyway. */
  private void metrics(RoutingContext http) {
    Future.join(
            summary().onSuccess(gauges::update),
            bus.ask(Addresses.WATCH_PROBLEMS, true, PATIENCE).onSuccess(this::showWatches))
        .transform(unused -> vertx.executeBlocking(meters::scrape, false))
        .onSuccess(
            text ->
                http.response()
                    .putHeader("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
                    .end(text))
        .onFailure(http::fail);
  }

  private void showWatches(List<WatchProblem> problems) {
    Set<String> down = problems.stream().map(WatchProblem::resource).collect(Collectors.toSet());
    watchesDown.register(
        Stream.concat(Stream.of("pods"), down.stream())
            .distinct()
            .map(
                resource ->
                    MultiGauge.Row.of(
                        Tags.of("resource", resource), down.contains(resource) ? 1 : 0))
            .toList(),
        true);
  }

  private static void report(RoutingContext http, Future<List<String>> problems) {
    problems
        .otherwise(failure -> List.of(String.valueOf(failure.getMessage())))
        .onSuccess(
            found ->
                reply(
                    http,
                    found.isEmpty() ? 200 : 503,
                    found.isEmpty() ? "ok\n" : String.join("\n", found) + "\n"));
  }

  private static void reply(RoutingContext http, int code, String text) {
    http.response()
        .setStatusCode(code)
        .putHeader("Content-Type", TEXT)
        .putHeader("X-Content-Type-Options", "nosniff")
        .end(text);
  }
}
