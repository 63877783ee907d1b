package dev.berth.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.Key;
import dev.berth.sandbox.Sandbox;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import io.vertx.core.json.pointer.JsonPointer;
import io.vertx.core.net.PemKeyCertOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Base64;
import java.util.List;
import java.util.function.Function;

/** Another project's mutating webhook, which sees Berth's updates of pods. */
public final class OtherWebhook implements AutoCloseable {
  /** What it does to an update. */
  public enum Act {
    NOTHING,
    DROP_LABELS,
    DROP_ANNOTATIONS,
    DROP_MEMBERSHIP,
    DROP_PIN,
    KEEP_GATE,
    UNDO_ALL,
    REFUSE,
    HANG
  }

  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private final KubernetesClient admin;
  private final HasMetadata configuration;
  private volatile Function<Key, Act> acts = pod -> Act.NOTHING;
  private volatile boolean called;

  /** Returns once the API server calls it. */
  public OtherWebhook(Sandbox sandbox, int timeoutSeconds) throws IOException {
    admin = sandbox.admin();
    PemKeyCertOptions pem =
        new PemKeyCertOptions()
            .setCertPath(sandbox.webhookCert().toString())
            .setKeyPath(sandbox.webhookKey().toString());
    int port =
        vertx
            .createHttpServer(new HttpServerOptions().setSsl(true).setKeyCertOptions(pem))
            .requestHandler(
                http ->
                    http.body()
                        .onSuccess(
                            body -> review(http, body.toJsonObject().getJsonObject("request"))))
            .listen(0, "127.0.0.1")
            .await()
            .actualPort();
    configuration =
        admin
            .resource(
                """
        apiVersion: admissionregistration.k8s.io/v1
        kind: MutatingWebhookConfiguration
        metadata: {name: other}
        webhooks:
        - name: other.example.com
          admissionReviewVersions: [v1]
          sideEffects: None
          timeoutSeconds: %d
          clientConfig: {url: 'https://127.0.0.1:%d', caBundle: %s}
          rules: [{apiGroups: [''], apiVersions: [v1], operations: [UPDATE], resources: [pods, namespaces]}]
          matchConditions: [{name: berth, expression: "request.userInfo.username.endsWith(':berth') || request.dryRun"}]
        """
                    .formatted(
                        timeoutSeconds,
                        port,
                        Base64.getEncoder()
                            .encodeToString(Files.readAllBytes(sandbox.webhookCert()))))
            .create();
    TestCluster.eventually(
        () -> {
          admin.resource(admin.namespaces().withName("default").get()).dryRun().update();
          assertThat(called).isTrue();
        });
  }

  public void does(Function<Key, Act> byPod) {
    acts = byPod;
  }

  private void review(HttpServerRequest http, JsonObject request) {
    called = true;
    Act act =
        request.getBoolean("dryRun")
            ? Act.NOTHING
            : acts.apply(new Key(request.getString("namespace"), request.getString("name")));
    JsonObject response =
        JsonObject.of(
            "uid",
            request.getString("uid"),
            "allowed",
            act != Act.REFUSE,
            "status",
            JsonObject.of("code", 403, "message", "not this pod"));
    JsonArray patch = new JsonArray();
    for (String path : undone(act)) {
      JsonPointer pointer = JsonPointer.from(path);
      Object before = pointer.queryJson(request.getJsonObject("oldObject"));
      if (before != null) {
        patch.add(JsonObject.of("op", "add", "path", path, "value", before));
      } else if (pointer.queryJson(request.getJsonObject("object")) != null) {
        patch.add(JsonObject.of("op", "remove", "path", path));
      }
    }
    if (!patch.isEmpty()) {
      response
          .put("patchType", "JSONPatch")
          .put("patch", Base64.getEncoder().encodeToString(patch.toBuffer().getBytes()));
    }
    if (act != Act.HANG) {
      http.response()
          .end(
              JsonObject.of(
                      "apiVersion",
                      "admission.k8s.io/v1",
                      "kind",
                      "AdmissionReview",
                      "response",
                      response)
                  .encode());
    }
  }

  private static List<String> undone(Act act) {
    return switch (act) {
      case DROP_LABELS -> List.of("/metadata/labels");
      case DROP_ANNOTATIONS -> List.of("/metadata/annotations");
      case DROP_MEMBERSHIP -> List.of("/metadata/annotations/berth.dev~1released-for");
      case DROP_PIN -> List.of("/spec/affinity");
      case KEEP_GATE -> List.of("/spec/schedulingGates");
      case UNDO_ALL -> List.of("/metadata/labels", "/metadata/annotations", "/spec");
      case NOTHING, REFUSE, HANG -> List.of();
    };
  }

  /** The API server may call it a moment longer, and Berth then tries again. */
  @Override
  public void close() {
    admin.resource(configuration).delete();
    vertx.close().await();
  }
}
