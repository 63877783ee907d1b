package dev.berth.cli;

import dev.berth.config.Values;
import dev.berth.sandbox.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The settings under which Berth runs against a sandbox, as a file that {@code run} can use. */
public final class SandboxConfig {
  private SandboxConfig() {}

  /** Writes the file. It holds the user's own settings too, so nothing else is needed. */
  public static void write(Path file, Sandbox sandbox, int httpPort, List<String> assignments) {
    List<String> all =
        new ArrayList<>(
            List.of(
                "kubeconfig=" + sandbox.berthKubeconfig().toAbsolutePath(),
                "topology.levels=berth.dev/block,berth.dev/rack,kubernetes.io/hostname",
                "reservation.priorityClassName=berth-reservation",
                // So that a reclaim can be watched.
                "fairness.minRunTime=30s",
                "http.host=127.0.0.1",
                "http.port=" + httpPort,
                "admission.host=127.0.0.1",
                "admission.port=" + sandbox.webhookPort(),
                "admission.certFile=" + sandbox.webhookCert().toAbsolutePath(),
                "admission.keyFile=" + sandbox.webhookKey().toAbsolutePath()));
    all.addAll(assignments);
    try {
      Files.writeString(file, Values.load(null, all).assignedAsYaml());
    } catch (IOException e) {
      throw new CommandFailure("cannot write " + file + ": " + e.getMessage());
    }
  }
}
