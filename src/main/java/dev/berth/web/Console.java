package dev.berth.web;

import dev.berth.bus.Bus;
import dev.berth.config.Settings;
import dev.berth.kube.client.KubeApi;
import dev.berth.web.Gatekeeper.Right;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.BodyHandler;
import java.io.InputStream;
import java.util.Map;
import java.util.Optional;

/** The admin UI: its files, its bridge and its actions, behind sign-in. */
final class Console {
  private static final long MAX_BODY_BYTES = 1 << 20;
  private static final Map<String, String> TYPES =
      Map.of(
          "html", "text/html", "css", "text/css", "js", "text/javascript", "svg", "image/svg+xml");
  private static final Map<String, String> HEADERS =
      Map.of(
          "Content-Security-Policy",
          "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
          "X-Content-Type-Options",
          "nosniff",
          "Referrer-Policy",
          "same-origin",
          "Cache-Control",
          "no-store");

  /** The version is that in the pom. */
  private static final String LIT = "/META-INF/resources/webjars/lit-html/3.3.2/";

  private Console() {}

  static void mount(
      Router router, Vertx vertx, Bus bus, KubeApi api, Settings settings, Activity activity) {
    Access access = new Access(api);
    Gatekeeper gate = new Gatekeeper(access, activity);
    Actions actions = new Actions(bus, activity);
    Staleness staleness = new Staleness(bus, api);
    Questions questions = new Questions(vertx, bus, api, settings, actions, staleness);
    router
        .route()
        .handler(
            http -> {
              HEADERS.forEach(http.response()::putHeader);
              http.next();
            });
    router.get("/").handler(http -> file(http, "/ui/index.html"));
    router
        .getWithRegex("/ui/(?<name>[a-z-]+\\.(?:css|js|svg))")
        .handler(http -> file(http, "/ui/" + http.pathParam("name")));
    router
        .getWithRegex("/ui/lit/(?<name>(?:directives/)?[a-z-]+\\.js)")
        .handler(http -> file(http, LIT + http.pathParam("name")));

    router.route("/eventbus/*").handler(gate.require(Right.VIEW));
    router
        .route("/eventbus/*")
        .handler(
            http -> {
              // SockJS's other transports would let a second request join a socket.
              if (http.normalizedPath().equals("/eventbus/websocket")) {
                http.next();
              } else {
                Gatekeeper.refuse(http, 404, "The bridge is a WebSocket at /eventbus/websocket.");
              }
            });
    router
        .route("/eventbus/*")
        .subRouter(
            new Bridge(vertx, access, new Feed(vertx, bus, settings, activity::json, staleness))
                .router());

    router.route("/api/*").handler(BodyHandler.create(false).setBodyLimit(MAX_BODY_BYTES));
    router.delete("/api/session").handler(Gatekeeper::signOut);
    router
        .get("/api/session")
        .handler(gate.require(Right.VIEW_OR_TENANT))
        .handler(Gatekeeper::describe);
    router
        .post("/api/session")
        .handler(gate.require(Right.VIEW_OR_TENANT))
        .handler(Gatekeeper::signIn);
    router.get("/api/why").handler(gate.require(Right.VIEW_OR_TENANT)).handler(questions::why);
    router
        .get("/api/tenant")
        .handler(gate.require(Right.VIEW_OR_TENANT))
        .handler(questions::tenant);
    router.get("/api/usage").handler(gate.require(Right.VIEW_OR_TENANT)).handler(questions::usage);
    router.post("/api/plan").handler(gate.require(Right.ACT_OR_TENANT)).handler(questions::plan);
    router.post("/api/sync").handler(gate.require(Right.ACT)).handler(actions::sync);
    router.post("/api/retry").handler(gate.require(Right.ACT)).handler(actions::retry);
    router.errorHandler(
        413, http -> Gatekeeper.refuse(http, 413, "The body is larger than the limit of 1 MiB."));
    router.errorHandler(
        400,
        http ->
            Gatekeeper.refuse(
                http, 400, "The request cannot be read. A body must be a JSON object."));
  }

  private static void file(RoutingContext http, String name) {
    http.vertx()
        .executeBlocking(
            () -> {
              try (InputStream in = Console.class.getResourceAsStream(name)) {
                return Optional.ofNullable(in == null ? null : Buffer.buffer(in.readAllBytes()));
              }
            },
            false)
        .onFailure(http::fail)
        .onSuccess(
            content ->
                content.ifPresentOrElse(
                    bytes ->
                        http.response()
                            .putHeader(
                                "Content-Type",
                                TYPES.get(name.replaceFirst(".*\\.", "")) + "; charset=utf-8")
                            .end(bytes),
                    http::next));
  }
}
