package dev.berth.gangs;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.berth.api.GangNames;
import dev.berth.core.model.Resources;
import dev.berth.kube.convert.PodRequests;
import dev.berth.testing.Custom;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Gangs that change, and gangs by default, on the real control plane. */
class TrainingIT {
  private static final Path KAI_EXAMPLE = Path.of("../shared/upstream/kai/pytorch-job.yaml");

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void theDocumentedJobStartsOverInAnotherRackAfterADrainAndTheElasticOneGrows()
      throws IOException {
    cluster
        .add(host("a1x", 4), host("a1y", 4), host("b1x", 9))
        .start("topology.levels=berth.dev/rack");
    String manifest = Files.readString(Path.of("docs/examples/training-job.yaml"));
    cluster.create(manifest);
    eventually(() -> assertThat(hosts("train")).containsExactly("a1x", "a1x", "a1y", "a1y"));
    cluster.kubectl("delete", "job/train", "service/train");
    eventually(() -> assertThat(cluster.pods()).isEmpty());

    // With two ranks, since the Job controller's delay doubles with each pod that it loses.
    cluster.create(manifest.replace(": 4\n", ": 2\n").replace("gpu: 2", "gpu: 4"));
    eventually(() -> assertThat(hosts("train")).containsExactly("a1x", "a1y"));
    cluster.kubectl("cordon", "a1y");
    for (Pod pod : cluster.pods()) {
      cluster.podNamed(pod.getMetadata().getName()).evict();
    }
    eventually(() -> assertThat(hosts("train")).containsExactly("b1x", "b1x"));

    cluster.create(Files.readString(Path.of("docs/examples/elastic-job.yaml")));
    eventually(() -> assertThat(hosts("elastic")).hasSize(5));
    cluster.awaitSettled();
    cluster.kubectl("uncordon", "a1y");
    eventually(() -> assertThat(hosts("elastic")).hasSize(8));
  }

  @Test
  void aStatefulSetOnLocalDisksIsRaisedAndScaledUpAndAFreshProcessKeepsItsSlots() {
    String name = cluster.namespace();
    cluster
        .add(host("a1x", 3), host("b1x", 2), host("b1y", 2))
        .start("topology.levels=berth.dev/rack");
    cluster.create(
        "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}"
            .formatted(name));
    List<String> disks = List.of("a1x", "b1x", "b1y", "b1y");
    for (int i = 0; i < disks.size(); i++) {
      cluster.create(
          "{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s-%d}, spec: {storageClassName: %1$s, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /d}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%3$s]}]}]}}}}"
              .formatted(name, i, disks.get(i)));
    }
    cluster.create(
        """
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: s}
      spec:
        replicas: 2
        selector: {matchLabels: {app: s}}
        volumeClaimTemplates: [{metadata: {name: d}, spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
        template:
          metadata: {labels: {app: s}, annotations: {berth.dev/topology-required: berth.dev/rack}}
          spec: {containers: [{name: main, image: x, resources: {limits: {memory: 8Gi, nvidia.com/gpu: 1}}}]}
      """
            .formatted(name));
    eventually(() -> assertThat(hosts("s-")).containsExactly("b1x", "b1y"));
    cluster.kubectl("set", "resources", "statefulset/s", "--limits=memory=9Gi");
    eventually(
        () ->
            assertThat(cluster.pods())
                .hasSize(2)
                .allMatch(
                    pod ->
                        TestCluster.isRunning(pod)
                            && PodRequests.of(pod).get(Resources.MEMORY) == 9L << 30));
    cluster.stop();
    cluster
        .start("topology.levels=berth.dev/rack")
        .kubectl("scale", "statefulset/s", "--replicas=3");
    eventually(() -> assertThat(hosts("s-")).containsExactly("b1x", "b1y", "b1y"));
    cluster.awaitSettled();
  }

