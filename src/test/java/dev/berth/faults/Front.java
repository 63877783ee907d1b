package dev.berth.faults;

import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetSocket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Stands in for the webhook's Service: it passes connections on to one replica. */
public final class Front implements AutoCloseable {
  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private final Set<NetSocket> open = ConcurrentHashMap.newKeySet();
  private volatile int target;

  public Front(int port) {
    NetClient client = vertx.createNetClient();
    vertx
        .createNetServer()
        .connectHandler(
            in -> {
              open.add(in.pause());
              client
                  .connect(target, "127.0.0.1")
                  .compose(out -> Future.any(in.pipeTo(out), out.pipeTo(in)))
                  .onComplete(
                      ended -> {
                        open.remove(in);
                        in.close();
                      });
            })
        .listen(port, "127.0.0.1")
        .await();
  }

  public void pointAt(int port) {
    if (target != port) {
      target = port;
      open.forEach(NetSocket::close);
    }
  }

  @Override
  public void close() {
    vertx.close().await();
  }
}
