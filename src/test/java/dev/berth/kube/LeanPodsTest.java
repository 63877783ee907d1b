package dev.berth.kube;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.WatchEvent;
import io.vertx.core.json.JsonObject;
import org.junit.jupiter.api.Test;

class LeanPodsTest {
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
        (Pod)
            new LeanPods()
                .unmarshal(
                    JsonObject.of("type", "ADDED", "object", json).encode(), WatchEvent.class)
                .getObject();

    assertThat(PodFacts.seen(lean)).isEqualTo(PodFacts.seen(Yaml.as(json, Pod.class)));
    assertThat(lean.getMetadata().getManagedFields()).isEmpty();
    assertThat(lean.getSpec().getContainers().get(0).getCommand()).isEmpty();
  }
}
