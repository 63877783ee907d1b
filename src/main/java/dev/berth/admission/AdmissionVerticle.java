package dev.berth.admission;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.KeyPem;
import dev.berth.config.Settings;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.Ciphers;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.SelfSigned;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.PemKeyCertOptions;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.BodyHandler;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves the webhook over HTTPS. Its only writes are the evictions of a drain. */
public final class AdmissionVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(AdmissionVerticle.class);

  /** A review of an update has the object twice, and the API server accepts 3 MiB of each. */
  private static final long MAX_BODY_BYTES = 7L << 20;

  /** How long a busy webhook goes on answering after it is told to stop. */
  private static final Duration LINGER = Duration.ofSeconds(1);

  private final Bus bus;
  private final Function<Context, KubeApi> apis;
  private final Settings settings;
  private boolean certified;
  private boolean closing;
  private long lastReview = System.nanoTime() - LINGER.toNanos();
  private DeviceInjection operator = DeviceInjection.NONE;

  public AdmissionVerticle(Bus bus, Function<Context, KubeApi> apis, Settings settings) {
    this.bus = bus;
    this.apis = apis;
    this.settings = settings;
  }

  @Override
  public Future<?> start() {
    Router router = Router.router(vertx);
    router
        .post()
        .handler(BodyHandler.create(false).setBodyLimit(MAX_BODY_BYTES))
        .handler(this::noteReview);
    KubeApi api = apis.apply(context);
    Lookups lookups = new LiveLookups(bus, api);
    PodAdmission pods =
        new PodAdmission(settings, lookups, () -> settings.sharing().injection(operator));
    bus.listen(Addresses.GPU_OPERATOR, latest -> operator = latest);
    route(router, "/validate/evictions", new ReservationEvictions(api)::review);
    onCreate(router, "/mutate/pods", pods::create);
    onCreate(router, "/mutate/vmis", new VmiAdmission(lookups)::create);
    onCreate(router, "/validate/claims", new ClaimAdmission(lookups)::create);
    // Only earlier charts send edits here; a policy of the current one checks them.
    route(
        router,
        "/validate/pods",
        request ->
            pods.update(
                    request.getString("namespace", ""),
                    request.getJsonObject("oldObject"),
                    request.getJsonObject("object"))
                .now());
    Settings.Admission admission = settings.admission();
    router.errorHandler(
        413, http -> http.response().setStatusCode(413).end("the body is larger than 7 MiB\n"));
    Settings.Listener listener = admission.listener();
    bus.answer(
        Addresses.WEBHOOK_PROBLEMS,
        unused ->
            Future.succeededFuture(
                certified
                    ? List.of()
                    : List.of(
                        "the webhook has no certificate from the Secret " + Webhooks.SECRET_KEY)));
    certified = !admission.usesSecret();
    return vertx
        .executeBlocking(() -> firstCertificate(admission))
        .compose(
            pem ->
                vertx
                    .createHttpServer(tls(pem))
                    .requestHandler(router)
                    .listen(listener.port(), listener.host()))
        .onSuccess(
            server -> {
              bus.listen(Addresses.CERTIFICATE, pair -> serve(server, pair));
              bus.answer(Addresses.CLOSE_WEBHOOK, patience -> close(server, patience));
            })
        .recover(
            failure ->
                Future.failedFuture(
                    "cannot serve the webhook on %s:%d: %s"
                        .formatted(listener.host(), listener.port(), failure.getMessage())));
  }

  private void noteReview(RoutingContext http) {
    lastReview = System.nanoTime();
    if (closing) {
      http.response().putHeader(HttpHeaders.CONNECTION, HttpHeaders.CLOSE);
    }
    http.next();
  }

  /**
   * The API server keeps using a connection after its pod has left the Service, and refuses a pod
   * if that connection is closed under a review. So connections in use are first told to end.
   */
  private Future<Boolean> close(HttpServer server, Duration patience) {
    closing = true;
    boolean busy = !patience.isZero() && System.nanoTime() - lastReview < LINGER.toNanos();
    return vertx
        .timer(busy ? LINGER.toMillis() : 1)
        .compose(lingered -> server.shutdown(patience.toMillis(), TimeUnit.MILLISECONDS))
        .map(true);
  }

  /** One that nobody trusts stands in until the Secret is known. */
  private static PemKeyCertOptions firstCertificate(Settings.Admission admission) {
    return admission.usesSecret()
        ? options(SelfSigned.make(Webhooks.HOST, Webhooks.HOST, Instant.now(), Duration.ZERO))
        : new PemKeyCertOptions()
            .setCertPath(String.valueOf(admission.certFile()))
            .setKeyPath(String.valueOf(admission.keyFile()));
  }

  private void serve(HttpServer server, KeyPem pair) {
    server
        .updateSSLOptions(tls(options(pair)).getSslOptions())
        .onSuccess(updated -> certified = true)
        .onFailure(
            failure ->
                LOG.error(
                    "Cannot serve the certificate in the Secret {}: {}",
                    Webhooks.SECRET_KEY,
                    failure.toString()));
  }

  private static HttpServerOptions tls(PemKeyCertOptions pem) {
    return Ciphers.cheapestFirst(new HttpServerOptions()).setSsl(true).setKeyCertOptions(pem);
  }

  private static PemKeyCertOptions options(KeyPem pair) {
    return new PemKeyCertOptions()
        .setCertValue(Buffer.buffer(pair.certificate()))
        .setKeyValue(Buffer.buffer(pair.key()));
  }

  private void onCreate(
      Router router, String path, BiFunction<String, JsonObject, Uni<Ruling>> rule) {
    route(
        router,
        path,
        request -> rule.apply(request.getString("namespace", ""), request.getJsonObject("object")));
  }

  private void route(Router router, String path, Function<JsonObject, Uni<Ruling>> rule) {
    router
        .post(path)
        .handler(
            http -> {
              JsonObject request = request(http);
              if (request == null) {
                http.response().setStatusCode(400).end("the body is not an AdmissionReview\n");
              } else {
                Uni.createFrom()
                    .deferred(
                        () -> settings.observes() ? Ruling.unchanged().now() : rule.apply(request))
                    .onFailure()
                    .recoverWithItem(failure -> refuse(request, failure))
                    .map(ruling -> response(ruling).put("uid", request.getValue("uid")))
                    .subscribe()
                    .with(
                        response ->
                            http.json(
                                JsonObject.of(
                                    "apiVersion",
                                    "admission.k8s.io/v1",
                                    "kind",
                                    "AdmissionReview",
                                    "response",
                                    response)));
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
  private static Ruling refuse(JsonObject request, Throwable failure) {
    LOG.warn(
        "Refusing {}/{}: {}",
        request.getValue("namespace"),
        request.getValue("name"),
        failure.toString());
    return new Ruling.Refuse(
        (failure instanceof ApiException
                ? "Berth cannot check this now: "
                : "Berth cannot read this object: ")
            + failure.getMessage());
  }

  private static JsonObject refusal(int code, String reason, String message) {
    return JsonObject.of(
        "allowed",
        false,
        "status",
        JsonObject.of("code", code, "reason", reason, "message", message));
  }

  private static JsonObject response(Ruling ruling) {
    if (ruling instanceof Ruling.Refuse refuse) {
      return refusal(400, "BadRequest", refuse.message());
    }
    if (ruling instanceof Ruling.NotYet notYet) {
      return refusal(429, "TooManyRequests", notYet.message());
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
