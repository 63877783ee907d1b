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
    requested.complete(null);
    try {
      closed.await(GRACE_SECONDS, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
