package dev.berth.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.testing.Cli;
import dev.berth.testing.Custom;
import dev.berth.testing.Yaml;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Plans from files, for each kind of workload. */
class PlanOwnersTest {
  private static final String TEMPLATE =
      "{metadata: {annotations: {berth.dev/topology-required: kubernetes.io/hostname}}, spec: {containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}";
  private static final String NODE =
      "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 99, memory: 1Ti, nvidia.com/gpu: %d}}}\n---\n";
  private static final String RAY =
      "{headGroupSpec: {template: T}, workerGroupSpecs: [{groupName: g, replicas: 2, minReplicas: 2, template: T}]}";

  @TempDir Path dir;

  private Cli plan(String text, String... flags) throws IOException {
    return Cli.run(
        Stream.concat(
                Stream.of(
                    "plan",
                    "--offline",
                    "-f",
                    Files.writeString(dir.resolve("in.yaml"), text).toString()),
                Stream.of(flags))
            .toArray(String[]::new));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "batch/v1 | Job | {suspend: true, parallelism: 3, template: T}",
        "batch/v1 | CronJob | {jobTemplate: {spec: {parallelism: 3, template: T}}}",
        "apps/v1 | StatefulSet | {replicas: 3, template: T}",
        "jobset.x-k8s.io/v1alpha2 | JobSet | {suspend: true, replicatedJobs: [{name: a, template: {spec: {template: T}}}, {name: b, replicas: 2, template: {spec: {template: T}}}]}",
        "leaderworkerset.x-k8s.io/v1 | LeaderWorkerSet | {leaderWorkerTemplate: {size: 3, workerTemplate: T}}",
        "kubeflow.org/v1 | PyTorchJob | {runPolicy: {suspend: true}, pytorchReplicaSpecs: {Master: {template: T}, Worker: {replicas: 2, template: T}}}",
        "kubeflow.org/v2beta1 | MPIJob | {mpiReplicaSpecs: {Launcher: {template: T}, Worker: {replicas: 2, template: T}}}",
        "ray.io/v1 | RayCluster | " + RAY,
        "ray.io/v1 | RayJob | {rayClusterSpec: " + RAY + "}",
        "ray.io/v1 | RayService | {rayClusterConfig: " + RAY + "}"
      })
  void itsThreePodsStartTogetherOrNotAtAll(String apiVersion, String kind, String spec)
      throws IOException {
    String workload =
        "{apiVersion: %s, kind: %s, metadata: {name: w}, spec: %s}"
            .formatted(apiVersion, kind, spec.replace(": T}", ": " + TEMPLATE + "}"));
    assertThat(plan(NODE.formatted(3) + workload, "--fail-on-wait"))
        .satisfies(plan -> assertThat(plan.out()).startsWith("3 would be placed."))
        .extracting(Cli::code)
        .isEqualTo(0);
    assertThat(plan(NODE.formatted(2) + workload, "--fail-on-wait"))
        .satisfies(plan -> assertThat(plan.out()).startsWith("3 would wait.").contains("Capacity"))
        .extracting(Cli::code)
        .isEqualTo(3);
  }

  @ParameterizedTest
  @CsvSource({
    "kai/pytorch-job.yaml",
    "kueue/sample-jobset-tas-combined.yaml",
    "kueue/sample-leaderworkerset-tas.yaml",
    "kueue/sample-job-required.yaml"
  })
  void otherProjectsExamplesAreExpanded(String name) throws IOException {
    Path file = Path.of("../shared/upstream", name);
    assumeTrue(Files.exists(file), file + " is not at hand");
    JsonObject forecast = plan(NODE.formatted(8) + Files.readString(file), "-o", "json").json();
    assertThat(
            Stream.of("placed", "waiting", "ignored")
                .flatMap(list -> forecast.getJsonArray(list).stream()))
        .hasSizeGreaterThan(1)
        .allMatch(item -> ((JsonObject) item).getString("kind").equals("pod"));
  }

  @Test
  void aStoppedVmIsShownAsIfStartedWithTheClaimsOfItsTemplates() throws IOException {
    String manifests =
        NODE.formatted(2)
            + Yaml.json(Custom.gpuClass("c").build())
            + "\n---\n"
            + Yaml.json(Custom.vm("v", Custom.template("c", 2), "Halted").build())
            + "\n---\n"
            + Yaml.json(Custom.vm("w", Custom.template("c", 1), "Always").build());
    assertThat(plan(manifests, "-o", "json").items("placed"))
        .containsExactly("virt-launcher-v a", "v-gpu-0 a");
    assertThat(plan(manifests).out())
        .contains("as if it were started")
        .containsPattern("pod default/virt-launcher-w +wait");
  }

  @Test
  void equalRowsAreOneAndHalfAGpuIsRefused() throws IOException {
    String deployment =
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: 5, template: {spec: {containers: [{name: c, resources: {limits: {nvidia.com/gpu: %s}}}]}}}}\n---\n";
    String manifests =
        NODE.formatted(2) + deployment.formatted("web", 1) + deployment.formatted("half", 0.5);
    assertThat(plan(manifests).out().lines())
        .hasSize(6)
        .startsWith("5 would be refused, 2 would be placed, 3 would wait.")
        .anyMatch(line -> line.matches("3 pods default/web-\\* +wait +Capacity.*"))
        .anyMatch(
            line -> line.contains("0.5 must be a whole number") && line.contains("gpu-fraction"));
    assertThat(Yaml.json(plan(manifests, "-o", "yaml").out()))
        .isEqualTo(plan(manifests, "-o", "json").json());
  }

  @Test
  void anEmptyInputIsAnError() throws IOException {
    assertThat(plan("# nothing\n---\n"))
        .satisfies(plan -> assertThat(plan.err()).contains("in.yaml: has no objects"))
        .extracting(Cli::code)
        .isEqualTo(2);
  }
}
