package dev.berth.web;

import dev.berth.api.Names;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Unis;
import dev.berth.kube.json.Fields;
import dev.berth.kube.reports.QuotaJson;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.Cookie;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.HostAndPort;
import io.vertx.ext.web.RoutingContext;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Who a request is from, and what they may do. The API server decides both, and Berth keeps no
 * session: the token itself is the cookie, so any replica can serve the next request.
 */
final class Access {
  static final String COOKIE = "berth-token";

  /**
   * A page cannot remove the token's cookie, and sets this one to sign out also while Berth is
   * down.
   */
  static final String SIGNED_OUT = "berth-signed-out";

  /** How long an answer is believed. A revoked right lasts at most this much longer. */
  static final Duration TRUST = Duration.ofSeconds(10);

  private static final int MAX_KNOWN = 1000;
  private static final int MAX_REVIEWS_IN_FLIGHT = 32;
  private static final Pattern TOKEN = Pattern.compile("[\\w.~+/=:-]{1,16384}");

  /** Someone who has signed in. */
  record User(String name, boolean mayView, boolean mayAct, boolean mayViewNamespace) {}

  /** A token, and the namespace that it is asked about; empty for none. */
  private record Asker(String token, String namespace) {}

  private record Answer(Future<Optional<User>> user, long at) {}

  private final KubeApi api;
  private final Map<Asker, Answer> known = new LinkedHashMap<>();
  private int inFlight;

  Access(KubeApi api) {
    this.api = api;
  }

  /** Empty if the request has none. */
  static String token(RoutingContext http) {
    String header = Fields.text(http.request().getHeader("Authorization"));
    Cookie cookie = http.request().getCookie(COOKIE);
    return header.startsWith("Bearer ")
        ? header.substring("Bearer ".length()).strip()
        : cookie == null || http.request().getCookie(SIGNED_OUT) != null ? "" : cookie.getValue();
  }

  /** A browser names the page that a request comes from. Other clients name none. */
  static boolean isSameOrigin(RoutingContext http) {
    String origin = http.request().getHeader("Origin");
    HostAndPort host = http.request().authority();
    return origin == null
        || (host != null
            && origin.replaceFirst("^https?://", "").equalsIgnoreCase(host.toString()));
  }

  /** When a token says that it expires. That is only ever a reason to trust it less. */
  static Optional<Instant> expiry(String token) {
    List<String> parts = List.of(token.split("\\.", -1));
    try {
      Object expires =
          parts.size() != 3
              ? null
              : new JsonObject(Buffer.buffer(Base64.getUrlDecoder().decode(parts.get(1))))
                  .getValue("exp");
      return expires instanceof Number seconds
          ? Optional.of(Instant.ofEpochSecond(Math.max(0, Math.min(seconds.longValue(), 1L << 40))))
          : Optional.empty();
    } catch (IllegalArgumentException | DecodeException notAJwt) {
      return Optional.empty();
    }
  }

  /** Nobody if the token is not valid. It fails if the API server cannot be asked. */
  Future<Optional<User>> user(String token, String namespace) {
    Asker asker = new Asker(token, namespace);
    if (!TOKEN.matcher(token).matches()
        || expiry(token).filter(Instant.now()::isAfter).isPresent()) {
      return Future.succeededFuture(Optional.empty());
    }
    Answer answer = known.get(asker);
    if (answer == null
        || answer.user().failed()
        || System.nanoTime() - answer.at() > TRUST.toNanos()) {
      if (inFlight >= MAX_REVIEWS_IN_FLIGHT) {
        return Future.failedFuture("too many are signing in at once");
      }
      inFlight++;
      answer =
          new Answer(
              Unis.future(review(token, namespace)).onComplete(done -> inFlight--),
              System.nanoTime());
      known.put(asker, answer);
      if (known.size() > MAX_KNOWN) {
        known.remove(known.keySet().iterator().next());
      }
    }
    return answer.user();
  }

  private Uni<Optional<User>> review(String token, String namespace) {
    return ask("authentication.k8s.io/v1", "TokenReview", JsonObject.of("token", token))
        .chain(
            status -> {
              if (!status.getBoolean("authenticated", false)) {
                return Uni.createFrom().item(Optional.empty());
              }
              JsonObject who = status.getJsonObject("user");
              return Uni.combine()
                  .all()
                  .unis(
                      may(who, "get", Names.GROUP, "console", ""),
                      may(who, "update", Names.GROUP, "console", ""),
                      mayView(who, namespace))
                  .with(
                      (view, act, own) ->
                          Optional.of(
                              new User(who.getString("username", ""), view, view && act, own)));
            });
  }

  private Uni<Boolean> mayView(JsonObject who, String namespace) {
    return namespace.isEmpty()
        ? Uni.createFrom().item(false)
        : Uni.combine()
            .all()
            .unis(
                may(who, "get", Names.GROUP, QuotaJson.TYPE.plural(), namespace),
                may(who, "list", "", "pods", namespace))
            .with((quota, pods) -> quota && pods);
  }

  private Uni<Boolean> may(
      JsonObject who, String verb, String group, String resource, String namespace) {
    JsonObject spec =
        JsonObject.of(
            "user",
            who.getValue("username"),
            "uid",
            who.getValue("uid"),
            "groups",
            who.getValue("groups"),
            "extra",
            who.getValue("extra"),
            "resourceAttributes",
            JsonObject.of(
                "group", group, "resource", resource, "verb", verb, "namespace", namespace));
    return ask("authorization.k8s.io/v1", "SubjectAccessReview", spec)
        .map(status -> status.getBoolean("allowed", false));
  }

  private Uni<JsonObject> ask(String apiVersion, String kind, JsonObject spec) {
    return api.send(
            Call.create(
                ApiPaths.collection(apiVersion, "", kind.toLowerCase(Locale.ROOT) + "s"),
                JsonObject.of("apiVersion", apiVersion, "kind", kind, "spec", spec)))
        .map(
            reply ->
                reply.orFail("check the token").json().getJsonObject("status", new JsonObject()));
  }
}
