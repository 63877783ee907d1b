package dev.berth.status;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.client.Backlog;
import dev.berth.kube.client.FairQueue;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.client.Reply;
import io.vertx.core.Vertx;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the latest write per key, and sends them at a bounded rate until they land. */
final class WriteQueue {
  private static final Logger LOG = LoggerFactory.getLogger(WriteQueue.class);
  private static final double NANOS_PER_SECOND = 1e9;

  /** Few are handed to the client at once, so that what waits can still be replaced. */
  static final int IN_FLIGHT = 8;

  private final Vertx vertx;
  private final KubeApi api;
  private final int perSecond;
  private final Map<String, Write> pending = new HashMap<>();
  private final FairQueue<String> keys = new FairQueue<>(IN_FLIGHT);

  /** Keys in flight or backing off. */
  private final Set<String> busy = new HashSet<>();

  /** How many writes are in the verticle's backlog for this queue. */
  private int counted;

  private double tokens;
  private long refilledAt = System.nanoTime();
  private boolean timerSet;

  WriteQueue(Vertx vertx, KubeApi api, int perSecond) {
    this.vertx = vertx;
    this.api = api;
    this.perSecond = perSecond;
    tokens = perSecond;
  }

  int size() {
    return pending.size();
  }

  @Nullable Write pending(String key) {
    return pending.get(key);
  }

  void put(Write write) {
    pending.put(write.key(), write);
    line(write);
    pump();
  }

  void drop(String key) {
    Write dropped = pending.remove(key);
    if (dropped != null) {
      keys.remove(dropped.call().namespace(), key);
    }
  }

  private void line(Write write) {
    if (!busy.contains(write.key())) {
      keys.add(write.call().namespace(), write.key(), write.first());
    }
  }

  private void pump() {
    while (keys.size() > 0 && hasToken()) {
      String key = keys.poll(IN_FLIGHT);
      if (key == null) {
        break;
      }
      Write write = requireNonNull(pending.get(key));
      busy.add(key);
      tokens--;
      api.send(write.call().briefly()).subscribe().with(reply -> answered(write, reply));
    }
    int waiting = keys.size();
    Backlog.of(vertx.getOrCreateContext()).addAndGet(waiting - counted);
    counted = waiting;
  }

  private void answered(Write write, Reply reply) {
    keys.done(write.call().namespace());
    // The object is gone or was made again, or the Event is already there.
    boolean over = reply.gone() || reply.code() == 422;
    // Events are refused for good in a namespace that is being deleted.
    boolean again = !over && (reply.retriable() || !write.call().method().equals("POST"));
    if (!reply.gone() && write.failures() == 0) {
      LOG.warn("Could not write to {}: {}", write.subject(), reply.message());
    }
    Write next = write.failedAgain();
    // Unless it was replaced or dropped meanwhile.
    pending.computeIfPresent(
        write.key(), (key, now) -> !now.equals(write) ? now : again ? next : null);
    if (again) {
      api.backOff(next.failures(), reply.retryAfter())
          .subscribe()
          .with(nothing -> resume(write.key()));
      pump();
    } else {
      resume(write.key());
    }
  }

  private void resume(String key) {
    busy.remove(key);
    Write write = pending.get(key);
    if (write != null) {
      line(write);
    }
    pump();
  }

  private boolean hasToken() {
    long now = System.nanoTime();
    tokens =
        Math.min(perSecond, tokens + (double) (now - refilledAt) / NANOS_PER_SECOND * perSecond);
    refilledAt = now;
    if (tokens >= 1) {
      return true;
    }
    if (!timerSet) {
      timerSet = true;
      vertx.setTimer(
          (long) Math.ceil((1 - tokens) * 1000 / perSecond),
          id -> {
            timerSet = false;
            pump();
          });
    }
    return false;
  }
}
