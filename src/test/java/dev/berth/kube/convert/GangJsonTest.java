package dev.berth.kube.convert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.gang.GangFact;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.vertx.core.json.JsonObject;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GangJsonTest {
  /** Every field, as the first release wrote it. */
  private static final String STORED =
      """
      apiVersion: berth.dev/v1alpha1
      kind: GPUGang
      metadata:
        name: j
        namespace: team
        resourceVersion: '7'
        ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: u}]
      spec: {owner: {apiVersion: batch/v1, kind: Job, name: j, uid: u}, size: 4}
      status:
        phase: Released
        domain: rack r1
        reason: HostFailed
        message: a slot has no host yet
        hold: [c]
        podSets:
          - name: workers
            count: 4
            podIndexLabel: index
            subGroupIndexLabel: job
            subGroupCount: 2
            indexOffset: 1
            podSetGroupName: pair
            requests: {cpu: 500m, memory: 1Gi, pods: '1'}
            share: {fraction: '0.5', memoryMiB: 0, devices: 1}
            hostPorts: [{hostIP: 0.0.0.0, protocol: TCP, hostPort: 80}]
            topologyAssignment:
              levels: [kubernetes.io/hostname]
              domains:
                - {values: [host-a], count: 2, nodeName: a, groups: [g]}
                - {values: [host-b], count: 1, nodeName: b, done: true}
                - {values: [''], count: 1}
      """;

  private static final String PENDING =
      "{apiVersion: berth.dev/v1alpha1, kind: GPUGang, metadata: {name: j, namespace: team, resourceVersion: '7'}, spec: {size: 0}, status: {phase: Pending}}";

  @ParameterizedTest
  @ValueSource(strings = {STORED, PENDING})
  void aStoredGangIsWrittenBackUnchanged(String yaml) {
    JsonObject stored = Yaml.json(yaml);
    GangFact read = GangJson.read(Yaml.as(stored, GenericKubernetesResource.class));

    assertThat(new JsonObject(GangJson.write(read.ref().key(), read.record(), "7").encode()))
        .isEqualTo(stored);
  }
}
