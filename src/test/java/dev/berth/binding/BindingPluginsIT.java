package dev.berth.binding;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.client.ApiType;
import dev.berth.testing.Calls;
import dev.berth.testing.Custom;
import dev.berth.testing.Fault;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Volumes go through the real PersistentVolume controller, and claims through the real DRA API. */
class BindingPluginsIT extends KaiCluster {
  private static final String ALLOCATION =
      "{devices: {results: [{request: gpu, driver: gpu.example.com, pool: a, device: gpu-0}]}}";
  private static final String REQUESTS =
      "[{name: gpu, exactly: {deviceClassName: gpu.example.com}}]";
  private static final ApiType CLAIMS =
      new ApiType("resource.k8s.io", "v1", "ResourceClaim", "resourceclaims", true);

  @Test
  void eachClaimGetsTheSmallestVolumeOnItsNodeAndTwoPodsNeverGetTheSame() {
    cluster.add(node("a", 0), node("b", 0)).start();
    storageClass("kubernetes.io/no-provisioner");
    Map.of("far", "b 1Gi", "small", "a 2Gi", "large", "a 3Gi", "huge", "a 9Gi")
        .forEach(this::volume);
    eventually(
        () ->
            assertThat(cluster.admin().persistentVolumes().list().getItems())
                .filteredOn(
                    volume -> volume.getMetadata().getName().startsWith(cluster.namespace()))
                .allMatch(volume -> volume.getStatus().getPhase().equals("Available")));
    TestCluster.atOnce(List.of("p", "q"), name -> schedule(withClaim(name, "1Gi"), regular("a")));
    schedule(withClaim("greedy", "20Gi"), regular("a"));
    Stream.of("p", "q").forEach(cluster::awaitRunning);
    assertThat(Stream.of("p", "q").map(name -> volumeClaim(name).get().getSpec().getVolumeName()))
        .containsExactlyInAnyOrder(cluster.namespace() + "-small", cluster.namespace() + "-large");
    assertThat(awaitPhase("greedy", "Failed"))
        .isEqualTo("no volume for PersistentVolumeClaim greedy exists or can be made on this node");

    schedule(
        kaiPod("elsewhere").spec("volumes: [{name: v, persistentVolumeClaim: {claimName: p}}]"),
        regular("b"));
    schedule(
        kaiPod("none").spec("volumes: [{name: v, persistentVolumeClaim: {claimName: absent}}]"),
        regular("a"));
    assertThat(awaitPhase("elsewhere", "Failed"))
        .startsWith("the node cannot mount PersistentVolume");
    assertThat(awaitPhase("none", "Failed")).contains("PersistentVolumeClaim absent", "not found");
  }

  @Test
  void aProvisionerIsToldTheNodeAndCanSucceedOrGiveUp() {
    cluster.add(node("a", 0)).start();
    storageClass("example.com/by-hand");
    for (String name : List.of("made", "given-up")) {
      schedule(withClaim(name, "1Gi"), regular("a"));
      eventually(
          () ->
              assertThat(volumeClaim(name).get().getMetadata().getAnnotations())
                  .containsEntry("volume.kubernetes.io/selected-node", "a"));
    }
    cluster.kubectl("annotate", "pvc", "given-up", "volume.kubernetes.io/selected-node-");
    assertThat(awaitPhase("given-up", "Failed")).contains("no volume could be provisioned");
    cluster.create(
        "{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s-made}, spec: {storageClassName: %1$s, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /x}, claimRef: {namespace: %1$s, name: made, uid: %2$s}}}"
            .formatted(cluster.namespace(), volumeClaim("made").get().getMetadata().getUid()));
    cluster.awaitRunning("made");
  }

