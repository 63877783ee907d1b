package dev.berth.node;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Leads a port on loopback to the API server inside the cluster's network namespace. */
final class ApiRelay implements AutoCloseable {
  private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Set<Process> inside = ConcurrentHashMap.newKeySet();
  private final List<String> connect;

  /** The command must connect its stdin and stdout to the API server. */
  ApiRelay(List<String> connect) throws IOException {
    this.connect = connect;
    threads.execute(this::accept);
  }

  int port() {
    return server.getLocalPort();
  }

  private void accept() {
    try {
      while (true) {
        Socket socket = server.accept();
        socket.setTcpNoDelay(true);
        Process process = new ProcessBuilder(connect).redirectError(Redirect.DISCARD).start();
        inside.add(process);
        InputStream requests = socket.getInputStream();
        OutputStream replies = socket.getOutputStream();
        threads.execute(() -> copy(requests, process.getOutputStream(), process));
        threads.execute(() -> copy(process.getInputStream(), replies, process));
      }
    } catch (IOException closed) {
      inside.forEach(Process::destroy);
    }
  }

  private void copy(InputStream from, OutputStream to, Process process) {
    byte[] buffer = new byte[1 << 16];
    try (from;
        to) {
      for (int read = from.read(buffer); read >= 0; read = from.read(buffer)) {
        to.write(buffer, 0, read);
        to.flush();
      }
    } catch (IOException hungUp) {
      // Either side may end the connection.
    }
    process.destroy();
    inside.remove(process);
  }

  @Override
  public void close() throws IOException {
    server.close();
    threads.shutdown();
  }
}
