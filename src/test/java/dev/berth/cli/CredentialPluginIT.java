package dev.berth.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Cli;
import dev.berth.testing.Jar;
import dev.berth.testing.SharedSandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Signing in through a kubeconfig's credential plugin, as on EKS, GKE and AKS. */
class CredentialPluginIT {
  private static final String CREDENTIAL =
      "printf '{\"apiVersion\":\"client.authentication.k8s.io/v1\",\"kind\":\"ExecCredential\",\"status\":{\"token\":\"%s\"}}' \"$TOKEN\"";

  @TempDir Path dir;
  private String token;

  @Test
  void whatThePluginSaysIsPassedOnAndItsTokenIsNot() throws IOException {
    Path kubeconfig = withPlugin("echo \"Refreshing credentials for $1\" >&2; " + CREDENTIAL);

    try (Jar status = Jar.run(dir, List.of("status", "--kubeconfig=" + kubeconfig))) {
      assertThat(status.awaitExit()).as(status.output()).isZero();
      assertThat(status.output())
          .contains("Refreshing credentials for a $b", "Nothing waits")
          .doesNotContain(token);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "echo \"not JSON $TOKEN\" | printed no ExecCredential",
        "echo \"[$TOKEN]\" | printed no ExecCredential",
        "echo \"$TOKEN\"; exit 3 | exited with code 3"
      })
  void aPluginThatFailsIsNamedAndItsOutputIsNotShown(String script, String message)
      throws IOException {
    Cli status = Cli.run("status", "--kubeconfig=" + withPlugin(script));

    assertThat(status.code()).isOne();
    assertThat(status.err())
        .contains("the credential plugin ./plugin " + message)
        .doesNotContain(token);
  }

  private Path withPlugin(String script) throws IOException {
    Path plugin = Files.writeString(dir.resolve("plugin"), "#!/bin/sh\n" + script + "\n");
    Files.setPosixFilePermissions(plugin, PosixFilePermissions.fromString("rwx------"));
    String admin = Files.readString(SharedSandbox.get().adminKubeconfig());
    token = admin.replaceFirst("(?s).*token: \"(.*?)\".*", "$1");
    String exec =
        "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, args: [a $b], env: [{name: TOKEN, value: '%s'}]}"
            .formatted(token);
    return Files.writeString(
        dir.resolve("kubeconfig"), admin.replace("token: \"" + token + "\"", exec));
  }
}
