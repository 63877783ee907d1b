package dev.berth.kube.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.convert.PodFacts;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonObject;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class LeanJsonTest {
  @Test
  void aPodsEventGivesTheSameFactWithoutItsBulk() {
    JsonObject json =
        Yaml.json(
            """
        kind: Pod
        apiVersion: v1
        metadata:
          name: p
          uid: u
          annotations: {gpu-fraction: '0.5', runai/shared-gpu-configmap: p-shared-gpu}
          managedFields: [{manager: m, fieldsV1: {'f:spec': {}}}]
        spec:
          fromANewerVersion: {a: 1}
          schedulingGates: [{name: berth.dev/placement}]
          tolerations: [{key: k, operator: Exists}]
          volumes: [{name: v, persistentVolumeClaim: {claimName: c}}, {name: t, projected: {sources: []}}]
          containers:
          - name: main
            command: [sh]
            ports: [{containerPort: 1, hostPort: 2}]
            env: [{name: NVIDIA_VISIBLE_DEVICES, valueFrom: {configMapKeyRef: {name: m, key: k}}}]
            resources: {requests: {cpu: 1, memory: 1Gi}}
        status:
          containerStatuses: [{name: main, state: {running: {}}, resources: {requests: {cpu: 2}}}]
        """);

    Pod lean =
        LeanJson.event(JsonObject.of("type", "ADDED", "object", json).encode(), Pod.class).object();

    assertThat(PodFacts.seen(lean)).isEqualTo(PodFacts.seen(Yaml.as(json, Pod.class)));
    assertThat(lean.getMetadata().getManagedFields()).isEmpty();
    assertThat(lean.getSpec().getContainers().get(0).getCommand()).isEmpty();
  }

  @Test
  void anUnreadableObjectIsLeftOutOfAListAndTheRestIsRead() {
    String list =
        """
      {"kind": "PodList", "metadata": {"resourceVersion": "7", "continue": "c"}, "items": [
        {"metadata": {"name": "a"}},
        {"metadata": {"name": "b"}, "spec": {"containers": [{"ports": {"x": [[1]]}, "name": "n"}]}, "status": {}},
        {"metadata": {"name": "c"}}]}
      """;
    List<String> names = new ArrayList<>();
    List<String> problems = new ArrayList<>();

    List<String> metadata = new ArrayList<>();

    LeanJson.list(
        new ByteArrayInputStream(list.getBytes(UTF_8)),
        Pod.class,
        meta -> metadata.add(meta.getResourceVersion() + meta.getContinue()),
        pod -> names.add(pod.getMetadata().getName()),
        problems::add);

    assertThat(names).containsExactly("a", "c");
    assertThat(problems).hasSize(1);
    assertThat(metadata).containsExactly("7c");
  }
}
