package dev.berth.cli;

import dev.berth.api.GpuProbe;
import dev.berth.api.KaiNames;
import dev.berth.kube.client.Connections;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Reports a reservation pod's GPU and exits, so that no JVM idles on each shared GPU. */
@Command(
    name = "agent",
    mixinStandardHelpOptions = true,
    description = {
      "Runs in a reservation pod and writes the UUID of its GPU on it.",
      "POD_NAMESPACE and POD_NAME name the pod."
    })
final class AgentCommand implements Callable<Integer> {
  private static final String NVIDIA_SMI = "nvidia-smi";
  private static final int NVIDIA_SMI_SECONDS = 30;

  private final Map<String, String> env;

  @SuppressWarnings("NullAway.Init")
  @Spec
  private CommandSpec spec;

  @Option(
      names = "--kubeconfig",
      paramLabel = "FILE",
      description = "Default: KUBECONFIG, else the pod's service account.")
  private @Nullable Path kubeconfig;

  @Option(names = "--context", paramLabel = "NAME", description = "The kubeconfig context to use.")
  private @Nullable String context;

  AgentCommand() {
    this(System.getenv());
  }

  AgentCommand(Map<String, String> env) {
    this.env = env;
  }

  @Override
  public Integer call() throws InterruptedException {
    try {
      String gpu = report(required("POD_NAMESPACE"), required("POD_NAME"));
      spec.commandLine().getOut().println("This pod holds " + gpu);
      return 0;
    } catch (Failure | KubernetesClientException | IllegalArgumentException | IOException e) {
      spec.commandLine().getErr().println("berth agent: " + e.getMessage());
      return 1;
    }
  }

  private String report(String namespace, String name)
      throws Failure, IOException, InterruptedException {
    try (KubernetesClient client = Connections.open(kubeconfig, context)) {
      Pod pod = client.pods().inNamespace(namespace).withName(name).get();
      if (pod == null) {
        throw new Failure("pod " + namespace + "/" + name + " does not exist");
      }
      String known = pod.getMetadata().getAnnotations().getOrDefault(KaiNames.GPU_ID, "");
      // After a restart of its node the pod may have another GPU, so the annotation is not
      // believed.
      String gpu = onlyGpu();
      if (gpu.equals(known)) {
        return gpu;
      }
      // A reservation pod made again has the same name and maybe another card: the uid keeps this
      // write off it.
      Map<String, Object> metadata =
          Map.of("uid", pod.getMetadata().getUid(), "annotations", Map.of(KaiNames.GPU_ID, gpu));
      client
          .resource(pod)
          .patch(
              PatchContext.of(PatchType.JSON_MERGE),
              client.getKubernetesSerialization().asJson(Map.of("metadata", metadata)));
      return gpu;
    }
  }

  private String onlyGpu() throws Failure, IOException, InterruptedException {
    ProcessBuilder builder =
        new ProcessBuilder(nvidiaSmi().toString(), "--query-gpu=uuid", "--format=csv,noheader")
            .redirectErrorStream(true);
    builder
        .environment()
        .merge(
            "LD_LIBRARY_PATH", GpuProbe.GKE_DRIVER + "/lib64", (given, gke) -> given + ":" + gke);
    Process process = builder.start();
    // Its few lines fit in the pipe, so they can be read afterwards. A broken driver makes it hang.
    if (!process.waitFor(NVIDIA_SMI_SECONDS, TimeUnit.SECONDS)) {
      process.destroyForcibly();
      throw new Failure(NVIDIA_SMI + " gave no answer in " + NVIDIA_SMI_SECONDS + " s");
    }
    List<String> lines =
        new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8)
            .lines()
            .map(String::strip)
            .toList();
    String output = String.join(" ", lines);
    if (process.exitValue() != 0) {
      throw new Failure(NVIDIA_SMI + " exited with code " + process.exitValue() + ": " + output);
    }
    List<String> gpus = lines.stream().filter(line -> line.matches("GPU-\\S+")).toList();
    if (gpus.size() != 1) {
      throw new Failure(
          "this pod must see exactly one GPU, but %s lists %d: %s"
              .formatted(NVIDIA_SMI, gpus.size(), output));
    }
    return gpus.get(0);
  }

  private Path nvidiaSmi() throws Failure {
    return Arrays.stream(
            (env.getOrDefault("PATH", "") + ":" + GpuProbe.GKE_DRIVER + "/bin").split(":"))
        .filter(dir -> !dir.isEmpty())
        .map(dir -> Path.of(dir, NVIDIA_SMI))
        .filter(Files::isExecutable)
        .findFirst()
        .orElseThrow(
            () ->
                new Failure(
                    NVIDIA_SMI + " is not on PATH; does this pod run under NVIDIA's runtime?"));
  }

  private String required(String variable) throws Failure {
    String value = env.getOrDefault(variable, "");
    if (value.isEmpty()) {
      throw new Failure(variable + " is not set");
    }
    return value;
  }

  private static final class Failure extends Exception {
    private static final long serialVersionUID = 1L;

    Failure(String message) {
      super(message);
    }
  }
}
