package dev.berth.sandbox;

import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.Pod;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The simulated kubelet, with devices that the real scheduler allocates. No Berth runs. */
class ClaimedDevicesIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();

  @BeforeEach
  void publishTwoDevices() {
    cluster.add(node("a", 0));
    cluster.create(
        """
        {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: cards},
         spec: {extendedResourceName: example.com/claimed-card}}
        """);
    cluster.create(
        """
        {apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: a},
         spec: {driver: card.example.com, nodeName: a,
                pool: {name: a, generation: 1, resourceSliceCount: 1},
                devices: [{name: card-0, attributes: {uuid: {string: CARD-0}}}, {name: card-1}]}}
        """);
  }

  @Test
  void aPodWithNodeNameStartsOnlyOnceItsClaimIsReservedForIt() {
    cluster.create(
        """
        {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: both},
         spec: {devices: {requests: [{name: cards, exactly: {deviceClassName: cards, count: 2}}]}}}
        """);
    String claims = "resourceClaims: [{name: cards, resourceClaimName: both}]";
    cluster.add(pod("bound").spec("{nodeName: a, " + claims + "}"));
    cluster.add(pod("plain").spec("{nodeName: a}"));
    devicesOnceRunning("plain");
    assertThat(cluster.podNamed("bound").get().getStatus().getPhase()).isEqualTo("Pending");

    cluster.add(pod("scheduled").spec("{" + claims + "}"));

    assertThat(devicesOnceRunning("scheduled")).isEqualTo("CARD-0,card-1");
    assertThat(devicesOnceRunning("bound")).isEqualTo("CARD-0,card-1");
  }

  @Test
  void anExtendedResourceMayComeFromDevices() {
    cluster.add(
        pod("p")
            .spec(
                "{containers: [{name: main, image: none, resources: {limits: {example.com/claimed-card: 2}}}]}"));

    assertThat(devicesOnceRunning("p")).isEqualTo("CARD-0,card-1");
  }

  private String devicesOnceRunning(String name) {
    eventually(
        () -> assertThat(cluster.podNamed(name).get().getStatus().getPhase()).isEqualTo("Running"));
    Pod pod = cluster.podNamed(name).get();
    return Knobs.annotation(pod, Knobs.DEVICES);
  }
}
