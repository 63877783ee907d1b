package dev.berth.intake;

import dev.berth.core.model.Stored;
import dev.berth.kube.calls.Pages;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lets a new leader wait until a watch has shown every write made so far. */
final class CatchUp {
  private static final class Wait {
    final Promise<Void> over = Promise.promise();

    /** What the watch has to reach; null while that is not known. */
    @Nullable String version;
  }

  private final Loop loop;
  private final Watched<?> watched;
  private final Supplier<@Nullable String> shown;
  private final List<Wait> waits = new ArrayList<>();

  /** {@code shown} gives the version that the watch has reached, or null while it lists. */
  CatchUp(Loop loop, Watched<?> watched, Supplier<@Nullable String> shown) {
    this.loop = loop;
    this.watched = watched;
    this.shown = shown;
  }

  /** For a list that has just begun, and so has every write in it. */
  Future<Void> untilListed() {
    Wait wait = new Wait();
    wait.version = "";
    waits.add(wait);
    return wait.over.future();
  }

  /**
   * Lists the objects' metadata. A watch on a busy kind soon passes that list's own version, and
   * the other pages are then not read. One on a quiet kind may never, so the version of the latest
   * write to an object in the list will also do.
   */
  Future<Void> untilNow() {
    Wait wait = new Wait();
    waits.add(wait);
    read(wait, "", new AtomicReference<>(""));
    return wait.over.future();
  }

  /** To be called whenever the watch has come further. */
  void check() {
    String reached = waits.isEmpty() ? null : shown.get();
    if (reached != null) {
      end(
          waits.stream()
              .filter(wait -> wait.version != null && !Stored.isOlder(reached, wait.version))
              .toList());
    }
  }

  /** For a watch that has been stopped. */
  void giveUp() {
    end(List.copyOf(waits));
  }

  private void end(List<Wait> over) {
    waits.removeAll(over);
    over.forEach(wait -> wait.over.complete());
  }

  private void read(Wait wait, String token, AtomicReference<String> latest) {
    loop.offLoop(() -> page(token, latest))
        .onSuccess(
            page -> {
              wait.version = page.next().isEmpty() ? latest.get() : page.version();
              check();
              if (waits.contains(wait) && !page.next().isEmpty()) {
                read(wait, page.next(), latest);
              }
            })
        .onFailure(
            failure -> {
              waits.remove(wait);
              wait.over.tryFail(failure);
            });
  }

  private Pages.Page page(String token, AtomicReference<String> latest) {
    Pages.Page page =
        Pages.read(
            loop.transport(),
            watched.metadata(null),
            token,
            GenericKubernetesResource.class,
            item ->
                latest.accumulateAndGet(
                    item.getMetadata().getResourceVersion(),
                    (one, other) -> Stored.isOlder(one, other) ? other : one));
    page.reply().orFail("list " + watched.label());
    return page;
  }
}
