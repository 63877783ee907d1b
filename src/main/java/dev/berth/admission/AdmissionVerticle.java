package dev.berth.admission;

import dev.berth.config.Settings;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.PemKeyCertOptions;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.BodyHandler;
import java.util.Base64;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves the webhook over HTTPS. It writes nothing. */
public final class AdmissionVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(AdmissionVerticle.class);

  /** A review of an update has the object twice, and the API server accepts 3 MiB of each. */
  private static final long MAX_BODY_BYTES = 7L << 20;

  private final Settings.Admission settings;
  private final PodAdmission pods;

  public AdmissionVerticle(Settings settings) {
    this.settings = settings.admission();
    pods = new PodAdmission(settings);
  }

  @Override
  public Future<?> start() {
    Router router = Router.router(vertx);
    router.post().handler(BodyHandler.create(false).setBodyLimit(MAX_BODY_BYTES));
    route(
        router,
        "/mutate/pods",
        request ->
            pods.create(request.getString("namespace", ""), request.getJsonObject("object")));
    route(
        router,
        "/validate/pods",
        request ->
            pods.update(
                request.getString("namespace", ""),
                request.getJsonObject("oldObject"),
                request.getJsonObject("object")));
    router.errorHandler(
        413, http -> http.response().setStatusCode(413).end("the body is larger than 7 MiB\n"));
    PemKeyCertOptions pem =
        new PemKeyCertOptions()
            .setCertPath(String.valueOf(settings.certFile()))
            .setKeyPath(String.valueOf(settings.keyFile()));
    Settings.Listener listener = settings.listener();
    return vertx
        .createHttpServer(new HttpServerOptions().setSsl(true).setKeyCertOptions(pem))
        .requestHandler(router)
        .listen(listener.port(), listener.host())
        .recover(
            failure ->
                Future.failedFuture(
                    "cannot serve the webhook on %s:%d: %s"
                        .formatted(listener.host(), listener.port(), failure.getMessage())));
  }

  private static void route(Router router, String path, Function<JsonObject, Ruling> rule) {
    router
        .post(path)
        .handler(
            http -> {
              JsonObject request = request(http);
              if (request == null) {
                http.response().setStatusCode(400).end("the body is not an AdmissionReview\n");
              } else {
                JsonObject response =
                    response(judge(rule, request)).put("uid", request.getValue("uid"));
                http.json(
                    JsonObject.of(
                        "apiVersion",
                        "admission.k8s.io/v1",
                        "kind",
                        "AdmissionReview",
                        "response",
                        response));
              }
            });
  }

  private static @Nullable JsonObject request(RoutingContext http) {
    try {
      JsonObject review = http.body().asJsonObject();
      return review == null ? null : review.getJsonObject("request");
    } catch (DecodeException | ClassCastException e) {
      return null;
    }
  }

  /** The API server validates after it has asked, so an object can be malformed here. */
  private static Ruling judge(Function<JsonObject, Ruling> rule, JsonObject request) {
    try {
      return rule.apply(request);
    } catch (RuntimeException e) {
      LOG.warn(
          "Refusing {}/{}, which cannot be read: {}",
          request.getValue("namespace"),
          request.getValue("name"),
          e.toString());
      return new Ruling.Refuse("Berth cannot read this object: " + e.getMessage());
    }
  }

  private static JsonObject response(Ruling ruling) {
    if (ruling instanceof Ruling.Refuse refuse) {
      return JsonObject.of(
          "allowed",
          false,
          "status",
          JsonObject.of("code", 400, "reason", "BadRequest", "message", refuse.message()));
    }
    Ruling.Allow allow = (Ruling.Allow) ruling;
    JsonObject response = JsonObject.of("allowed", true, "warnings", allow.warnings());
    if (!allow.patch().isEmpty()) {
      response
          .put("patchType", "JSONPatch")
          .put("patch", Base64.getEncoder().encodeToString(allow.patch().toBuffer().getBytes()));
    }
    return response;
  }
}
