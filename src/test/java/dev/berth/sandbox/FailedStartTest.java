package dev.berth.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Starts that never finish, with scripts for programs. */
class FailedStartTest {
  @TempDir Path tmp;

  /** Run in a JVM of its own, to be sent signals. */
  public static void main(String[] args) {
    start(Path.of(args[0]));
  }

  private static void start(Path tmp) {
    Map<String, String> env = Map.of("BERTH_K8S_BIN", tmp.resolve("bin").toString());
    Sandbox.start(new SandboxOptions(tmp.resolve("dir"), false, List.of(), env), line -> {});
  }

  @BeforeEach
  void writeProgramsThatHang() throws IOException {
    Scripts.write(tmp.resolve("bin"), Programs.ETCD, "exec sleep 120");
    for (String name : Programs.KUBERNETES) {
      Scripts.write(tmp.resolve("bin"), name, "exec sleep 120");
    }
  }

  @Test
  void aProgramThatDiesIsNamedWithItsLogAndTheOthersAreStopped() throws IOException {
    Scripts.write(tmp.resolve("bin"), Programs.API_SERVER, "echo unknown flag; exit 7");
    List<ProcessHandle> before = ProcessHandle.current().children().toList();

    assertThatThrownBy(() -> start(tmp))
        .isInstanceOf(SandboxException.class)
        .hasMessageContainingAll(
            "kube-apiserver exited with code 7", "kube-apiserver.log", "unknown flag");
    assertThat(ProcessHandle.current().children()).isSubsetOf(before);
  }

  @Test
  void aPortThatWasTakenMeanwhileIsReplaced() throws IOException {
    Path tried = tmp.resolve("tried");
    Scripts.write(
        tmp.resolve("bin"),
        Programs.API_SERVER,
        "printf '%s\\n' \"$@\" | grep secure-port >> "
            + tried
            + "; echo bind: address already in use; exit 1");

    assertThatThrownBy(() -> start(tmp)).hasMessageContaining("address already in use");
    assertThat(Files.readAllLines(tried)).hasSize(3).doesNotHaveDuplicates();
  }

  @Test
  void aDirectoryIsReusedWithoutTouchingItsUsersFiles() throws IOException {
    Scripts.write(tmp.resolve("bin"), Programs.API_SERVER, "exit 7");
    assertThatThrownBy(() -> start(tmp)).hasMessageContaining("code 7");
    Path old = Files.writeString(tmp.resolve("dir/control-plane/old"), "");
    Path notes = Files.writeString(tmp.resolve("dir/logs/notes"), "mine");

    assertThatThrownBy(() -> start(tmp)).hasMessageContaining("code 7");
    assertThat(old).doesNotExist();
    assertThat(notes).hasContent("mine");
  }

  @Test
  void aKubeconfigThatNoSandboxWroteIsKept() throws IOException {
    Path mine = Files.createDirectory(tmp.resolve("dir")).resolve("kubeconfig");
    Files.writeString(mine, "mine");

    assertThatThrownBy(() -> start(tmp)).hasMessageContaining("was not written by a sandbox");
    assertThat(mine).hasContent("mine");
  }

  @ParameterizedTest
  @ValueSource(strings = {"TERM", "KILL"})
  void aSandboxHoldsItsDirectoryUntilASignalEndsItAndAllItsPrograms(String signal)
      throws Exception {
    Process jvm =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                FailedStartTest.class.getName(),
                tmp.toString())
            .redirectErrorStream(true)
            .redirectOutput(tmp.resolve("output").toFile())
            .start();
    try {
      await()
          .atMost(Duration.ofSeconds(60))
          .until(() -> jvm.children().filter(FailedStartTest::isAsleep).count() == 2);
      List<ProcessHandle> children = jvm.children().toList();
      assertThatThrownBy(() -> start(tmp)).hasMessageContaining("Another sandbox is running");

      if (signal.equals("KILL")) {
        jvm.toHandle().destroyForcibly();
      } else {
        jvm.toHandle().destroy();
      }

      // An orphan that nobody has reaped yet counts as alive, but has no command.
      await()
          .atMost(Duration.ofSeconds(60))
          .until(() -> children.stream().allMatch(child -> child.info().command().isEmpty()));
    } finally {
      Children.kill(jvm);
    }
  }

  private static boolean isAsleep(ProcessHandle process) {
    return process.info().commandLine().orElse("").endsWith("sleep 120");
  }
}
