package dev.berth.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Each check finds what it is for. */
class PromisesOfDevicesTest {
  private final Pod pod =
      TestPod.pod("p")
          .in("t")
          .annotated(Names.NODE, "n")
          .with("{metadata: {uid: p}, status: {phase: Pending}}")
          .build();

  private static GenericKubernetesResource claim(String name) {
    GenericKubernetesResource claim =
        Dra.resourceClaim(name)
            .in("t")
            .set(
                List.of(Map.of("driver", Dra.DRIVER, "pool", "n", "device", "gpu-0")),
                "status",
                "allocation",
                "devices",
                "results")
            .set(List.of(Map.of("uid", "p")), "status", "reservedFor")
            .build();
    claim.getMetadata().setUid(name);
    return claim;
  }

  private PromisesSnapshot with(GenericKubernetesResource... claims) {
    return new PromisesSnapshot(
        List.of(Dra.draNode("n").build()), List.of(pod), List.of(), List.of(claims));
  }

  @Test
  void aPinnedPodThatIsNotBoundIsFound() {
    assertThat(PromisesOfDevices.pinnedAndNotAllocated(with())).hasSize(1);
    pod.getSpec().setNodeName("n");
    assertThat(PromisesOfDevices.pinnedAndNotAllocated(with())).isEmpty();
  }

  @Test
  void aDeviceOfTwoClaimsIsFound() {
    assertThat(PromisesOfDevices.allocatedTwice(with(claim("a")))).isEmpty();
    assertThat(PromisesOfDevices.allocatedTwice(with(claim("a"), claim("b")))).hasSize(1);
  }

  @Test
  void aClaimThatItsPodIsNotChargedForIsFound() {
    pod.getMetadata()
        .getAnnotations()
        .put(Names.CHARGE, "[{\"amount\": \"1\", \"claim\": \"a\"}, {\"claim\": \"b\"}]");
    assertThat(PromisesOfDevices.allocatedAndNotCharged(with(claim("a")))).isEmpty();
    assertThat(PromisesOfDevices.allocatedAndNotCharged(with(claim("b")))).hasSize(1);
  }
}