  @Test
  void aResourceClaimIsAllocatedAndReservedAndARollbackTakesBothBack() {
    cluster.add(node("a", 0)).start();
    cluster.create(
        "{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: own}, spec: {devices: {requests: %s}}}"
            .formatted(REQUESTS));
    cluster.create(
        "{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: t}, spec: {spec: {devices: {requests: %s}}}}"
            .formatted(REQUESTS));
    cluster.add(
        kaiPod("p")
            .spec(
                "resourceClaims: [{name: x, resourceClaimName: own}, {name: z, resourceClaimTemplateName: t}]"));
    eventually(
        () ->
            assertThat(cluster.podNamed("p").get().getStatus().getResourceClaimStatuses())
                .hasSize(1));
    String spec =
        regular("a")
            + ", resourceClaimAllocations: [{name: x, allocation: %s}, {name: z, allocation: %1$s}]"
                .formatted(ALLOCATION);

    cluster.proxy().on(Calls.of("PUT", "/own/status"), Fault.loseReply(), 1);
    cluster.proxy().on(Calls.of("POST", "/binding"), Fault.status(403), 1);
    request("p", null, spec);
    assertThat(awaitPhase("p", "Failed")).startsWith("could not bind the pod");
    assertThat(claims())
        .hasSize(2)
        .allMatch(
            claim ->
                claim.get("status", "reservedFor") == null
                    && claim.get("status", "allocation") == null);

    requests().withName("p").delete();
    request("p", null, spec);
    awaitPhase("p", "Succeeded");
    String uid = cluster.podNamed("p").get().getMetadata().getUid();
    assertThat(claims())
        .allSatisfy(
            claim -> {
              assertThat(claim.<Object>get("status", "reservedFor"))
                  .isEqualTo(List.of(Map.of("resource", "pods", "name", "p", "uid", uid)));
              assertThat(
                      claim.<String>get("status", "allocation", "devices", "results", 0, "device"))
                  .isEqualTo("gpu-0");
            });
  }

  @Test
  void anExtendedResourceGetsOneClaimWhichARollbackDeletes() {
    cluster.add(node("a", 0)).start();
    String spec =
        regular("a")
            + ", extendedResourceClaimAllocation: {allocation: %s, deviceRequests: %s, containerMappings: [{containerName: main, resourceName: example.com/gpu, requestName: gpu}]}"
                .formatted(ALLOCATION, REQUESTS);
    String limit =
        "containers: [{name: main, image: none, resources: {limits: {example.com/gpu: 1}}}]";
    cluster.proxy().on(Calls.of("POST", "/binding"), Fault.status(403), 1);
    schedule(kaiPod("refused").spec(limit), spec);
    assertThat(awaitPhase("refused", "Failed"))
        .startsWith("could not bind the pod")
        .doesNotContain("rolling back");
    assertThat(claims()).isEmpty();

    cluster.proxy().on(Calls.of("POST", "/resourceclaims"), Fault.loseReply(), 1);
    schedule(kaiPod("p").spec(limit), spec);
    awaitPhase("p", "Succeeded");
    assertThat(claims()).hasSize(1);
    GenericKubernetesResource claim = claims().get(0);
    assertThat(claim.getMetadata().getName()).startsWith("p-extended-resources-");
    assertThat(claim.<String>get("status", "reservedFor", 0, "name")).isEqualTo("p");
    assertThat(
            cluster
                .podNamed("p")
                .get()
                .getStatus()
                .getExtendedResourceClaimStatus()
                .getResourceClaimName())
        .isEqualTo(claim.getMetadata().getName());
  }

  private List<GenericKubernetesResource> claims() {
    return Custom.in(cluster.admin(), CLAIMS, cluster.namespace()).list().getItems();
  }

  private void storageClass(String provisioner) {
    cluster.create(
        "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: %s, volumeBindingMode: WaitForFirstConsumer}"
            .formatted(cluster.namespace(), provisioner));
  }

  private void volume(String name, String nodeAndSize) {
    List<String> parts = List.of(nodeAndSize.split(" "));
    cluster.create(
        """
        apiVersion: v1
        kind: PersistentVolume
        metadata: {name: %1$s-%2$s}
        spec:
          storageClassName: %1$s
          capacity: {storage: %4$s}
          accessModes: [ReadWriteOnce]
          local: {path: /data}
          nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%3$s]}]}]}}
        """
            .formatted(cluster.namespace(), name, parts.get(0), parts.get(1)));
  }

  private TestPod withClaim(String name, String size) {
    cluster.create(
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}"
            .formatted(name, cluster.namespace(), size));
    return kaiPod(name)
        .spec("volumes: [{name: v, persistentVolumeClaim: {claimName: " + name + "}}]");
  }

  private Resource<PersistentVolumeClaim> volumeClaim(String name) {
    return cluster.admin().persistentVolumeClaims().inNamespace(cluster.namespace()).withName(name);
  }
}
