package dev.berth.intake;

import dev.berth.core.model.Stored;
import dev.berth.kube.calls.Pages;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/** Lets a new leader wait until a watch has shown every write made so far. */
final class CatchUp {
  private final Map<Promise<Void>, String> waiting = new HashMap<>();

  /**
   * The version of the latest write to an object that still exists. A list's own version will not
   * do, since a watch on a quiet kind may never reach it.
   */
  static Future<String> latestVersion(Loop loop, Watched<?> watched) {
    return from(loop, watched, "", new AtomicReference<>(""));
  }

  private static Future<String> from(
      Loop loop, Watched<?> watched, String token, AtomicReference<String> latest) {
    return loop.offLoop(
            () ->
                Pages.read(
                    loop.transport(),
                    watched.metadata(null),
                    token,
                    GenericKubernetesResource.class,
                    item ->
                        latest.accumulateAndGet(
                            item.getMetadata().getResourceVersion(),
                            (one, other) -> Stored.isOlder(one, other) ? other : one)))
        .compose(
            page -> {
              page.reply().orFail("list " + watched.label());
              return page.next().isEmpty()
                  ? Future.succeededFuture(latest.get())
                  : from(loop, watched, page.next(), latest);
            });
  }

  Future<Void> until(String version) {
    Promise<Void> caughtUp = Promise.promise();
    waiting.put(caughtUp, version);
    return caughtUp.future();
  }

  void reached(String version) {
    if (!waiting.isEmpty()) {
      List<Promise<Void>> done =
          waiting.entrySet().stream()
              .filter(wait -> !Stored.isOlder(version, wait.getValue()))
              .map(Map.Entry::getKey)
              .toList();
      done.forEach(waiting::remove);
      done.forEach(Promise::complete);
    }
  }

  /** For a watch that has been stopped. */
  void giveUp() {
    List.copyOf(waiting.keySet()).forEach(Promise::tryComplete);
    waiting.clear();
  }
}
