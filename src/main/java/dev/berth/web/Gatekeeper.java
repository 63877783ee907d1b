package dev.berth.web;

import dev.berth.kube.json.Fields;
import io.vertx.core.Handler;
import io.vertx.core.http.Cookie;
import io.vertx.core.http.CookieSameSite;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;

/** Signs people in and out, and lets through only the requests that they may make. */
record Gatekeeper(Access access) {
  private static final String USER = "berth.user";

  static Access.User user(RoutingContext http) {
    return http.get(USER);
  }

  static void refuse(RoutingContext http, int code, String message) {
    http.response()
        .setStatusCode(code)
        .putHeader("Content-Type", "application/json")
        .end(JsonObject.of("error", message).encode());
  }

  /** For a route that needs the right to view, or also that to act. */
  Handler<RoutingContext> require(boolean acts) {
    return http -> {
      if (!Access.isSameOrigin(http)) {
        refuse(http, 403, "The request comes from another site.");
        return;
      }
      // A request that has been read to its end can no longer become a WebSocket.
      boolean unread = !http.request().isEnded();
      if (unread) {
        http.request().pause();
      }
      access
          .user(Access.token(http))
          .onComplete(
              found -> {
                if (unread) {
                  http.request().resume();
                }
                Access.User user = found.succeeded() ? found.result().orElse(null) : null;
                if (found.failed()) {
                  refuse(
                      http, 503, "The token cannot be checked now: " + found.cause().getMessage());
                } else if (user == null) {
                  refuse(http, 401, "Sign in with a Kubernetes token that is valid.");
                } else if (!user.mayView() || (acts && !user.mayAct())) {
                  refuse(
                      http,
                      403,
                      "%s needs the ClusterRole %s."
                          .formatted(user.name(), acts ? "berth-operator" : "berth-viewer"));
                } else {
                  http.put(USER, user).next();
                }
              });
    };
  }

  static void describe(RoutingContext http) {
    http.json(JsonObject.of("name", user(http).name(), "mayAct", user(http).mayAct()));
  }

  static void signIn(RoutingContext http) {
    http.response().addCookie(cookie(http, Access.token(http)));
    describe(http);
  }

  static void signOut(RoutingContext http) {
    http.response().addCookie(cookie(http, "").setMaxAge(0)).setStatusCode(204).end();
  }

  private static Cookie cookie(RoutingContext http, String token) {
    return Cookie.cookie(Access.COOKIE, token)
        .setPath("/")
        .setHttpOnly(true)
        .setSameSite(CookieSameSite.STRICT)
        .setSecure(Fields.text(http.request().getHeader("Origin")).startsWith("https:"));
  }
}
