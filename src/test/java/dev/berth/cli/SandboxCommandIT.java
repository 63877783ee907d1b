package dev.berth.cli;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.client.Connections;
import dev.berth.testing.Jar;
import dev.berth.testing.LongRun;
import dev.berth.testing.Promises;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import dev.berth.testing.Tools;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The jar's sandbox, as a newcomer uses it. */
class SandboxCommandIT {
  @TempDir Path dir;

  @Test
  void theDemoRunsAndSigtermLeavesNoProcessBehind() throws IOException {
    List<ProcessHandle> programs;
    try (Jar sandbox = sandbox();
        KubernetesClient admin = admin()) {
      assertThat(sandbox.output())
          .contains("export KUBECONFIG=" + dir.resolve("kubeconfig"), "kubectl=");
      eventually(
          () -> {
            List<Pod> pods = admin.pods().inAnyNamespace().list().getItems();
            assertThat(pods).filteredOn(TestCluster::isRunning).hasSizeGreaterThan(15);
            assertThat(pods)
                .allMatch(
                    pod -> TestCluster.isRunning(pod) || TestCluster.waiting(pod).isPresent());
            assertThat(Promises.unsettled(admin)).isEmpty();
          });
      admin.resource(Files.readString(Path.of("docs/examples/reclaim.yaml"))).create();
      eventually(
          () ->
              assertThat(admin.v1().events().inNamespace("speech").list().getItems())
                  .anySatisfy(
                      event -> assertThat(event.getMessage()).contains("2 pods", "(Reclaim)")));
      assertThat(Promises.broken(admin)).isEmpty();
      assertThat(sandbox.output()).doesNotContain("ERROR", "WARN", "Exception");
      programs = sandbox.process().descendants().toList();
      sandbox.process().destroy();
      assertThat(sandbox.awaitExit()).isZero();
    }
    assertThat(programs).hasSizeGreaterThanOrEqualTo(4).noneMatch(ProcessHandle::isAlive);
  }

  @Test
  @LongRun
  void berthCanBeStartedApartAndAProgramThatDiesEndsTheSandboxWithItsName() throws IOException {
    try (Jar sandbox = sandbox("--empty", "--no-controller", "--set", "adoptSchedulers=other");
        Jar berth =
            Jar.run(dir, List.of("run", "--config", dir.resolve("berth.yaml").toString()))
                .awaitOutput("Ready");
        KubernetesClient admin = admin()) {
      assertThat(admin.nodes().list().getItems()).isEmpty();
      admin.resource(node("a", 1).build()).create();
      admin
          .resource(pod("p").in("default").fraction("0.5").spec("schedulerName: other").build())
          .create();
      eventually(
          () ->
              assertThat(admin.pods().inNamespace("default").withName("p").get())
                  .matches(TestCluster::isRunning));
      berth.awaitOutput("Released pod default/p to node a");

      sandbox
          .process()
          .descendants()
          .filter(child -> child.info().command().orElse("").endsWith("kube-scheduler"))
          .forEach(ProcessHandle::destroyForcibly);
      assertThat(sandbox.awaitExit()).isEqualTo(1);
      assertThat(sandbox.output()).containsPattern("berth: .*kube-scheduler");
    }
  }

  private Jar sandbox(String... flags) throws IOException {
    List<String> arguments =
        new ArrayList<>(List.of("sandbox", "--dir", dir.toString(), "--port", "0"));
    arguments.addAll(List.of(flags));
    return Jar.run(dir, arguments).awaitOutput("^Ready");
  }

  private KubernetesClient admin() {
    return Connections.open(dir.resolve("kubeconfig"), null);
  }

  @Test
  void theLauncherIsAPluginOfKubectl() {
    assertThat(
            Tools.run(
                Tools.find("env"),
                "",
                List.of(
                    "PATH=" + Path.of("bin").toAbsolutePath() + ":" + System.getenv("PATH"),
                    SharedSandbox.get().kubectl().toString(),
                    "berth",
                    "help",
                    "why")))
        .contains("Usage: berth why");
  }
}
