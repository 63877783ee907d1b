package dev.berth.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.sandbox.Sandbox;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs the sandbox's own kubectl. */
final class Kubectl {
  private Kubectl() {}

  static String run(Sandbox sandbox, String namespace, String... arguments) {
    Path kubeconfig = sandbox.adminKubeconfig();
    List<String> command =
        new ArrayList<>(
            List.of(
                sandbox.kubectl().toString(),
                "--kubeconfig=" + kubeconfig,
                "--cache-dir=" + kubeconfig.resolveSibling("kubectl-cache"),
                "--namespace=" + namespace));
    command.addAll(List.of(arguments));
    try {
      Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
      String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      assertThat(process.onExit().join().exitValue()).as(output).isZero();
      return output;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
