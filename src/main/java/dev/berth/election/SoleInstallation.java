package dev.berth.election;

import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.LeaseFact;
import dev.berth.kube.calls.Leases;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.convert.HistogramJson;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.time.Instant;

/**
 * Keeps two installations, each with a Lease of its own, from both deciding. One ConfigMap, whose
 * place cannot be configured, names the Lease that counts.
 */
public final class SoleInstallation {
  private static final String FIELD = "lease-namespace";
  private static final String PUBLISHED = "leaderElection.namespace=";

  private final KubeApi api;
  private final Settings.Election election;

  public SoleInstallation(KubeApi api, Settings.Election election) {
    this.api = api;
    this.election = election;
  }

  /** Fails, with the reason, while another installation leads. */
  public Uni<Void> check() {
    return read().chain(this::refuseIfTaken);
  }

  /** The same, and then names this installation's Lease, which it must already hold. */
  public Uni<Void> claim() {
    return read()
        .call(this::refuseIfTaken)
        .chain(
            map -> {
              if (!election.enabled()
                  || Trees.string(map, "data", FIELD).equals(election.lease().namespace())) {
                return Uni.createFrom().voidItem();
              }
              // Of two that start together, the second's write conflicts, and it then finds the
              // first.
              return api.persist(HistogramJson.create())
                  .chain(this::read)
                  .call(this::refuseIfTaken)
                  .chain(
                      made ->
                          api.persist(
                              Call.mergePatch(
                                  HistogramJson.TYPE.path(HistogramJson.KEY),
                                  JsonObject.of(
                                      "metadata",
                                          JsonObject.of(
                                              "resourceVersion",
                                              Trees.string(made, "metadata", "resourceVersion")),
                                      "data", JsonObject.of(FIELD, election.lease().namespace())))))
                  .invoke(reply -> reply.orFail("write ConfigMap " + HistogramJson.KEY))
                  .replaceWithVoid();
            });
  }

  /** By a list, which is the right that every release of Berth has had. Empty if there is none. */
  private Uni<JsonObject> read() {
    return api.persist(
            Call.get(HistogramJson.TYPE.collection(HistogramJson.KEY.namespace()))
                .with("fieldSelector", "metadata.name=" + HistogramJson.KEY.name()))
        .map(
            reply ->
                reply.orFail("read ConfigMap " + HistogramJson.KEY).json().getJsonArray("items"))
        .map(items -> items.isEmpty() ? new JsonObject() : items.getJsonObject(0));
  }

  private Uni<Void> refuseIfTaken(JsonObject map) {
    String named = Trees.string(map, "data", FIELD);
    String namespace =
        !named.isEmpty()
            ? named
            : HistogramJson.settings(map).stream()
                .filter(line -> line.startsWith(PUBLISHED))
                .map(line -> line.substring(PUBLISHED.length()))
                .findAny()
                .orElse("");
    if (namespace.isEmpty()
        || (election.enabled() && namespace.equals(election.lease().namespace()))) {
      return Uni.createFrom().voidItem();
    }
    Key other = new Key(namespace, election.lease().name());
    return api.persist(Leases.get(other))
        .invoke(
            reply -> {
              LeaseFact lease =
                  reply.notFound()
                      ? null
                      : Leases.read(
                          reply
                              .orFail("read the Lease " + other + " of another installation")
                              .as(GenericKubernetesResource.class));
              if (lease != null && Leases.isHeld(lease, Instant.now())) {
                throw new TakenException(
                    ("another installation of Berth leads this cluster: %s holds the Lease %s, and two would give GPUs out twice. "
                            + "Stop that one first, or set leaderElection.enabled=true and leaderElection.namespace=%s to join it")
                        .formatted(lease.holder(), other, namespace));
              }
            })
        .replaceWithVoid();
  }

  /** Another installation leads. */
  public static final class TakenException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    TakenException(String message) {
      super(message, null, false, false);
    }
  }
}
