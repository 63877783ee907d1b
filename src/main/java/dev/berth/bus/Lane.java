package dev.berth.bus;

import io.smallrye.mutiny.Uni;
import io.vertx.core.eventbus.MessageConsumer;
import java.util.function.Supplier;

/**
 * An event-bus address whose steps run strictly one at a time, in the order sent. That order is the
 * only mutual exclusion in Berth. Use a lane only from the event loop that made it.
 */
public final class Lane {
  private record Step(Supplier<Uni<?>> work) {}

  private final Bus bus;
  private final Address<Step> address;
  private final MessageConsumer<?> consumer;
  private final Runnable onIdle;
  private int backlog;
  private boolean closed;

  /** Opens a lane. {@code onIdle} runs each time its last step has ended. */
  public Lane(Bus bus, String address, Runnable onIdle) {
    this.bus = bus;
    this.address = new Address<>(address);
    this.onIdle = onIdle;
    // An address alone orders only the start of each step. Pausing makes the next wait for the end.
    consumer = bus.listen(this.address, this::handle).pause().fetch(1);
  }

  /** Queues a step when subscribed to. Once queued, it runs even if the subscriber has left. */
  public <T> Uni<T> run(Supplier<Uni<? extends T>> work) {
    return Uni.createFrom()
        .emitter(
            result -> {
              backlog++;
              bus.send(
                  address,
                  new Step(
                      () ->
                          Uni.createFrom()
                              .<T>deferred(work)
                              .invoke(item -> result.complete(item))
                              .onFailure()
                              .invoke(failure -> result.fail(failure))));
            });
  }

  public boolean idle() {
    return backlog == 0;
  }

  /** Gives the address up. Vert.x would discard queued steps, so the lane must be idle. */
  public void close() {
    if (!idle()) {
      throw new IllegalStateException(address.name() + " still has " + backlog + " steps");
    }
    closed = true;
    consumer.unregister();
  }

  public boolean closed() {
    return closed;
  }

  private void handle(Step step) {
    step.work().get().subscribe().with(item -> next(), failure -> next());
  }

  private void next() {
    backlog--;
    consumer.fetch(1);
    if (idle()) {
      onIdle.run();
    }
  }
}
