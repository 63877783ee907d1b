package dev.berth.registration;

import dev.berth.api.Names;
import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.config.Settings;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Transport;
import dev.berth.kube.client.Unis;
import dev.berth.kube.json.Trees;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs on every replica, since each serves the webhook and none can wait for a leader. Every write
 * names the version that it replaces, so replicas cannot undo each other's.
 */
public final class RegistrationVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(RegistrationVerticle.class);
  private static final long RETRY_MILLIS = 2000;

  private final Bus bus;
  private final Transport transport;
  private final Settings.Admission settings;

  /** By kind. One that has not been listed yet is absent, and one that does not exist is empty. */
  private final Map<String, JsonObject> objects = new HashMap<>();

  private List<String> resources = List.of();
  private Keyring keyring = Keyring.EMPTY;
  private boolean busy;
  private boolean changed;
  private long timer = -1;
  private String lastProblem = "";

  public RegistrationVerticle(Bus bus, Transport transport, Settings.Admission settings) {
    this.bus = bus;
    this.transport = transport;
    this.settings = settings;
  }

  @Override
  public Future<?> start() {
    KubeApi api = KubeApi.background(transport, context, 4);
    bus.listen(
        Addresses.REGISTERED,
        seen -> {
          objects.put(seen.kind(), seen.object());
          if (seen.kind().equals(Webhooks.SECRET.kind())) {
            keyring = Keyring.read(seen.object());
            Optional.ofNullable(keyring.current())
                .ifPresent(pair -> bus.send(Addresses.CERTIFICATE, pair));
          }
          reconcile(api);
        });
    bus.listen(
        Addresses.GPU_RESOURCES,
        latest -> {
          resources = latest;
          reconcile(api);
        });
    return Future.succeededFuture();
  }

  private void reconcile(KubeApi api) {
    changed = busy;
    if (busy) {
      return;
    }
    busy = true;
    vertx.cancelTimer(timer);
    List<Uni<Boolean>> writes = new ArrayList<>(List.of(rotate(api)));
    Webhooks.CONFIGURATIONS.forEach(type -> writes.add(correct(api, type)));
    Uni.join()
        .all(writes)
        .andFailFast()
        .onFailure()
        .recoverWithItem(failure -> List.of(complain(failure.toString())))
        .subscribe()
        .with(
            written -> {
              busy = false;
              if (changed) {
                reconcile(api);
              } else if (written.contains(false)) {
                timer = vertx.setTimer(RETRY_MILLIS, id -> reconcile(api));
              } else if (settings.makesCertificate()) {
                long millis =
                    Duration.between(Instant.now(), keyring.due(settings.rotateEvery())).toMillis();
                timer = vertx.setTimer(Math.max(RETRY_MILLIS, millis), id -> reconcile(api));
              }
            });
  }

  private Uni<Boolean> rotate(KubeApi api) {
    JsonObject secret = objects.get(Webhooks.SECRET.kind());
    Keyring old = keyring;
    if (secret == null
        || !settings.makesCertificate()
        || Instant.now().isBefore(old.due(settings.rotateEvery()))) {
      return Uni.createFrom().item(true);
    }
    return Unis.of(
            vertx.executeBlocking(() -> old.rotated(Instant.now(), settings.rotateEvery()).data()))
        .chain(
            data ->
                write(
                    api,
                    "the webhook's certificate",
                    secret.isEmpty()
                        ? Call.create(
                            Webhooks.SECRET.collection(Names.NAMESPACE),
                            JsonObject.of(
                                "metadata",
                                JsonObject.of("name", Webhooks.SECRET_KEY.name()),
                                "type",
                                "kubernetes.io/tls",
                                "data",
                                data))
                        : Call.replace(
                            Webhooks.SECRET.path(Webhooks.SECRET_KEY),
                            secret.copy().put("data", data))));
  }

  private Uni<Boolean> correct(KubeApi api, ApiType type) {
    JsonObject found = objects.getOrDefault(type.kind(), new JsonObject());
    JsonArray patch = new JsonArray();
    List<?> hooks = Trees.items(found.getValue("webhooks"));
    for (int i = 0; i < hooks.size(); i++) {
      if (settings.makesCertificate()
          && keyring.next() != null
          && !keyring.caBundle().equals(Trees.string(hooks.get(i), "clientConfig", "caBundle"))) {
        patch.add(set("/webhooks/" + i + "/clientConfig/caBundle", keyring.caBundle()));
      }
      List<?> conditions = Trees.items(Trees.at(hooks.get(i), "matchConditions"));
      for (int c = 0; c < conditions.size() && !resources.isEmpty(); c++) {
        String expression = Trees.string(conditions.get(c), "expression");
        String wanted = Webhooks.matching(expression, resources);
        if (!wanted.equals(expression)) {
          patch.add(set("/webhooks/" + i + "/matchConditions/" + c + "/expression", wanted));
        }
      }
    }
    return patch.isEmpty()
        ? Uni.createFrom().item(true)
        : write(
            api,
            "the " + type.kind(),
            Call.jsonPatch(
                type.path(Webhooks.CONFIGURATION_KEY),
                patch.add(
                    set(
                        "/metadata/resourceVersion",
                        Trees.string(found, "metadata", "resourceVersion")))));
  }

  /** After a conflict, the watch brings what won. */
  private Uni<Boolean> write(KubeApi api, String what, Call call) {
    return api.send(call)
        .map(
            reply -> {
              if (reply.ok()) {
                LOG.info("Updated {}", what);
                lastProblem = "";
              }
              return reply.ok()
                  || (!reply.conflict()
                      && complain("Cannot update " + what + ": " + reply.message()));
            });
  }

  private boolean complain(String problem) {
    if (!problem.equals(lastProblem)) {
      LOG.warn("{}", problem);
    }
    lastProblem = problem;
    return false;
  }

  private static JsonObject set(String path, String value) {
    return JsonObject.of("op", "add", "path", path, "value", value);
  }
}
