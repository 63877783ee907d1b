package dev.berth.intake;

import dev.berth.bus.WatchProblem;
import dev.berth.core.model.Key;
import dev.berth.core.model.Stored;
import dev.berth.kube.calls.Pages;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.LeanJson;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.http.WebSocket;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.core.JacksonException;

/**
 * Lists one kind and then watches it. fabric8's informer would hold a whole page of objects in
 * memory, hide a watch that is refused, and resume after a restore of etcd as if nothing had
 * happened.
 *
 * <p>Objects are reduced on other threads; all else here happens on intake's event loop.
 */
final class Watch<T extends HasMetadata, V> implements Source {
  private static final Logger LOG = LoggerFactory.getLogger(Watch.class);
  private static final Duration FIRST_PAUSE = Duration.ofMillis(250);
  private static final int MAX_DOUBLINGS = 4;

  /** What is kept of one object. The value is null if the object cannot be read. */
  private record Item<V>(String uid, Key key, String version, @Nullable V value) {}

  private final Watched<T> watched;
  private final Function<T, V> reduce;
  private final Target<V> target;
  private final Loop loop;
  private final CatchUp catchUp;

  /** By uid, so that an object that was deleted and made again is two objects. */
  private final Map<String, String> versions = new HashMap<>();

  private Position position = Position.START;
  private @Nullable WebSocket socket;

  /** Grows with each new step, so that whatever an earlier one still delivers is dropped. */
  private long step;

  private boolean listing = true;

  /**
   * Only once for each list, which a Lease that keeps changing hands would otherwise never let end.
   */
  private boolean begunAgain;

  private boolean stopped;
  private int failures;
  private String lastError = "";

  Watch(Watched<T> watched, Function<T, V> reduce, Target<V> target, Loop loop) {
    this.watched = watched;
    this.reduce = reduce;
    this.target = target;
    this.loop = loop;
    catchUp = new CatchUp(loop, watched, () -> listing ? null : position.version());
  }

  @Override
  public void start() {
    versions.replaceAll((uid, version) -> "");
    lastError = "";
    list();
  }

  @Override
  public void stop() {
    stopped = true;
    nextStep();
    catchUp.giveUp();
  }

  @Override
  public Future<?> catchUp() {
    if (!watched.decisions() || stopped) {
      return Future.succeededFuture();
    }
    // Most often the list has only just begun, and to begin again costs less than a second list.
    if (listing && !begunAgain) {
      begunAgain = true;
      list();
      return catchUp.untilListed();
    }
    return catchUp.untilNow();
  }

  /** Whether it has failed since it last worked. */
  boolean failing() {
    return !lastError.isEmpty();
  }

  /** Half of a list can show a sharer without its reservation. */
  @Override
  public boolean current() {
    return !listing && !failing();
  }

  @Override
  public Stream<WatchProblem> problems() {
    return current()
        ? Stream.empty()
        : Stream.of(
            new WatchProblem(
                watched.type().plural(),
                (listing ? "still listing " : "not watching ")
                    + watched.label()
                    + (failing() ? ": " + lastError : ""),
                true));
  }

  private void list() {
    listing = true;
    position = Position.START;
    target.beforeList();
    Set<String> unseen = new HashSet<>(versions.keySet());
    long own = nextStep();
    new Paging<T, Item<V>>(
            loop,
            watched,
            this::item,
            action -> during(own, action),
            (page, items) -> take(page, items, unseen))
        .start();
  }

  private void take(AsyncResult<Pages.Page> read, List<Item<V>> items, Set<String> unseen) {
    if (read.failed()) {
      retry(0, String.valueOf(read.cause()));
      return;
    }
    Pages.Page page = read.result();
    if (!page.reply().ok()) {
      retry(page.reply().code(), page.reply().message());
      return;
    }
    if (items.stream()
        .anyMatch(item -> Stored.isOlder(item.version(), versions.getOrDefault(item.uid(), "")))) {
      restored();
      return;
    }
    for (Item<V> item : items) {
      unseen.remove(item.uid());
      seen(item);
    }
    if (!page.next().isEmpty()) {
      return;
    }
    unseen.forEach(uid -> gone(uid, null));
    position = position.at(page.version());
    // A kind that may be listed and not watched must not seem current in between.
    open();
  }

  private void open() {
    long own = nextStep();
    Call call =
        watched
            .list()
            .with("watch", "true")
            .with("allowWatchBookmarks", "true")
            .with("resourceVersion", position.version());
    Future.fromCompletionStage(loop.transport().watch(call, new Messages(own)), loop.context())
        .onSuccess(
            reply ->
                during(
                    own,
                    () -> {
                      if (!reply.ok()) {
                        retry(reply.code(), reply.message());
                        return;
                      }
                      lastError = "";
                      failures = 0;
                      if (listing) {
                        listing = false;
                        begunAgain = false;
                        target.listed();
                      }
                      catchUp.check();
                    }));
  }

