package dev.berth.sandbox;

import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** Picks loopback ports for programs that cannot report a port of their own choosing. */
final class Ports {
  static final String LOOPBACK = "127.0.0.1";

  // Below the range that the kernel uses for outgoing connections. One of those could otherwise
  // take a port before its program binds it, or the webhook's while Berth restarts.
  private static final int FIRST = 20_000;
  private static final int END = 30_000;
  private static final int ATTEMPTS = 200;

  private static final Set<Integer> PICKED = ConcurrentHashMap.newKeySet();

  private Ports() {}

  static int pick() throws IOException {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      int port = ThreadLocalRandom.current().nextInt(FIRST, END);
      if (PICKED.add(port) && isFree(port)) {
        return port;
      }
    }
    throw new SandboxException(
        "Found no free port on %s between %d and %d.".formatted(LOOPBACK, FIRST, END));
  }

  static String url(int port) {
    return "https://" + LOOPBACK + ":" + port;
  }

  private static boolean isFree(int port) throws IOException {
    try (ServerSocket socket = new ServerSocket()) {
      socket.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
      return true;
    } catch (BindException e) {
      return false;
    }
  }
}
