package dev.berth.cli;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Lets a command end in order on SIGINT or SIGTERM. Close it when all else has been closed. */
final class Termination implements AutoCloseable {
  private static final long GRACE_SECONDS = 25;

  private final CompletableFuture<Void> requested = new CompletableFuture<>();
  private final CountDownLatch closed = new CountDownLatch(1);

  Termination() {
    Runtime.getRuntime().addShutdownHook(new Thread(this::onShutdown, "berth-shutdown"));
  }

  CompletableFuture<Void> requested() {
    return requested;
  }

  @Override
  public void close() {
    closed.countDown();
  }

  private void onShutdown() {
    if (closed.getCount() == 0) {
      return;
    }
    requested.complete(null);
    try {
      // A signal is how these commands are meant to end, and the JVM would report it as a failure.
      if (closed.await(GRACE_SECONDS, TimeUnit.SECONDS)) {
        Runtime.getRuntime().halt(0);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
