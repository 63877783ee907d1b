package dev.berth.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.testing.SharedSandbox;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.PodResource;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class AgentCommandIT {
  private static final String NAMESPACE = "kai-resource-reservation";
  private static final String NAME = "agent-under-test";

  @TempDir Path tmp;
  private final KubernetesClient admin = SharedSandbox.get().admin();
  private final PodResource pod = admin.pods().inNamespace(NAMESPACE).withName(NAME);
  private final Map<String, String> env = new HashMap<>();
  private final StringWriter output = new StringWriter();

  @BeforeEach
  void createThePodAndSignInAsItsAccount() throws IOException {
    admin
        .resource(
            new PodBuilder()
                .withNewMetadata()
                .withNamespace(NAMESPACE)
                .withName(NAME)
                .endMetadata()
                .withNewSpec()
                .withSchedulerName("nobody")
                .addNewContainer()
                .withName("main")
                .withImage("none")
                .withNewSecurityContext()
                .withRunAsNonRoot(true)
                .withAllowPrivilegeEscalation(false)
                .withNewSeccompProfile(null, "RuntimeDefault")
                .withNewCapabilities()
                .withDrop("ALL")
                .endCapabilities()
                .endSecurityContext()
                .endContainer()
                .endSpec()
                .build())
        .create();
    String token =
        admin
            .serviceAccounts()
            .inNamespace(NAMESPACE)
            .withName(NAMESPACE)
            .tokenRequest()
            .getStatus()
            .getToken();
    Files.writeString(
        tmp.resolve("kubeconfig"),
        Files.readString(SharedSandbox.get().adminKubeconfig())
            .replaceAll("token: .*", "token: " + token));
    env.putAll(Map.of("POD_NAMESPACE", NAMESPACE, "POD_NAME", NAME, "PATH", tmp.toString()));
  }

  @AfterEach
  void deleteThePod() {
    pod.delete();
  }

  @Test
  void theOnlyGpuIsWrittenAndSoIsAnotherAfterARestart() throws IOException {
    nvidiaSmi("[ \"$*\" = '--query-gpu=uuid --format=csv,noheader' ] && echo GPU-1234");
    assertThat(agent()).as("%s", output).isZero();

    assertThat(pod.get().getMetadata().getAnnotations()).containsEntry(KaiNames.GPU_ID, "GPU-1234");
    nvidiaSmi("echo GPU-5678");
    assertThat(agent()).as("%s", output).isZero();
    assertThat(pod.get().getMetadata().getAnnotations()).containsEntry(KaiNames.GPU_ID, "GPU-5678");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "echo GPU-1; echo GPU-2 | nvidia-smi lists 2",
        "echo 0 | nvidia-smi lists 0",
        "echo No devices were found; exit 6 | exited with code 6: No devices were found"
      })
  void anythingButOneUuidIsAnErrorAndWritesNothing(String script, String message)
      throws IOException {
    nvidiaSmi(script);

    assertFails(message);
    assertThat(pod.get().getMetadata().getAnnotations()).doesNotContainKey(KaiNames.GPU_ID);
  }

  @Test
  void whateverIsMissingIsNamed() {
    assertFails("nvidia-smi is not on PATH");
    assertFails("no context other", "--context=other");
    env.put("POD_NAME", "gone");
    assertFails("/gone does not exist");
    env.put("POD_NAMESPACE", "default");
    assertFails("forbidden");
    env.remove("POD_NAME");
    assertFails("POD_NAME is not set");
  }

  private void assertFails(String message, String... flags) {
    assertThat(agent(flags)).isOne();
    assertThat(output.toString()).startsWith("berth agent: ").contains(message).hasLineCount(1);
  }

  private int agent(String... flags) {
    output.getBuffer().setLength(0);
    return new CommandLine(new AgentCommand(env))
        .setOut(new PrintWriter(output))
        .setErr(new PrintWriter(output))
        .execute(
            Stream.concat(Stream.of("--kubeconfig=" + tmp.resolve("kubeconfig")), Stream.of(flags))
                .toArray(String[]::new));
  }

  private void nvidiaSmi(String script) throws IOException {
    Path file = Files.writeString(tmp.resolve("nvidia-smi"), "#!/bin/sh\n" + script + "\n");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------"));
  }
}