  @Test
  void kaisExampleStartsAllOrNoneWithThePriorityOfItsLabel() throws IOException {
    assumeTrue(Files.exists(KAI_EXAMPLE), "skipped: KAI's example is not at " + KAI_EXAMPLE);
    String priority = cluster.namespace();
    cluster
        .add(host("a1x", 4))
        .start("adoptSchedulers=kai-scheduler")
        .installKind("kubeflow.org", "v1", "PyTorchJob");
    cluster
        .add(Custom.budget(cluster.namespace()).limit("total", 2))
        .create(
            "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: 50}"
                .formatted(priority));
    eventually(() -> assertThat(cluster.kubectl("get", "gpubudgets")).contains("Valid"));
    cluster.create(
        Files.readString(KAI_EXAMPLE)
            .replace("  labels:\n", "  labels:\n    priorityClassName: " + priority + "\n"));
    GenericKubernetesResource job = get("kubeflow.org/v1", "PyTorchJob", "pytorch-dist-mnist-nccl");
    for (String name : List.of("Master-0", "Worker-0", "Worker-1")) {
      String[] parts = name.split("-", 2);
      cluster.add(
          controlledBy(
                  job,
                  pod(name.toLowerCase(Locale.ROOT))
                      .with(
                          new JsonObject(
                                  job.<Map<String, Object>>get(
                                      "spec", "pytorchReplicaSpecs", parts[0], "template"))
                              .encode()))
              .labelled(GangNames.KUBEFLOW_NAME, job.getMetadata().getName())
              .labelled(GangNames.KUBEFLOW_SET, parts[0].toLowerCase(Locale.ROOT))
              .labelled(GangNames.KUBEFLOW_INDEX, parts[1]));
    }
    assertThat(cluster.awaitWaiting("master-0", "Budget")).contains("3 GPUs", "can never start");
    cluster.kubectl(
        "patch",
        "gpubudget",
        cluster.namespace(),
        "--type=merge",
        "-p",
        "{\"spec\": {\"limits\": {\"total\": 3}}}");
    eventually(
        () ->
            assertThat(cluster.pods())
                .hasSize(3)
                .allMatch(pod -> TestCluster.isRunning(pod) && pod.getSpec().getPriority() == 50));
  }

  @Test
  void onlyATrainJobsJobSetIsAGangIfThatKindIsListed() {
    cluster
        .add(host("a1x", 1))
        .start("gangs.automatic=TrainJob")
        .installKind("jobset.x-k8s.io", "v1alpha2", "JobSet");
    cluster.installKind("trainer.kubeflow.org", "v1alpha1", "TrainJob");
    cluster.create(
        "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: t}}");
    String template =
        "{metadata: {labels: {%s: %%1$s, %s: node}}, spec: {restartPolicy: Never, containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]}}"
            .formatted(GangNames.JOBSET_NAME, GangNames.JOBSET_SET);
    for (String name : List.of("of-train-job", "plain")) {
      String owners =
          name.equals("plain")
              ? ""
              : reference(get("trainer.kubeflow.org/v1alpha1", "TrainJob", "t"));
      cluster.create(
          ("{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: %s, ownerReferences: [%s]}, spec: {replicatedJobs: [{name: node, template: {spec: {parallelism: 2, template: "
                  + template
                  + "}}}]}}")
              .formatted(name, owners));
      cluster.create(
          ("{apiVersion: batch/v1, kind: Job, metadata: {name: %s, ownerReferences: [%s]}, spec: {parallelism: 2, template: "
                  + template
                  + "}}")
              .formatted(name, reference(get("jobset.x-k8s.io/v1alpha2", "JobSet", name))));
    }
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpugangs"))
                .containsPattern("of-train-job-\\w+ +JobSet +Pending +2 +Capacity")
                .doesNotContain("plain"));
    eventually(() -> assertThat(hosts("plain")).hasSize(1));
  }

  private GenericKubernetesResource get(String apiVersion, String kind, String name) {
    return cluster
        .admin()
        .genericKubernetesResources(apiVersion, kind)
        .inNamespace(cluster.namespace())
        .withName(name)
        .get();
  }

  private String reference(GenericKubernetesResource owner) {
    return cluster.admin().getKubernetesSerialization().asJson(Custom.controlledBy(owner));
  }

  private static TestPod controlledBy(GenericKubernetesResource owner, TestPod pod) {
    pod.build().getMetadata().getOwnerReferences().add(Custom.controlledBy(owner));
    return pod;
  }

  private static TestNode host(String name, int gpus) {
    return node(name, gpus).labelled("berth.dev/rack", name.substring(0, 2));
  }

  /** The nodes of the running pods whose names start so, sorted. */
  private List<String> hosts(String prefix) {
    return cluster.pods().stream()
        .filter(pod -> TestCluster.isRunning(pod) && pod.getMetadata().getName().startsWith(prefix))
        .map(pod -> pod.getSpec().getNodeName())
        .sorted()
        .toList();
  }
}
