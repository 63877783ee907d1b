package dev.berth.intake;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.kube.ClusterFacts;
import dev.berth.kube.PodFacts;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends placement whole batches of changes, one at a time, once every watch has synced. */
public final class IntakeVerticle extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(IntakeVerticle.class);

  /** Placement always answers. A batch is never sent again, so this only has to be long. */
  private static final Duration PATIENCE = Duration.ofHours(1);

  private final Bus bus;
  private final KubernetesClient client;
  private final Inbox inbox = new Inbox();
  private final Promise<Void> synced = Promise.promise();
  private List<Watch<?>> watches = List.of();
  private boolean sending;

  public IntakeVerticle(Bus bus, KubernetesClient client) {
    this.bus = bus;
    this.client = client;
  }

  /** Completes when placement has taken in the whole cluster. */
  public Future<Void> synced() {
    return synced.future();
  }

  @Override
  public Future<?> start() {
    bus.answer(Addresses.WATCH_PROBLEMS, unused -> Future.succeededFuture(problems()));
    Watch.Sink sink = new Watch.Sink(context, inbox, this::flush);
    // The client may block on credentials.
    return vertx
        .executeBlocking(() -> watches(sink))
        .compose(
            made -> {
              watches = made;
              return vertx.executeBlocking(() -> each(made, Watch::start));
            });
  }

  @Override
  public Future<?> stop() {
    List<Watch<?>> running = watches;
    return vertx.executeBlocking(() -> each(running, Watch::stop));
  }

  private List<Watch<?>> watches(Watch.Sink sink) {
    return List.of(
        new Watch<>("pods", client.pods().inAnyNamespace(), Pod::new, PodFacts::seen, sink),
        new Watch<>("nodes", client.nodes(), Node::new, ClusterFacts::node, sink),
        new Watch<>(
            "namespaces", client.namespaces(), Namespace::new, ClusterFacts::namespace, sink),
        new Watch<>(
            "persistentvolumes",
            client.persistentVolumes(),
            PersistentVolume::new,
            ClusterFacts::volume,
            sink),
        new Watch<>(
            "persistentvolumeclaims",
            client.persistentVolumeClaims().inAnyNamespace(),
            PersistentVolumeClaim::new,
            ClusterFacts::volumeClaim,
            sink),
        new Watch<>(
            "storageclasses",
            client.storage().v1().storageClasses(),
            StorageClass::new,
            ClusterFacts::storageClass,
            sink));
  }

  private static boolean each(List<Watch<?>> watches, Consumer<Watch<?>> action) {
    watches.forEach(action);
    return true;
  }

  private List<String> problems() {
    List<String> problems = watches.stream().flatMap(watch -> watch.problem().stream()).toList();
    return problems.isEmpty() && !synced.future().isComplete()
        ? List.of("still building the ledger")
        : problems;
  }

  private void flush() {
    boolean due = !inbox.isEmpty() || !synced.future().isComplete();
    if (sending || !due || watches.stream().anyMatch(Watch::listing)) {
      return;
    }
    sending = true;
    bus.ask(Addresses.FACTS, inbox.take(), PATIENCE)
        .onFailure(failure -> LOG.error("Placement did not take a batch of changes", failure))
        .onSuccess(
            taken -> {
              sending = false;
              synced.tryComplete();
              flush();
            });
  }
}
