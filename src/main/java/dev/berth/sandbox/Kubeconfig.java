package dev.berth.sandbox;

import java.io.IOException;
import java.nio.file.Path;

/** Writes self-contained kubeconfigs for one API server. */
record Kubeconfig(String server, String caBundle) {
  private static final String TEMPLATE =
      """
      apiVersion: v1
      kind: Config
      current-context: berth-sandbox
      clusters:
        - name: berth-sandbox
          cluster:
            server: %s
            certificate-authority-data: %s
      users:
        - name: berth-sandbox
          user:
            token: "%s"
      contexts:
        - name: berth-sandbox
          context:
            cluster: berth-sandbox
            user: berth-sandbox
            namespace: %s
      """;

  Path write(Path file, String token, String namespace) throws IOException {
    return StateDir.writePrivate(file, TEMPLATE.formatted(server, caBundle, token, namespace));
  }
}
