package dev.berth.core.scheduler;

import static dev.berth.core.scheduler.TestStorage.bound;
import static dev.berth.core.scheduler.TestStorage.disk;
import static dev.berth.core.scheduler.TestStorage.localClass;
import static dev.berth.core.scheduler.TestStorage.mounting;
import static dev.berth.core.scheduler.TestStorage.unbound;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GangNames;
import dev.berth.core.model.Key;
import dev.berth.core.model.storage.CsiNodeFact;
import dev.berth.core.model.storage.StorageClassFact;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * What pods that are pinned and not yet bound take of the volumes. {@code FilterAgreesIT} has the
 * rest of the scheduler's rules.
 */
class VolumesTest extends GangWorld {
  private void disks(String... nodes) {
    world.store.put(localClass());
    IntStream.range(0, nodes.length).forEach(i -> world.store.put(disk("disk" + i, 10, nodes[i])));
  }

  private TestPod withOwnDisk(TestPod pod) {
    String claim = "d-" + pod.build().getMetadata().getName();
    world.store.put(unbound(claim, "local", 10));
    return mounting(pod, claim);
  }

  private GenericKubernetesResource statefulSet(int replicas) {
    return owner(
        "apps/v1",
        "StatefulSet",
        "s",
        "{replicas: %d, template: %s, volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: '10'}}}}]}"
            .formatted(replicas, template(IN_RACK, 1)));
  }

  private static TestPod ordinal(GenericKubernetesResource set, int index) {
    return from(set, set.get("spec", "template"), "s-" + index)
        .labelled(GangNames.STATEFUL_SET_INDEX, Integer.toString(index));
  }

  @Test
  void twoPodsAreNotPinnedToOneLocalDisk() {
    disks("a", "b");
    given(
        node("a", 4),
        node("b", 4),
        Stream.of("p0", "p1", "p2").map(name -> withOwnDisk(pod(name).gpus(1))).toList());
    assertThat(fates("p", 3)).isEqualTo("a b NodeAffinity");
    assertThat(world.condition("p2").message())
        .endsWith("2 have no free volume or storage for the pod's claims");
    world.store.deletePod("p0");
    settle();
    assertThat(fate("p2")).isEqualTo("a");
  }

  @Test
  void aPinnedPodCountsAgainstAnAttachLimit() {
    world.store.put(new StorageClassFact("c", "cloud", true, "disk.example.com", List.of(), null));
    world.store.put(new CsiNodeFact("n", "a", Map.of("disk.example.com", 1)));
    Stream.of("p0", "p1").forEach(name -> world.store.put(unbound(name, "cloud", 1)));
    given(
        node("a", 4), mounting(pod("p0").gpus(1), "p0"), mounting(pod("p1").fraction("0.5"), "p1"));
    assertThat(world.condition("p1").message()).endsWith("1 is at its limit of attached volumes");
    world.store.put(new CsiNodeFact("n", "a", Map.of("disk.example.com", 2)));
    settle();
    assertThat(fates("p", 2)).isEqualTo("a a");
  }

  @Test
  void aClaimForOnePodGoesToOneAndHoldsBackAGangThatNamesItTwice() {
    disks("a1x");
    world.store.put(
        TestStorage.claim(new Key("team", "only"), "local", 1, "ReadWriteOncePod", "disk0", true));
    hosts(4, "a1x");
    given(
        gang("g", 2, pod -> mounting(pod.gpus(1), "only")),
        mounting(pod("p0").fraction("0.5"), "only"),
        mounting(pod("p1").gpus(1), "only"));
    assertThat(fates("g", 2) + " " + fates("p", 2))
        .isEqualTo("VolumeNotReady VolumeNotReady a1x VolumeNotReady");
    assertThat(world.condition("p1").message()).contains("ReadWriteOncePod");
  }

  @Test
  void aGangIsPlannedWithTheDisksOfPodsThatDoNotExistYet() {
    hosts(4, "a1x", "a1y", "b1x", "b1y", "b1z");
    disks("a1x", "a1y", "b1x", "b1z", "b1z");
    given(withOwnDisk(ordinal(statefulSet(3), 0)));
    assertThat(slots()).isEqualTo("b1x b1z b1z");
  }

  @Test
  void eachRankOfAGangGoesBackToTheDiskThatItHad() {
    hosts(4, "a1x", "a1y", "b1x");
    disks("a1y", "a1x");
    IntStream.range(0, 2).forEach(i -> world.store.put(bound("d-s-" + i, "disk" + i)));
    given(mounting(ordinal(statefulSet(2), 0), "d-s-0"));
    assertThat(slots()).isEqualTo("a1y a1x");
  }

  @Test
  void aGangWhosePodsShareAVolumeThatIsYetToBeMadeStartsWhole() {
    hosts(1, "a1x", "a1y");
    world.store.put(new StorageClassFact("c", "files", true, "files.example.com", List.of(), null));
    world.store.put(unbound("shared", "files", 1));
    given(gang("g", 2, pod -> mounting(pod.fraction("0.6"), "shared")));
    assertThat(fates("g", 2)).isEqualTo("a1x a1y");
  }

  @Test
  void aGangThatRunsNothingGivesItsSlotsUpForAVolumeThatDoesNotCome() {
    hosts(2, "a1x");
    runJob(1, IN_RACK);
    world.store.deletePod("j0");
    given(mounting(ofJob("j1", 0), "missing"));
    assertThat(charged()).isEqualTo(1000);
    pass(Duration.ofSeconds(31));
    assertThat(fate("j1") + " " + charged()).isEqualTo("VolumeNotReady 0");
  }
}
