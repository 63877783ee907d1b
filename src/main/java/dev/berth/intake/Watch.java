package dev.berth.intake;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.facts.Key;
import dev.berth.core.facts.Stored;
import dev.berth.kube.ApiType;
import dev.berth.kube.Fields;
import dev.berth.kube.KubeApi;
import dev.berth.kube.Unis;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The watch on one kind. Objects are reduced on the client's threads; all else here happens on
 * intake's event loop.
 */
final class Watch<T extends HasMetadata, V> implements Source, ResourceEventHandler<T> {
  private static final Logger LOG = LoggerFactory.getLogger(Watch.class);
  private static final long PAGE = 500;

  /**
   * What is watched, with its name for messages.
   *
   * @param decisions where it is in the API, if a leader must see all of it before it decides
   */
  record Kind<T>(
      String name, Informable<T> source, Supplier<T> blank, @Nullable ApiType decisions) {
    Kind(String name, Informable<T> source, Supplier<T> blank) {
      this(name, source, blank, null);
    }

    static Kind<GenericKubernetesResource> untyped(KubernetesClient client, ApiType type) {
      return new Kind<>(
          type.plural(),
          client.genericKubernetesResources(context(type)).inAnyNamespace(),
          GenericKubernetesResource::new);
    }

    /** The objects of one name, in every namespace if the key has none. */
    static Kind<GenericKubernetesResource> named(KubernetesClient client, ApiType type, Key key) {
      var all = client.genericKubernetesResources(context(type));
      return new Kind<>(
          "the " + type.kind() + " " + key.name(),
          (key.namespace().isEmpty() ? all.inAnyNamespace() : all.inNamespace(key.namespace()))
              .withField("metadata.name", key.name()),
          GenericKubernetesResource::new);
    }

    Kind<T> decidedOn(@Nullable ApiType type) {
      return new Kind<>(name, source, blank, type);
    }

    private static ResourceDefinitionContext context(ApiType type) {
      return new ResourceDefinitionContext.Builder()
          .withGroup(type.group())
          .withVersion(type.version())
          .withKind(type.kind())
          .withPlural(type.plural())
          .withNamespaced(type.namespaced())
          .build();
    }
  }

  /** Intake's event loop. {@code changed} runs after each delivery to it. */
  record Loop(Context context, Runnable changed) {
    /** For calls on the client, which may block on credentials. They run in order. */
    void offLoop(Runnable action) {
      context
          .executeBlocking(Executors.callable(action))
          .onFailure(failure -> LOG.error("Cannot start or stop a watch", failure));
    }
  }

  private final String name;
  private final Function<T, V> reduce;
  private final Target<V> target;
  private final Loop loop;
  private final SharedIndexInformer<T> informer;
  private final @Nullable ApiType decisions;

  /** The latest version that it has shown, and who waits for a later one. */
  private String reached = "";

  private final Map<Promise<Void>, String> catchingUp = new HashMap<>();
  private boolean listing = true;
  private boolean muted;
  private String lastError = "";

  Watch(Kind<T> kind, Function<T, V> reduce, Target<V> target, Loop loop) {
    this.name = kind.name();
    decisions = kind.decisions();
    this.reduce = reduce;
    this.target = target;
    this.loop = loop;
    informer =
        kind.source()
            .withLimit(PAGE)
            .runnableInformer(0)
            .itemStore(new StubStore<>(kind.blank()))
            .removeNamespaceIndex();
  }

  @Override
  public void start() {
    informer.addEventHandler(this);
    informer.exceptionHandler(
        (started, failure) -> {
          onLoop(() -> failed(failure));
          return true;
        });
    Future.fromCompletionStage(informer.start())
        .onFailure(failure -> onLoop(() -> failed(failure)));
  }

  @Override
  public void stop() {
    informer.stop();
  }

  /** Drops what is still on its way from a watch that is being stopped. */
  void mute() {
    muted = true;
    List.copyOf(catchingUp.keySet()).forEach(Promise::tryComplete);
  }

  @Override
  public Future<?> catchUp(KubeApi api) {
    return decisions == null
        ? Future.succeededFuture()
        : Unis.future(CatchUp.latestVersion(api, loop.context(), decisions))
            .compose(
                version -> {
                  Promise<Void> caughtUp = Promise.promise();
                  catchingUp.put(caughtUp, muted ? "" : version);
                  reach("");
                  return caughtUp.future();
                });
  }

  private void reach(@Nullable String version) {
    if (version != null && Stored.isOlder(reached, version)) {
      reached = version;
    }
    if (!catchingUp.isEmpty() && (!listing || muted)) {
      List<Promise<Void>> done =
          catchingUp.entrySet().stream()
              .filter(wait -> !Stored.isOlder(reached, wait.getValue()))
              .map(Map.Entry::getKey)
              .toList();
      done.forEach(catchingUp::remove);
      done.forEach(Promise::tryComplete);
    }
  }

  /** Half of a list can show a sharer without its reservation. */
  @Override
  public boolean listing() {
    return listing;
  }

  /** Whether it has failed since its last complete list. */
  boolean failing() {
    return !lastError.isEmpty();
  }

  @Override
  public Optional<String> problem() {
    if (!listing && informer.isWatching()) {
      return Optional.empty();
    }
    String state = listing ? "still listing " : "not watching ";
    return Optional.of(state + name + (lastError.isEmpty() ? "" : ": " + lastError));
  }

  @Override
  public void onAdd(T object) {
    V value = read(object);
    String version = object.getMetadata().getResourceVersion();
    onLoop(
        () -> {
          if (value != null) {
            target.seen(value);
          }
          reach(version);
        });
  }

  @Override
  public void onUpdate(T stub, T object) {
    onAdd(object);
  }

  @Override
  public void onDelete(T object, boolean missed) {
    String uid = object.getMetadata().getUid();
    V last = missed ? null : read(object);
    onLoop(() -> target.gone(uid, last));
  }

  @Override
  public void onBeforeList(@Nullable String version) {
    onLoop(
        () -> {
          listing = true;
          target.beforeList();
        });
  }

  @Override
  public void onList(String version, boolean empty) {
    onLoop(
        () -> {
          listing = false;
          lastError = "";
          target.listed();
          reach(version);
        });
  }

  private @Nullable V read(T object) {
    try {
      return reduce.apply(object);
    } catch (RuntimeException e) {
      ObjectMeta meta = object.getMetadata();
      LOG.error(
          "Skipping {}/{} among {}, which cannot be read",
          Fields.text(meta.getNamespace()),
          meta.getName(),
          name,
          e);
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
            ? requireNonNullElse(refused.getStatus().getMessage(), root.toString())
            : requireNonNullElse(root.getMessage(), root.toString());
    if (!error.equals(lastError)) {
      LOG.warn("The watch on {} failed and will be tried again: {}", name, error);
    }
    lastError = error;
  }

  private void onLoop(Runnable action) {
    loop.context()
        .runOnContext(
            nothing -> {
              if (!muted) {
                action.run();
                loop.changed().run();
              }
            });
  }
}
