package dev.berth.intake;

import dev.berth.kube.client.Transport;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Intake's event loop, and what its watches share.
 *
 * @param changed runs after each delivery to the loop
 * @param startOver is told why the ledger and the leader's memory can no longer be trusted
 */
record Loop(Context context, Transport transport, Runnable changed, Consumer<String> startOver) {
  private static final Logger LOG = LoggerFactory.getLogger(Loop.class);

  /**
   * Any thread may call it. A socket can close after Berth has stopped, and nobody is left to tell.
   */
  void run(Runnable action) {
    try {
      context.runOnContext(
          nothing -> {
            action.run();
            changed.run();
          });
    } catch (RejectedExecutionException stopped) {
      LOG.trace("Intake has stopped", stopped);
    }
  }

  /** Lists block, and one kind's does not wait for another's. */
  <T> Future<T> offLoop(Callable<T> work) {
    return context.executeBlocking(work, false);
  }

  /** Returns the timer. */
  long after(Duration delay, Runnable action) {
    return context.owner().setTimer(Math.max(1, delay.toMillis()), id -> run(action));
  }
}
