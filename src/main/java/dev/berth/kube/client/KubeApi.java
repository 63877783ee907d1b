package dev.berth.kube.client;

import dev.berth.core.model.Ref;
import io.fabric8.kubernetes.api.model.Pod;
import io.smallrye.mutiny.Uni;
import io.smallrye.mutiny.subscription.UniEmitter;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;

/**
 * One verticle's way to the API server. Replies arrive on that verticle's event loop, and a bounded
 * number of calls is in flight. The rest wait here, at most a few per object.
 */
public final class KubeApi {
  /** How often a call that may work later is sent in all. */
  public static final int TRIES = 4;

  private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
  private static final Duration MAX_PAUSE = Duration.ofSeconds(30);

  private final Transport transport;
  private final Context context;
  private final int maxInFlight;
  private final boolean urgent;
  private final FairQueue<Runnable> queued;

  private KubeApi(Transport transport, Context context, int maxInFlight, boolean urgent) {
    this.transport = transport;
    this.context = context;
    this.maxInFlight = maxInFlight;
    this.urgent = urgent;
    queued = new FairQueue<>(urgent ? maxInFlight : Math.max(maxInFlight, 8));
  }

  /** For calls that a pod's start waits on. */
  public static KubeApi urgent(Transport transport, Context context, int maxInFlight) {
    return new KubeApi(transport, context, maxInFlight, true);
  }

  /** For all others. Each namespace's go one at a time while any urgent call is in flight. */
  public static KubeApi background(Transport transport, Context context, int maxInFlight) {
    return new KubeApi(transport, context, maxInFlight, false);
  }

  /** Sends once. Never fails: what went wrong is in the reply. */
  public Uni<Reply> send(Call call) {
    return Uni.createFrom()
        .emitter(
            result -> {
              Backlog.of(context).incrementAndGet();
              queued.add(call.namespace(), () -> start(call, result), true);
              startQueued();
            });
  }

  /** Sends a call that is safe to repeat, until it gets a lasting answer or runs out of tries. */
  public Uni<Reply> persist(Call call) {
    return persist(call, 1);
  }

  /** A pod as it is now, or nothing if that pod is gone. */
  public Uni<Optional<Pod>> livePod(Ref pod) {
    return persist(Call.get(ApiPaths.pod(pod.key())))
        .map(
            reply ->
                reply.notFound()
                    ? Optional.<Pod>empty()
                    : Optional.of(reply.orFail("read pod " + pod.name()).as(Pod.class))
                        .filter(live -> pod.uid().equals(live.getMetadata().getUid())));
  }

  /**
   * Reads an object after a write to it did not succeed. If the write may have landed, this goes on
   * until a read works, since nothing else can say what happened.
   */
  public <T> Uni<T> readAfter(Reply write, int tried, Supplier<Uni<? extends T>> read) {
    return write.retriable()
        ? backOff(tried, write.retryAfter()).replaceWith(this.<T>readPatiently(read))
        : Uni.createFrom().deferred(read);
  }

  /** Reads until that works. */
  public <T> Uni<T> readPatiently(Supplier<Uni<? extends T>> read) {
    return Uni.createFrom()
        .<T>deferred(read)
        .onFailure(ApiException.class)
        .call(() -> backOff(TRIES + 1, Duration.ZERO))
        .onFailure(ApiException.class)
        .retry()
        .indefinitely();
  }

  /**
   * The leader's term, which decisions carry so that the API server can refuse late ones. Zero for
   * none.
   */
  public int term() {
    return transport.term();
  }

  /** Waits as long as suits this many failures in a row, and at least as long as was asked. */
  public Uni<Void> backOff(int failures, Duration atLeast) {
    long millis = pauseMillis(failures, atLeast);
    // Jitter keeps calls that failed together from coming back together.
    long spread = millis + ThreadLocalRandom.current().nextLong(millis / 4 + 1);
    return Uni.createFrom()
        .emitter(done -> context.owner().setTimer(spread, id -> done.complete(null)));
  }

  static long pauseMillis(int failures, Duration atLeast) {
    Duration grown = FIRST_PAUSE.multipliedBy(1L << Math.min(failures - 1, 16));
    return Math.max(Math.min(grown.toMillis(), MAX_PAUSE.toMillis()), atLeast.toMillis());
  }

  private Uni<Reply> persist(Call call, int tried) {
    return send(call)
        .chain(
            reply ->
                reply.retriable() && tried < TRIES
                    ? backOff(tried, reply.retryAfter()).chain(() -> persist(call, tried + 1))
                    : Uni.createFrom().item(reply));
  }

  private void startQueued() {
    int limit = urgent || transport.urgentCalls().get() == 0 ? maxInFlight : 1;
    for (Runnable next = queued.poll(limit); next != null; next = queued.poll(limit)) {
      next.run();
    }
  }

  private void start(Call call, UniEmitter<? super Reply> result) {
    count(1);
    Future.fromCompletionStage(transport.send(call), context)
        .onComplete(
            reply -> {
              count(-1);
              queued.done(call.namespace());
              Backlog.of(context).decrementAndGet();
              startQueued();
              if (reply.succeeded()) {
                result.complete(reply.result());
              } else {
                result.fail(reply.cause());
              }
            });
  }

  private void count(int change) {

    if (urgent) {
      transport.urgentCalls().addAndGet(change);
    }
  }
}
