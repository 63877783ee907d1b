package dev.berth.sandbox;

import dev.berth.config.KeyPem;
import dev.berth.kube.client.SelfSigned;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;

/** A key and a self-signed certificate for 127.0.0.1, in PEM files. It is its own CA. */
record Identity(Path cert, Path key) {
  static Identity create(StateDir dir, String name) throws IOException {
    KeyPem made =
        SelfSigned.make(
            "berth-sandbox-" + name, Ports.LOOPBACK, Instant.now(), Duration.ofDays(365));
    return new Identity(
        StateDir.writePrivate(dir.internal(name + ".crt"), made.certificate()),
        StateDir.writePrivate(dir.internal(name + ".key"), made.key()));
  }

  /** The certificate as a {@code caBundle} or a kubeconfig holds it. */
  String caBundle() throws IOException {
    return Base64.getEncoder().encodeToString(Files.readAllBytes(cert));
  }
}
