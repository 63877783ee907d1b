package dev.berth.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MainTest {
  private final StringWriter output = new StringWriter();

  @TempDir Path dir;

  @ParameterizedTest
  @ValueSource(strings = {"run", "sandbox", "agent"})
  void eachCommandHasHelp(String command) {
    assertThat(run(command, "--help")).isZero();
    assertThat(output.toString()).contains("Usage: berth " + command);
  }

  @ParameterizedTest
  @CsvSource({
    "'', Missing required subcommand",
    "run --frobnicate, Unknown option",
    "run --set nope=1, unknown setting nope",
    "run --config absent.yaml, absent.yaml: no such file",
    "run --set admission.certFile=absent.crt, admission.certFile absent.crt cannot be read",
    "run --set admission.enabled=false --kubeconfig absent, kubeconfig absent: no such file",
    "sandbox --port 99999, http.port"
  })
  void badUsageAndBadInputExitWithTwo(String arguments, String message) {
    assertThat(run(arguments.isEmpty() ? new String[0] : arguments.split(" "))).isEqualTo(2);
    assertThat(output.toString()).contains(message);
  }

  @Test
  void anUnknownContextIsRefusedAndAClusterThatHangsUpExitsWithOne() throws IOException {
    try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Path kubeconfig =
          Files.writeString(
              dir.resolve("kubeconfig"),
              """
              current-context: c
              contexts: [{name: c, context: {cluster: c}}]
              clusters: [{name: c, cluster: {server: "http://127.0.0.1:%d"}}]
              """
                  .formatted(silent.getLocalPort()));
      String common =
          "run --set admission.enabled=false --set api.timeout=200ms --kubeconfig " + kubeconfig;
      assertThat(run((common + " --context other").split(" "))).isEqualTo(2);
      assertThat(run(common.split(" "))).isEqualTo(1);
      assertThat(output.toString())
          .contains("has no context other", "cannot use the cluster at http://127.0.0.1");
    }
  }

  @Test
  void aPortInUseIsReportedBeforeTheSandboxStarts() throws IOException {
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      assertThat(
              run(
                  "sandbox",
                  "--dir",
                  dir.toString(),
                  "--port",
                  Integer.toString(taken.getLocalPort())))
          .isEqualTo(1);
      assertThat(output.toString()).contains("cannot use port " + taken.getLocalPort(), "--port");
    }
    assertThat(dir).isEmptyDirectory();
  }

  private int run(String... arguments) {
    return Main.commandLine()
        .setOut(new PrintWriter(output, true))
        .setErr(new PrintWriter(output, true))
        .execute(arguments);
  }

  @ParameterizedTest
  @CsvSource({"help plan, Usage: berth plan", "completion, --fail-on-wait"})
  void helpAndCompletionKnowTheCommands(String arguments, String expected) {
    assertThat(run(arguments.split(" "))).isZero();
    assertThat(output.toString()).contains(expected);
  }

  @Test
  void aRowOfSumsIsNoNode() throws IOException {
    Path nodes =
        Files.writeString(
            dir.resolve("nodes.csv"), "sn,cpu_milli,memory_mib,gpu\na,1,1,1\nTotal,1,1,1\n");
    assertThat(run("replay", "--nodes", nodes.toString(), "--pods", nodes.toString())).isEqualTo(2);
    assertThat(output.toString()).contains("nodes.csv:3: the row \"Total\" looks like a sum");
  }
}
