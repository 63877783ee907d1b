package dev.berth.web;

import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.ext.bridge.BridgeEventType;
import io.vertx.ext.bridge.PermittedOptions;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.handler.sockjs.BridgeEvent;
import io.vertx.ext.web.handler.sockjs.SockJSBridgeOptions;
import io.vertx.ext.web.handler.sockjs.SockJSHandler;
import io.vertx.ext.web.handler.sockjs.SockJSSocket;
import java.time.Duration;
import java.time.Instant;
import java.util.IdentityHashMap;

/** The event bus as a browser gets it: the UI's two addresses, for as long as its token holds. */
final class Bridge implements Handler<BridgeEvent> {
  private static final int MAX_SOCKETS = 256;

  /** A browser that is this far behind is dropped, and starts again from a snapshot. */
  private static final int MAX_UNSENT_BYTES = 32 << 20;

  /** Browsers slow a hidden tab's timers to one a minute. */
  private static final long PING_MILLIS = 150_000;

  private final Vertx vertx;
  private final Access access;
  private final Feed feed;

  /** The timer of each open socket's next check. */
  private final IdentityHashMap<SockJSSocket, Long> sockets = new IdentityHashMap<>();

  Bridge(Vertx vertx, Access access, Feed feed) {
    this.vertx = vertx;
    this.access = access;
    this.feed = feed;
  }

  Router router() {
    return SockJSHandler.create(vertx)
        .bridge(
            new SockJSBridgeOptions()
                .addOutboundPermitted(new PermittedOptions().setAddress(Feed.CHANGES))
                .addInboundPermitted(new PermittedOptions().setAddress(Feed.SNAPSHOT))
                .setMaxHandlersPerSocket(2)
                .setPingTimeout(PING_MILLIS),
            this);
  }

  @Override
  public void handle(BridgeEvent event) {
    SockJSSocket socket = event.socket();
    if (event.type() == BridgeEventType.SOCKET_CREATED) {
      open(socket);
    } else if (event.type() == BridgeEventType.SOCKET_CLOSED) {
      Long timer = sockets.remove(socket);
      if (timer != null) {
        vertx.cancelTimer(timer);
        feed.watch(-1);
      }
    } else if (event.type() == BridgeEventType.RECEIVE && socket.writeQueueFull()) {
      socket.close();
      event.complete(false);
      return;
    }
    event.complete(event.type() != BridgeEventType.PUBLISH);
  }

  private void open(SockJSSocket socket) {
    if (sockets.size() >= MAX_SOCKETS) {
      socket.close();
      return;
    }
    socket.setWriteQueueMaxSize(MAX_UNSENT_BYTES);
    checkLater(socket, Access.token(socket.routingContext()));
    feed.watch(1);
  }

  /** An API server that is away ends nobody's view of that, unless their token runs out. */
  private void checkLater(SockJSSocket socket, String token) {
    long untilExpiry =
        Access.expiry(token)
            .map(end -> Duration.between(Instant.now(), end).toMillis() + 1)
            .orElse(Long.MAX_VALUE);
    sockets.put(
        socket,
        vertx.setTimer(
            Math.max(1, Math.min(untilExpiry, Access.TRUST.toMillis() + 1)),
            id ->
                access
                    .user(token, "")
                    .onComplete(
                        user -> {
                          if (user.succeeded()
                              && user.result().filter(Access.User::mayView).isEmpty()) {
                            socket.close();
                          } else if (sockets.containsKey(socket)) {
                            checkLater(socket, token);
                          }
                        })));
  }
}
