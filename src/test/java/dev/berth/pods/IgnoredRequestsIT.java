package dev.berth.pods;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A request that has no effect is shown wherever its user would look. */
class IgnoredRequestsIT {
  private static final List<String> ONCE = List.of("RequestIgnored");
  private static final String SPEC =
      "{restartPolicy: %s, containers: [{name: main, image: i, resources: {limits: {nvidia.com/gpu: 1}}}]}";

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void aShareUnderAnotherSchedulerIsShownByKubectlPlanWhyDoctorAndTheMetrics(@TempDir Path dir)
      throws IOException {
    cluster.add(node("a", 2)).start();
    String file =
        Files.writeString(
                dir.resolve("pod.yaml"),
                """
        apiVersion: v1
        kind: Pod
        metadata: {name: notebook, annotations: {gpu-fraction: "0.5"}}
        spec: {schedulerName: hub-user-scheduler, containers: [{name: main, image: i}]}
        """)
            .toString();
    String told = "RequestIgnored: Berth gives the pod no share of a GPU";

    assertThat(cluster.berth("plan", "-f", file, "-n", cluster.namespace()).out()).contains(told);
    assertThat(cluster.kubectl("create", "-f", file)).contains("Warning: " + told);

    eventually(() -> assertThat(cluster.events("notebook")).isEqualTo(ONCE));
    eventually(
        () -> assertThat(cluster.get("/metrics")).contains("berth_pods_with_ignored_requests 1.0"));
    assertThat(cluster.berth("why", "pod/notebook", "-n", cluster.namespace()).out())
        .contains(told);
    assertThat(cluster.berth("doctor").out())
        .contains("has no effect: " + cluster.namespace() + "/notebook");

    // A new process tells of it again, and no second Event is stored.
    cluster.stop();
    cluster.start().add(TestPod.pod("later").annotated("berth.dev/clas", "x"));
    eventually(() -> assertThat(cluster.events("later")).isEqualTo(ONCE));
    assertThat(cluster.events("notebook")).isEqualTo(ONCE);

    cluster.deletePods(0);
    eventually(
        () -> assertThat(cluster.get("/metrics")).contains("berth_pods_with_ignored_requests 0.0"));
  }

  @Test
  void theEventIsOnEachPodAndOnceOnTheObjectThatTheUserWrote() {
    cluster
        .add(node("a", 4))
        .start()
        .create(
            """
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 2
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}, annotations: {berth.dev/topology-required: kubernetes.io/hostname}}
            spec: %s
        ---
        apiVersion: batch/v1
        kind: Job
        metadata: {name: train, annotations: {berth.dev/topology-required: kubernetes.io/hostname}}
        spec: {parallelism: 2, template: {spec: %s}}
        """
                .formatted(SPEC.formatted("Always"), SPEC.formatted("Never")));

    eventually(
        () -> {
          assertThat(cluster.pods())
              .hasSize(4)
              .allMatch(TestCluster::isRunning)
              .allSatisfy(
                  pod -> assertThat(cluster.events(pod.getMetadata().getName())).isEqualTo(ONCE));
          assertThat(cluster.events("web")).isEqualTo(ONCE);
          assertThat(cluster.events("train")).isEqualTo(ONCE);
        });
    assertThat(cluster.berth("why", "job/train", "-n", cluster.namespace()).out())
        .containsOnlyOnce("has no effect on Job train itself; move it to the pod template");
  }

  @Test
  void anAnnotationOnADeploymentOrACronJobItselfGetsAWarningAndAnEvent(@TempDir Path dir)
      throws IOException {
    String manifest =
        """
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {gpu-fraction: "0.5"}}
  spec:
    selector: {matchLabels: {app: web}}
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: i}]}}
  ---
  apiVersion: batch/v1
  kind: CronJob
  metadata: {name: nightly, annotations: {berth.dev/topology-required: rack}}
  spec: {schedule: "0 0 29 2 *", jobTemplate: {spec: {template: {spec: %s}}}}
  """
            .formatted(SPEC.formatted("Never"));
    cluster.add(node("a", 1)).start();
    assertThat(
            cluster.kubectl(
                "create",
                "--dry-run=server",
                "-f",
                Files.writeString(dir.resolve("both.yaml"), manifest).toString()))
        .contains(
            "RequestIgnored: the annotation gpu-fraction has no effect on a Deployment itself",
            "berth.dev/topology-required has no effect on a CronJob itself");
    cluster.create(manifest);
    eventually(
        () ->
            assertThat(List.of(cluster.events("web"), cluster.events("nightly")))
                .containsOnly(ONCE));
    assertThat(cluster.berth("why", "deployment/web", "-n", cluster.namespace()).out())
        .contains("move it to the pod template");
    assertThat(cluster.berth("doctor").out())
        .contains(
            "Deployment " + cluster.namespace() + "/web",
            "CronJob " + cluster.namespace() + "/nightly");
  }
}
