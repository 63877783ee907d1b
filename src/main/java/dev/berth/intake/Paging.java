package dev.berth.intake;

import dev.berth.kube.calls.Pages;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Reads one list, two pages at once, so that a large one has two cores.
 *
 * @param reduce is run on each object, off the event loop
 * @param whileWanted runs a step, unless the list has been given up
 * @param take gets each page and its objects, in order, on the event loop
 */
record Paging<T extends HasMetadata, I>(
    Loop loop,
    Watched<T> watched,
    Function<T, I> reduce,
    Consumer<Runnable> whileWanted,
    BiConsumer<AsyncResult<Pages.Page>, List<I>> take) {
  void start() {
    read("", Future.succeededFuture());
  }

  private void read(String token, Future<?> earlier) {
    List<I> items = new ArrayList<>();
    Promise<Void> taken = Promise.promise();
    Consumer<String> early =
        next ->
            loop.run(
                () ->
                    earlier.onComplete(
                        any -> whileWanted.accept(() -> read(next, taken.future()))));
    Future<Pages.Page> page =
        loop.offLoop(
            () ->
                Pages.read(
                    loop.transport(),
                    watched.list(),
                    token,
                    watched.model(),
                    object -> items.add(reduce.apply(object)),
                    early));
    earlier
        .transform(any -> page)
        .onComplete(
            read -> {
              whileWanted.accept(() -> take.accept(read, items));
              taken.complete();
            });
  }
}
