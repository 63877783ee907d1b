package dev.berth.kueue;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestWorkload.HOST;
import static dev.berth.testing.TestWorkload.member;
import static dev.berth.testing.TestWorkload.workload;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.testing.Calls;
import dev.berth.testing.Fault;
import dev.berth.testing.Manifests;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestWorkload;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Workloads made with Kueue's CRD, which arrives after Berth has started. */
class KueueIT {
  private static final Path CRD = Manifests.crd("kueue", "workloads");
  private static final String INDEX = "batch.kubernetes.io/job-completion-index";

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @Test
  void aJobsPodsFollowTheirRanksInTheLaterVersionAndThenTheEarlierIsFollowed() throws IOException {
    cluster.add(node("gpu-4", 2), node("gpu-11", 2)).start().create(Files.readString(CRD));
    cluster.create(
        """
        apiVersion: batch/v1
        kind: Job
        metadata: {name: train}
        spec:
          completionMode: Indexed
          completions: 3
          parallelism: 3
          template:
            metadata: {annotations: {kueue.x-k8s.io/workload: w}, labels: {kueue.x-k8s.io/podset: main}}
            spec:
              restartPolicy: Never
              schedulingGates: [{name: kueue.x-k8s.io/topology}]
              containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: 1}}}]
        """);
    String slices =
        "{levels: [%s], slices: [{domainCount: 2, valuesPerLevel: [{individual: {prefix: gpu-, roots: ['4', '11']}}], podCounts: {individual: [2, 1]}}]}";
    Resource<GenericKubernetesResource> first =
        admit(workload("w").sliced("main", 3, slices.formatted(HOST)).indexedBy(INDEX).gpus(1));
    eventually(
        () ->
            assertThat(cluster.pods())
                .filteredOn(TestCluster::isRunning)
                .extracting(
                    pod ->
                        pod.getMetadata().getLabels().get(INDEX)
                            + " "
                            + pod.getSpec().getNodeName())
                .containsExactlyInAnyOrder("0 gpu-4", "1 gpu-4", "2 gpu-11"));
    assertThat(cluster.proxy().calls())
        .filteredOn(call -> call.path().contains("/workloads"))
        .allMatch(call -> call.method().equals("GET"));

    first.delete();
    cluster
        .admin()
        .resources(CustomResourceDefinition.class)
        .withName("workloads.kueue.x-k8s.io")
        .patch(
            PatchContext.of(PatchType.JSON),
            """
            [{"op": "replace", "path": "/spec/versions/0/storage", "value": true},
             {"op": "replace", "path": "/spec/versions/1/storage", "value": false},
             {"op": "replace", "path": "/spec/versions/1/served", "value": false}]
            """);
    cluster.proxy().on(Calls.RELEASE, Fault.loseReply(), 1);
    cluster.add(
        member("old", "main", "p").labelled("i", "1"),
        member("old", "main", "q").labelled("i", "7"));
    admit(workload("old").set("main", "gpu-11:1 gpu-4:1").indexedBy("i"));
    assertThat(List.of(cluster.awaitNode("p"), cluster.awaitNode("q")))
        .containsExactly("gpu-11", "gpu-4");
    eventually(() -> assertThat(cluster.events("old")).containsExactly("Unranked"));
  }

  @Test
  void twoWorkloadsThatShareABudgetWithRoomForOneRunOneAfterTheOther() throws IOException {
    cluster
        .add(node("a", 8))
        .start()
        .add(budget(cluster.namespace()).limit("total", 4))
        .create(Files.readString(CRD));
    String onA =
        "{levels: ["
            + HOST
            + "], slices: [{domainCount: 1, valuesPerLevel: [{universal: a}], podCounts: {universal: 4}}]}";
    List.of("w", "v").forEach(name -> admit(workload(name).sliced("main", 4, onA).gpus(1)));
    cluster.add(member("w", "main", "w0").gpus(1)).awaitRunning("w0");
    IntStream.range(0, 4)
        .forEach(
            i -> cluster.add(member("v", "main", "v" + i).gpus(1)).awaitWaiting("v" + i, "Budget"));
    IntStream.range(1, 4)
        .forEach(i -> cluster.add(member("w", "main", "w" + i).gpus(1)).awaitRunning("w" + i));

    IntStream.range(0, 4).forEach(i -> cluster.podNamed("w" + i).delete());
    IntStream.range(0, 4).forEach(i -> cluster.awaitRunning("v" + i));
  }

  /**
   * Creation drops the status. A change to the CRD takes a moment, and until then drops the
   * assignment.
   */
  private Resource<GenericKubernetesResource> admit(TestWorkload workload) {
    GenericKubernetesResource object = workload.build();
    ResourceDefinitionContext type =
        new ResourceDefinitionContext.Builder()
            .withGroup("kueue.x-k8s.io")
            .withVersion(object.getApiVersion().replaceFirst(".*/", ""))
            .withKind("Workload")
            .withPlural("workloads")
            .withNamespaced(true)
            .build();
    Resource<GenericKubernetesResource> resource =
        cluster
            .admin()
            .genericKubernetesResources(type)
            .inNamespace(cluster.namespace())
            .resource(object);
    String status = JsonObject.of("status", object.get("status")).encode();
    await()
        .ignoreException(KubernetesClientException.class)
        .atMost(Duration.ofMinutes(1))
        .until(() -> resource.create() != null);
    Object[] path = {"status", "admission", "podSetAssignments", 0, "topologyAssignment"};
    eventually(
        () -> {
          resource.subresource("status").patch(PatchContext.of(PatchType.JSON_MERGE), status);
          assertThat(resource.get().<Object>get(path)).isEqualTo(object.get(path));
        });
    return resource;
  }
}
