package dev.berth.binding;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.core.model.ObjectKind;
import dev.berth.kube.client.ApiType;
import dev.berth.testing.Custom;
import dev.berth.testing.Manifests;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceList;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.dsl.NonNamespaceOperation;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A cluster with KAI's CRD, in which the test plays KAI's scheduler. */
class KaiCluster {
  static final Path CRD = Manifests.crd("kai", "bindrequests");

  @RegisterExtension final TestCluster cluster = new TestCluster();

  @BeforeEach
  void installKaisCrd() throws IOException {

    cluster.create(Files.readString(CRD));
    eventually(
        () ->
            assertThat(cluster.admin().getApiResources("scheduling.run.ai/v1alpha2")).isNotNull());
  }

  static TestPod kaiPod(String name) {
    return pod(name).spec("schedulerName: kai-scheduler");
  }

  /** A pod as KAI's webhook leaves it. */
  static TestPod sharer(String name, String fraction) {
    return kaiPod(name)
        .fraction(fraction)
        .annotated(KaiNames.SHARED_MAP, name + "-shared-gpu")
        .spec(
            """
            containers:
            - name: main
              image: x
              resources: {}
              env: [{name: NVIDIA_VISIBLE_DEVICES, valueFrom: {configMapKeyRef: {name: %1$s, key: NVIDIA_VISIBLE_DEVICES}}}]
              envFrom: [{configMapRef: {name: %1$s-evar}}]
            volumes: [{name: v, configMap: {name: %1$s}}]
            """
                .formatted(name + "-shared-gpu-0"));
  }

  static String regular(String node) {
    return "selectedNode: " + node + ", receivedResourceType: Regular";
  }

  static String shared(String node, String portion, String groups) {
    return "selectedNode: %s, receivedResourceType: Fraction, receivedGPU: {count: 1, portion: '%s'}, selectedGPUGroups: [%s]"
        .formatted(node, portion, groups);
  }

  /** Creates a pod and, once Berth's gate is off it, its request. */
  void schedule(TestPod pod, String spec) {
    String name = pod.build().getMetadata().getName();
    cluster.add(pod);
    eventually(
        () -> assertThat(cluster.podNamed(name).get().getSpec().getSchedulingGates()).isEmpty());
    request(name, cluster.podNamed(name).get().getMetadata().getUid(), spec);
  }

  void request(String name, String podUid, String spec) {
    String owners =
        podUid == null
            ? ""
            : "{apiVersion: v1, kind: Pod, name: %s, uid: %s}".formatted(name, podUid);
    String yaml =
        "{apiVersion: scheduling.run.ai/v1alpha2, kind: BindRequest, metadata: {name: %s, ownerReferences: [%s]}, spec: {podName: %1$s, %3$s}}"
            .formatted(name, owners, spec);
    requests().resource(Yaml.as(Yaml.json(yaml), GenericKubernetesResource.class)).create();
  }

  NonNamespaceOperation<
          GenericKubernetesResource,
          GenericKubernetesResourceList,
          Resource<GenericKubernetesResource>>
      requests() {
    return Custom.in(cluster.admin(), ApiType.of(ObjectKind.BIND_REQUEST), cluster.namespace());
  }

  /** The reason of a request, once it has this phase. */
  String awaitPhase(String name, String phase) {
    eventually(
        () -> {
          GenericKubernetesResource request = requests().withName(name).get();
          assertThat(request.<String>get("status", "phase"))
              .as("%s", request.<Object>get("status"))
              .isEqualTo(phase);
        });
    return requests().withName(name).get().get("status", "reason");
  }

  List<String> maps() {
    return cluster.admin().configMaps().inNamespace(cluster.namespace()).list().getItems().stream()
        .map(map -> map.getMetadata().getName())
        .filter(name -> name.contains("shared-gpu"))
        .toList();
  }

  static String podBound(Pod pod) {
    return pod.getStatus().getConditions().stream()
        .filter(condition -> condition.getType().equals("PodBound"))
        .map(
            condition ->
                String.join(
                    " / ", condition.getStatus(), condition.getReason(), condition.getMessage()))
        .findAny()
        .orElse("");
  }
}
