package dev.berth.web;

import dev.berth.kube.json.Fields;
import io.vertx.core.Handler;
import io.vertx.core.http.Cookie;
import io.vertx.core.http.CookieSameSite;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import java.util.Optional;
import java.util.regex.Pattern;

/** Signs people in and out, and lets through only the requests that they may make. */
record Gatekeeper(Access access, Activity activity) {
  /**
   * What a route needs. The role view in the namespace that the request names stands in for all but
   * the first two.
   */
  enum Right {
    VIEW,
    ACT,
    VIEW_OR_TENANT,
    ACT_OR_TENANT
  }

  private static final String USER = "berth.user";
  private static final String TENANT = "berth.tenant";
  private static final Pattern NAMESPACE = Pattern.compile("[-a-z0-9]{1,63}");

  static Access.User user(RoutingContext http) {
    return http.get(USER);
  }

  /** The only namespace that a request may see; empty if it may see all. */
  static String tenant(RoutingContext http) {
    return http.get(TENANT);
  }

  /** Empty if the request names none. */
  static String namespace(RoutingContext http) {
    return Optional.ofNullable(http.queryParams().get("namespace"))
        .filter(NAMESPACE.asMatchPredicate())
        .orElse("");
  }

  static void refuse(RoutingContext http, int code, String message) {
    refuse(http, code, JsonObject.of("error", message));
  }

  private static void refuse(RoutingContext http, int code, JsonObject body) {
    http.response()
        .setStatusCode(code)
        .putHeader("Content-Type", "application/json")
        .end(body.encode());
  }

  Handler<RoutingContext> require(Right right) {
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
          .user(
              Access.token(http), right == Right.VIEW || right == Right.ACT ? "" : namespace(http))
          .onComplete(
              found -> {
                if (unread) {
                  http.request().resume();
                }
                if (found.failed()) {
                  refuse(
                      http, 503, "The token cannot be checked now: " + found.cause().getMessage());
                } else if (found.result().isEmpty()) {
                  if (http.request().getCookie(Access.SIGNED_OUT) != null) {
                    forgetToken(http);
                  }
                  refuse(http, 401, "Sign in with a Kubernetes token that is valid.");
                } else {
                  admit(http, found.result().get(), right);
                }
              });
    };
  }

  private void admit(RoutingContext http, Access.User user, Right right) {
    boolean acts = right == Right.ACT || right == Right.ACT_OR_TENANT;
    boolean everywhere = acts ? user.mayAct() : user.mayView();
    if (everywhere || user.mayViewNamespace()) {
      http.put(USER, user).put(TENANT, everywhere ? "" : namespace(http)).next();
      return;
    }
    String message =
        "%s needs the ClusterRole %s%s."
            .formatted(
                user.name(),
                acts ? "berth-operator" : "berth-viewer",
                right == Right.VIEW || right == Right.ACT
                    ? ""
                    : ", or the role view in "
                        + (namespace(http).isEmpty()
                            ? "a namespace that it names"
                            : "the namespace " + namespace(http)));
    if (acts && user.mayView()) {
      activity.refused(http.normalizedPath().replaceFirst(".*/", ""), user.name(), message);
    }
    // The page tries the namespace of a service account next.
    refuse(http, 403, JsonObject.of("error", message, "user", user.name()));
  }

  static void describe(RoutingContext http) {
    http.json(
        JsonObject.of(
            "name", user(http).name(), "mayAct", user(http).mayAct(), "namespace", tenant(http)));
  }

  static void signIn(RoutingContext http) {
    http.response()
        .addCookie(cookie(http, Access.token(http)))
        .addCookie(Cookie.cookie(Access.SIGNED_OUT, "").setPath("/").setMaxAge(0));
    describe(http);
  }

  static void signOut(RoutingContext http) {
    forgetToken(http);
    http.response().setStatusCode(204).end();
  }

  private static void forgetToken(RoutingContext http) {
    http.response().addCookie(cookie(http, "").setMaxAge(0));
  }

  private static Cookie cookie(RoutingContext http, String token) {
    return Cookie.cookie(Access.COOKIE, token)
        .setPath("/")
        .setHttpOnly(true)
        .setSameSite(CookieSameSite.STRICT)
        .setSecure(Fields.text(http.request().getHeader("Origin")).startsWith("https:"));
  }
}
