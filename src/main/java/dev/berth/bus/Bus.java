package dev.berth.bus;

import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.eventbus.DeliveryOptions;
import io.vertx.core.eventbus.EventBus;
import io.vertx.core.eventbus.MessageCodec;
import io.vertx.core.eventbus.MessageConsumer;
import io.vertx.core.eventbus.MessageConsumerOptions;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;

/** The event bus, typed. Messages are immutable, so they are passed without a copy. */
public final class Bus {
  /**
   * Vert.x drops what exceeds an address's buffer. Senders have at most a few messages out per
   * object, so this is above what the largest cluster can queue.
   */
  private static final int MAX_BUFFERED = 1 << 20;

  private static final String CODEC = "same-instance";

  private record Envelope<M>(M message, Traffic traffic, long sentAt) {
    M open() {
      traffic.arrived(sentAt);
      return message;
    }
  }

  private final EventBus events;
  private final BooleanSupplier live;
  private final Map<String, Traffic> traffic;
  private final Set<Traffic> listenedTo = ConcurrentHashMap.newKeySet();

  /** Takes over an event bus. There must be one per Vert.x instance. */
  public Bus(Vertx vertx) {
    this(vertx.eventBus().registerCodec(new SameInstance()), () -> true, new ConcurrentHashMap<>());
  }

  private Bus(EventBus events, BooleanSupplier live, Map<String, Traffic> traffic) {
    this.traffic = traffic;
    this.events = events;
    this.live = live;
  }

  /** For the verticles of one term. What they send after it would be taken for the next one's. */
  public Bus during(BooleanSupplier termLives) {
    return new Bus(events, termLives, traffic);
  }

  /**
   * Says that the verticles that listened through this have gone, and their unfinished work with
   * them.
   */
  public void retire() {
    listenedTo.forEach(each -> each.listensOn(null));
  }

  /** By verticle, which is the first part of each of its addresses. */
  public Map<String, Traffic> traffic() {
    return Collections.unmodifiableMap(traffic);
  }

  public <M> void send(Address<M> address, M message) {
    if (live.getAsBoolean()) {
      events.send(address.name(), envelope(address.name(), message), options());
    }
  }

  /** Asks, and fails if no answer comes in time. The question may still be handled later. */
  public <Q, A> Future<A> ask(Question<Q, A> question, Q message, Duration timeout) {
    return events
        .<A>request(
            question.name(),
            envelope(question.name(), message),
            options().setSendTimeout(timeout.toMillis()))
        .map(reply -> reply.body());
  }

  /** Handles an address on the calling verticle's event loop. */
  public <M> MessageConsumer<?> listen(Address<M> address, Consumer<M> handler) {
    return this.<M>consumer(address.name())
        .handler(message -> handler.accept(message.body().open()));
  }

  /** Answers a question on the calling verticle's event loop. */
  public <Q, A> void answer(Question<Q, A> question, Function<Q, Future<A>> handler) {
    this.<Q>consumer(question.name())
        .handler(
            message ->
                handler
                    .apply(message.body().open())
                    .onSuccess(answer -> message.reply(answer, options()))
                    .onFailure(failure -> message.fail(1, failure.getMessage())));
  }

  private <M> Envelope<M> envelope(String address, M message) {
    Traffic to = trafficTo(address);
    to.sent();
    return new Envelope<>(message, to, System.nanoTime());
  }

  private Traffic trafficTo(String address) {
    int dot = address.indexOf('.');
    return traffic.computeIfAbsent(
        dot < 0 ? address : address.substring(0, dot), verticle -> new Traffic());
  }

  private <M> MessageConsumer<Envelope<M>> consumer(String address) {
    trafficTo(address).listensOn(Vertx.currentContext());
    listenedTo.add(trafficTo(address));
    return events.consumer(
        new MessageConsumerOptions()
            .setAddress(address)
            .setLocalOnly(true)
            .setMaxBufferedMessages(MAX_BUFFERED));
  }

  private static DeliveryOptions options() {
    return new DeliveryOptions().setCodecName(CODEC);
  }

  private static final class SameInstance implements MessageCodec<Object, Object> {
    @Override
    public Object transform(Object message) {
      return message;
    }

    @Override
    public void encodeToWire(Buffer buffer, Object message) {
      throw new UnsupportedOperationException("the bus is local");
    }

    @Override
    public Object decodeFromWire(int position, Buffer buffer) {
      throw new UnsupportedOperationException("the bus is local");
    }

    @Override
    public String name() {
      return CODEC;
    }

    @Override
    public byte systemCodecID() {
      return -1;
    }
  }
}
