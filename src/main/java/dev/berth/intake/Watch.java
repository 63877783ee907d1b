package dev.berth.intake;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.facts.Fact;
import dev.berth.kube.Fields;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The watch on one kind. Objects become facts on the client's threads; all else here happens on
 * intake's event loop.
 */
final class Watch<T extends HasMetadata> implements ResourceEventHandler<T> {
  private static final Logger LOG = LoggerFactory.getLogger(Watch.class);
  private static final long PAGE = 500;

  /** Where a watch delivers. {@code changed} runs after each delivery. */
  record Sink(Context context, Inbox inbox, Runnable changed) {}

  private final String plural;
  private final Function<T, Fact> toFact;
  private final Sink sink;
  private final SharedIndexInformer<T> informer;
  private boolean listing = true;
  private String lastError = "";

  Watch(
      String plural, Informable<T> source, Supplier<T> blank, Function<T, Fact> toFact, Sink sink) {
    this.plural = plural;
    this.toFact = toFact;
    this.sink = sink;
    informer =
        source
            .withLimit(PAGE)
            .runnableInformer(0)
            .itemStore(new StubStore<>(blank))
            .removeNamespaceIndex();
  }

  void start() {
    informer.addEventHandler(this);
    informer.exceptionHandler(
        (started, failure) -> {
          onLoop(() -> failed(failure));
          return true;
        });
    Future.fromCompletionStage(informer.start())
        .onFailure(failure -> onLoop(() -> failed(failure)));
  }

  void stop() {
    informer.stop();
  }

  /** Whether a list is under way. Half of one can show a sharer without its reservation. */
  boolean listing() {
    return listing;
  }

  Optional<String> problem() {
    if (!listing && informer.isWatching()) {
      return Optional.empty();
    }
    String state = listing ? "still listing " : "not watching ";
    return Optional.of(state + plural + (lastError.isEmpty() ? "" : ": " + lastError));
  }

  @Override
  public void onAdd(T object) {
    Fact fact = read(object);
    if (fact != null) {
      onLoop(() -> sink.inbox().seen(fact));
    }
  }

  @Override
  public void onUpdate(T stub, T object) {
    onAdd(object);
  }

  @Override
  public void onDelete(T object, boolean missed) {
    String uid = object.getMetadata().getUid();
    Fact last = missed ? null : read(object);
    onLoop(() -> sink.inbox().gone(uid, last));
  }

  @Override
  public void onBeforeList(@Nullable String version) {
    onLoop(() -> listing = true);
  }

  @Override
  public void onList(String version, boolean empty) {
    onLoop(
        () -> {
          listing = false;
          lastError = "";
        });
  }

  private @Nullable Fact read(T object) {
    try {
      return toFact.apply(object);
    } catch (RuntimeException e) {
      LOG.error(
          "Skipping {} {}, which cannot be read", plural, Fields.ref(object.getMetadata()), e);
      return null;
    }
  }

  private void failed(Throwable failure) {
    Throwable root = failure;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    String error =
        root instanceof KubernetesClientException refused && refused.getStatus() != null
            ? Fields.text(refused.getStatus().getMessage())
            : requireNonNullElse(root.getMessage(), root.toString());
    if (!error.equals(lastError)) {
      LOG.warn("The watch on {} failed and will be tried again: {}", plural, error);
    }
    lastError = error;
  }

  private void onLoop(Runnable action) {
    sink.context()
        .runOnContext(
            nothing -> {
              action.run();
              sink.changed().run();
            });
  }
}
