package dev.berth.testing;

import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Connections;
import dev.berth.sandbox.Sandbox;
import dev.berth.sandbox.SandboxOptions;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;

/** A control plane that a test or a benchmark has to itself, and may break. */
public final class OwnSandbox implements AutoCloseable {
  public final Sandbox sandbox;

  /** It makes no hidden retries. */
  public final KubernetesClient admin;

  public OwnSandbox(Path dir, boolean webhook) {
    sandbox =
        Sandbox.start(
            new SandboxOptions(dir, webhook, List.of("nvidia.com/gpu"), System.getenv()),
            System.err::println);
    admin = Connections.open(sandbox.adminKubeconfig(), null);
  }

  public static int freePort() {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public String kubectl(String... arguments) {
    return Kubectl.run(sandbox, "", arguments);
  }

  /** Installs a CRD that takes any object, and has a status. */
  public void installKind(ApiType type) {
    admin
        .resource(
            TestCluster.anyObject(type.group(), type.version(), type.kind())
                .replaceFirst("( *)storage: true", "$0\n$1subresources: {status: {}}"))
        .create();
    awaitKind(type);
  }

  public void awaitKind(ApiType type) {
    TestCluster.eventually(
        () -> Custom.in(admin, type, "default").list(), KubernetesClientException.class);
  }

  @Override
  public void close() {
    admin.close();
    sandbox.close();
  }
}
