package dev.berth.kube.client;

import io.vertx.core.Context;
import java.util.concurrent.atomic.AtomicLong;

/** How many calls and writes one verticle has yet to finish. Any thread may read it. */
public final class Backlog {
  private Backlog() {}

  /** The counter of the verticle with this context. Its first use must be on that context. */
  public static AtomicLong of(Context context) {
    AtomicLong counter = context.get(Backlog.class);
    if (counter == null) {
      counter = new AtomicLong();
      context.put(Backlog.class, counter);
    }
    return counter;
  }

  public static long read(Context context) {
    AtomicLong counter = context.get(Backlog.class);
    return counter == null ? 0 : counter.get();
  }
}
