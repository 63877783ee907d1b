package dev.berth.kube.client;

import io.smallrye.mutiny.Uni;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.List;
import java.util.function.Function;

/** Joins Vert.x's futures and Mutiny's. Either completes on the thread that the other does. */
public final class Unis {
  private Unis() {}

  public static <T> Uni<T> of(Future<T> future) {
    return Uni.createFrom()
        .emitter(result -> future.onSuccess(result::complete).onFailure(result::fail));
  }

  /** Starts the work. */
  public static <T> Future<T> future(Uni<T> uni) {
    Promise<T> promise = Promise.promise();
    uni.subscribe().with(promise::complete, promise::fail);
    return promise.future();
  }

  /** Runs steps one after another, and stops at the first that fails. */
  public static <T> Uni<Void> inOrder(List<T> items, Function<T, Uni<?>> step) {
    Uni<Void> all = Uni.createFrom().voidItem();
    for (T item : items) {
      all = all.call(() -> step.apply(item));
    }
    return all;
  }
}