  private void resume() {
    if (listing) {
      list();
      return;
    }
    long own = nextStep();
    Position from = position;
    loop.offLoop(() -> from.check(loop.transport(), watched))
        .onComplete(
            verdict ->
                during(
                    own,
                    () -> {
                      if (verdict.failed()) {
                        // The list says whether it is refused for good.
                        listing |= String.valueOf(verdict.cause().getMessage()).endsWith("(403)");
                        retry(0, String.valueOf(verdict.cause().getMessage()));
                      } else {
                        switch (verdict.result()) {
                          case SAME_HISTORY -> open();
                          case COMPACTED -> list();
                          case OTHER_HISTORY -> restored();
                        }
                      }
                    }));
  }

  private void restored() {
    loop.startOver().accept("the API server has gone back to an older state of " + watched.label());
  }

  private void retry(int code, String error) {
    if (!error.equals(lastError)) {
      LOG.warn("The watch on {} failed and will be tried again: {}", watched.label(), error);
    }
    lastError = error;
    if (code == 403) {
      listing = true;
      target.refused();
    }
    later(this::resume);
  }

  private void later(Runnable next) {
    long own = nextStep();
    loop.after(
        FIRST_PAUSE.multipliedBy(1L << Math.min(failures++, MAX_DOUBLINGS)),
        () -> during(own, next));
  }

  private void seen(Item<V> item) {
    versions.put(item.uid(), item.version());
    position = new Position(item.version(), item.key(), item.version());
    if (item.value() != null) {
      target.seen(item.value());
    }
  }

  private void gone(String uid, @Nullable V last) {
    versions.remove(uid);
    target.gone(uid, last);
  }

  private void hear(String type, Item<V> item) {
    switch (type) {
      case "BOOKMARK" -> position = position.at(item.version());
      case "DELETED" -> {
        position = new Position(item.version(), item.key(), "");
        gone(item.uid(), item.value());
      }
      default -> seen(item);
    }
    catchUp.check();
  }

  private Item<V> item(T object) {
    ObjectMeta meta = object.getMetadata();
    try {
      return item(meta, reduce.apply(object));
    } catch (RuntimeException | StackOverflowError e) {
      LOG.error(
          "Skipping {}/{} among {}, which cannot be read",
          Fields.text(meta.getNamespace()),
          meta.getName(),
          watched.label(),
          e);
      return item(meta, null);
    }
  }

  private Item<V> item(ObjectMeta meta, @Nullable V value) {
    return new Item<>(
        Fields.text(meta.getUid()),
        new Key(Fields.text(meta.getNamespace()), Fields.text(meta.getName())),
        meta.getResourceVersion(),
        value);
  }

  private long nextStep() {
    if (socket != null) {
      socket.sendClose(1000, "");
      socket = null;
    }
    return ++step;
  }

  private void during(long own, Runnable action) {
    if (own == step) {
      action.run();
      loop.changed().run();
    }
  }

  /** Runs on the client's threads. */
  private final class Messages implements WebSocket.Listener {
    private final long own;

    Messages(long own) {
      this.own = own;
    }

    @Override
    public void onOpen(WebSocket opened) {
      loop.run(
          () -> {
            if (own == step) {
              socket = opened;
            } else {
              opened.sendClose(1000, "");
            }
          });
    }

    @Override
    public void onMessage(WebSocket from, String text) {
      try {
        onLoop(read(text));
      } catch (JacksonException e) {
        LOG.error(
            "Skipping an object among {}, which cannot be read: {}",
            watched.label(),
            e.getOriginalMessage());
      } finally {
        from.request();
      }
    }

    private Runnable read(String text) {
      if (text.startsWith("{\"type\":\"ERROR\"")) {
        Status status = LeanJson.event(text, Status.class).object();
        return Objects.equals(status.getCode(), 410)
            ? () -> later(Watch.this::list)
            : () -> retry(0, Fields.text(status.getMessage()));
      }
      LeanJson.Event<T> event = LeanJson.event(text, watched.model());
      Item<V> item =
          event.type().equals("BOOKMARK")
              ? item(event.object().getMetadata(), null)
              : item(event.object());
      return () -> hear(event.type(), item);
    }

    @Override
    public void onClose(WebSocket closed, int code, String reason) {
      onLoop(() -> later(Watch.this::resume));
    }

    @Override
    public void onError(WebSocket broken, Throwable failure) {
      onLoop(() -> later(Watch.this::resume));
    }

    private void onLoop(Runnable action) {
      loop.run(
          () -> {
            if (own == step) {
              action.run();
            }
          });
    }
  }
}
