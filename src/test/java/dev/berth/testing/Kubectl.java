package dev.berth.testing;

import dev.berth.sandbox.Sandbox;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Runs the sandbox's own kubectl. */
final class Kubectl {
  private Kubectl() {}

  static String run(Sandbox sandbox, String namespace, String... arguments) {
    Path kubeconfig = sandbox.adminKubeconfig();
    Stream<String> flags =
        Stream.of(
            "--kubeconfig=" + kubeconfig,
            "--cache-dir=" + kubeconfig.resolveSibling("kubectl-cache"),
            "--namespace=" + namespace);
    return Tools.run(sandbox.kubectl(), "", Stream.concat(flags, Stream.of(arguments)).toList());
  }
}
