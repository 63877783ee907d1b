package dev.berth.binding;

import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.kube.client.Unis;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Waits for the watch to show a change to a claim or a volume. */
final class StorageWaits {
  private final Vertx vertx;
  private final Index<Key, Promise<Boolean>> waiting = new Index<>();

  StorageWaits(Vertx vertx) {
    this.vertx = vertx;
  }

  /** A volume's key has no namespace. */
  void changed(Key key) {
    waiting.get(key).forEach(wait -> wait.tryComplete(true));
  }

  /**
   * Looks now, and again after each change to these objects, until it is satisfied. A change during
   * a look is not missed.
   *
   * @param deadline by {@link System#nanoTime}
   */
  Uni<Void> until(Bind bind, List<Key> keys, long deadline, Supplier<Uni<Boolean>> look) {
    long millis = TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime());
    Promise<Boolean> change = Promise.promise();
    long timer = vertx.setTimer(Math.max(1, millis), id -> change.tryComplete(false));
    keys.forEach(key -> waiting.set(key, change, true));
    return look.get()
        .call(
            done ->
                done ? Uni.createFrom().voidItem() : bind.unlessCancelled(Unis.of(change.future())))
        .eventually(
            () -> {
              vertx.cancelTimer(timer);
              keys.forEach(key -> waiting.set(key, change, false));
            })
        .chain(
            done -> {
              Bind.require(done || change.future().result(), "its volumes were not bound in time");
              return done ? Uni.createFrom().voidItem() : until(bind, keys, deadline, look);
            });
  }
}
