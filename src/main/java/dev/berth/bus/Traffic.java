package dev.berth.bus;

import io.vertx.core.Context;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** What is on its way to one verticle. Any thread may use it. */
public final class Traffic {
  private final AtomicLong queued = new AtomicLong();
  private final AtomicLong handled = new AtomicLong();
  private final AtomicLong waitedNanos = new AtomicLong();
  private final AtomicReference<@Nullable Context> context = new AtomicReference<>();

  /** The verticle's context, once it listens. */
  public @Nullable Context context() {
    return context.get();
  }

  public long queued() {
    return Math.max(0, queued.get());
  }

  public long handled() {
    return handled.get();
  }

  /** The time that all handled messages spent on their way. */
  public long waitedNanos() {
    return waitedNanos.get();
  }

  /** What was sent to a verticle that has been replaced will never be handled. */
  void listensOn(@Nullable Context now) {
    if (!Objects.equals(context.getAndSet(now), now)) {
      queued.set(0);
    }
  }

  void sent() {
    queued.incrementAndGet();
  }

  void arrived(long sentAt) {
    queued.decrementAndGet();
    handled.incrementAndGet();
    waitedNanos.addAndGet(System.nanoTime() - sentAt);
  }
}
