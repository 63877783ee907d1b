package dev.berth.plan;

import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Cli;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestCluster;
import dev.berth.testing.Yaml;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A plan on a live cluster says what {@code kubectl apply} and the real controllers then do. */
class PlanUpdatesIT {
  private static final String WORKLOAD =
      """
   apiVersion: %s
   kind: %s
   metadata: {name: web}
   spec:
     %s
     template:
       metadata: {labels: {app: web}}
       spec:
         %s
         terminationGracePeriodSeconds: 0
         containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: %s}}}]
   """;

  @RegisterExtension final TestCluster cluster = new TestCluster();
  @TempDir Path dir;

  private static String apps(String kind, int replicas, Object gpus) {
    return WORKLOAD.formatted(
        "apps/v1",
        kind,
        "replicas: %d\n  selector: {matchLabels: {app: web}}".formatted(replicas),
        "",
        gpus);
  }

  private static String job(String spec, int gpus) {
    return WORKLOAD.formatted("batch/v1", "Job", spec, "restartPolicy: Never", gpus);
  }

  private String file(String manifest) throws IOException {
    return Files.writeString(dir.resolve("in.yaml"), manifest).toString();
  }

  private Cli plan(String manifest, String... flags) throws IOException {
    return cluster.berth(
        Stream.concat(
                Stream.of("plan", "-n", cluster.namespace(), "-f", file(manifest)),
                Stream.of(flags))
            .toArray(String[]::new));
  }

  private void awaitPods(int running, int waiting) {
    eventually(
        () ->
            assertThat(
                    cluster.pods().stream()
                        .map(
                            pod ->
                                TestCluster.isRunning(pod)
                                    ? "runs"
                                    : TestCluster.waiting(pod).isPresent() ? "waits" : "new")
                        .sorted())
                .isEqualTo(
                    Stream.concat(
                            Collections.nCopies(running, "runs").stream(),
                            Collections.nCopies(waiting, "waits").stream())
                        .toList()));
  }

  @Test
  void aDeploymentScaledFrom6To20Adds14Pods() throws IOException {
    cluster.add(node("a", 8)).start().create(apps("Deployment", 6, 1));
    awaitPods(6, 0);
    assertThat(plan(apps("Deployment", 6, 1)).out()).startsWith("Nothing would change.");
    assertThat(plan(apps("Deployment", 20, 1)).out())
        .startsWith("2 would be placed, 12 would wait.");
    assertThat(
            plan(cluster
                    .kubectl("get", "deployment/web", "-o=yaml")
                    .replace("replicas: 6", "replicas: 20"))
                .out())
        .as("with a uid")
        .startsWith("2 would be placed, 12 would wait.");
    assertThat(plan(apps("Deployment", 6, 2)).out())
        .startsWith("4 would be placed, 2 would wait, 6 would be deleted.");
    cluster.kubectl("apply", "-f", file(apps("Deployment", 20, 1)));
    awaitPods(8, 12);
    Cli same = plan(apps("Deployment", 20, 1).replace("replicas: 20", ""), "--fail-on-wait");
    assertThat(same.out())
        .startsWith("Nothing would change; 12 that wait already")
        .containsPattern("Waiting already:\n.*\n12 pods");
    assertThat(same.code()).isZero();
    assertThat(plan(apps("Deployment", 5, 1)).out()).startsWith("15 would be deleted.");
    assertThat(
            cluster
                .berth(
                    "why",
                    "rs/"
                        + cluster.pods().get(0).getMetadata().getOwnerReferences().get(0).getName(),
                    "-n",
                    cluster.namespace())
                .out())
        .contains("Capacity");
  }

  @Test
  void aJobIsResumedButItsTemplateIsFixedAndACordonSaysWhatStays() throws IOException {
    cluster
        .add(node("a", 3))
        .start()
        .add(gpuClass("c"), claim("idle", "c", 1))
        .create(job("parallelism: 2\n  suspend: true", 1));
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpuclaims"))
                .containsPattern("Bound +a +\\d+s +\\d+s"));
    assertThat(plan(job("parallelism: 2\n  suspend: false", 1)).out())
        .startsWith("2 would be placed.");
    cluster.kubectl("apply", "-f", file(job("parallelism: 2\n  suspend: false", 1)));
    awaitPods(2, 0);
    assertThat(plan(job("parallelism: 3", 1)).out()).startsWith("1 would wait.");
    assertThat(plan(job("parallelism: 2\n  suspend: true", 1)).out())
        .startsWith("2 would be deleted.");
    assertThat(plan(job("parallelism: 2", 2)).out())
        .startsWith("1 would be refused.")
        .contains("spec.template");
    cluster.add(node("b", 1));
    eventually(
        () ->
            assertThat(cluster.berth("plan", "--cordon", "a").out())
                .startsWith("1 would move, 2 would stay.")
                .containsPattern("/idle +move +a -> b"));
  }

  @Test
  void whatTheApiServerWouldRefuseIsSaidAlsoToAUserWhoMayNotAskIt() throws IOException {
    cluster
        .add(node("a", 1))
        .start()
        .create(
            "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 9}");
    Path viewer = cluster.kubeconfigFor(dir, cluster.tokenWith("berth-viewer", true));
    String manifests =
        file(
            Stream.of(
                    pod("half").limit("nvidia.com/gpu", "0.5"),
                    pod("much").fraction("1.5"),
                    pod("astray").gpus(1).in("nowhere"),
                    pod("odd").gpus(1).spec("priorityClassName: absent"),
                    pod("plain").gpus(1),
                    pod("first").gpus(1).spec("priorityClassName: urgent"))
                .map(pod -> Yaml.json(pod.build()).encode())
                .collect(Collectors.joining("\n")));
    for (Path user : List.of(viewer, SharedSandbox.get().adminKubeconfig())) {
      eventually(
          () -> {
            Cli plan =
                Cli.run(
                    "plan",
                    "-o",
                    "json",
                    "-n",
                    cluster.namespace(),
                    "-f",
                    manifests,
                    "--kubeconfig",
                    user.toString());
            assertThat(plan.items("refused"))
                .containsExactlyInAnyOrder("half ", "much ", "astray ", "odd ");
            assertThat(plan.items("placed")).containsExactly("first a");
          });
    }
  }
}
