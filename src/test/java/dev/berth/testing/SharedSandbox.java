package dev.berth.testing;

import dev.berth.kube.client.Connections;
import dev.berth.sandbox.Sandbox;
import dev.berth.sandbox.SandboxOptions;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * One sandbox for all the tests of a JVM, since a control plane takes seconds to start.
 *
 * <p>Its webhooks are installed. While no Berth serves them, GPU pods are refused outside the
 * exempt namespaces. A test removes the nodes and pods that it made.
 */
public final class SharedSandbox {
  /** Without these, Kubernetes 1.34 silently drops their fields. */
  private static final String DRA_GATES =
      "DRAExtendedResource=true,DRAConsumableCapacity=true,DRAPartitionableDevices=true,DRADeviceTaints=true";

  private static Sandbox sandbox;
  private static KubernetesClient admin;

  private SharedSandbox() {}

  public static synchronized Sandbox get() {
    if (sandbox == null) {
      try {
        sandbox = start(Files.createTempDirectory("berth-sandbox"));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    if (sandbox.failure().isDone()) {
      throw new IllegalStateException(sandbox.failure().join());
    }
    return sandbox;
  }

  /** It makes no hidden retries, so a refusal comes at once. */
  static synchronized KubernetesClient admin() {
    if (admin == null) {
      admin = Connections.open(get().adminKubeconfig(), null);
    }
    return admin;
  }

  private static Sandbox start(Path dir) {
    Sandbox started =
        Sandbox.start(
            new SandboxOptions(dir, true, List.of("nvidia.com/gpu"), System.getenv(), DRA_GATES),
            System.err::println);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> discard(started, dir)));
    return started;
  }

  private static void discard(Sandbox started, Path dir) {
    started.close();
    if (started.failure().isDone()) {
      // The failure's message points at the logs.
      return;
    }
    delete(dir);
  }

  public static void delete(Path dir) {
    try (Stream<Path> tree = Files.walk(dir)) {
      for (Path path : tree.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
