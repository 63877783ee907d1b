package dev.berth.testing;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each check can fail. Pod v of the member a runs on a node of one GPU, and pod w of b waits. */
class PromisesOfPreemptionTest {
  private static final String RECORD =
      """
      {apiVersion: berth.dev/v1alpha1, kind: GPUPreemption, metadata: {name: w}, status: {phase: Evicting}, spec: {
        waiter: {kind: Pod, namespace: b, name: w}, room: [{nodeName: 'n', holds: {requests: {nvidia.com/gpu: '1'}}}],
        victims: [{cause: Reclaim, tier: %s, unit: {kind: %s}, releasedAt: '2030-01-01T00:00:00Z', pods: [%s]}]}}""";

  private final PromisesOfPreemption checker = new PromisesOfPreemption();
  private long version;

  @BeforeEach
  void lendTheNode() {
    see(node("n", 1).build());
    see(budget("a").weight(1).build());
    see(running("v").build());
    see(gated("w").build());
  }

  @Test
  void aSoundPreemptionHasNoFindings() {
    evictFor(record("Spare", "Pod", "v"), true);
    assertThat(checker.broken(Map.of())).isEmpty();
  }

  @Test
  void anEvictionWithNoRecord() {
    see(evicted("v"));
    assertBroken("no Evicting record lists it");
  }

  @Test
  void aGuaranteedVictimOfAnotherNamespace() {
    see(record("Guaranteed", "Pod", "v"));
    assertBroken("is Guaranteed");
  }

  @Test
  void aFixedVictim() {
    see(running("v").annotated(Names.PREEMPTIBLE, "false").build());
    see(record("Spare", "Pod", "v"));
    assertBroken("is fixed");
  }

  @Test
  void aVictimThatHasNotOptedIn() {
    see(budget("a").build());
    see(record("Spare", "Pod", "v"));
    assertBroken("has not opted in");
  }

  @Test
  void aVictimThatIsTooYoung() {
    checker.expectMinRunTime(Duration.ofHours(2));
    evictFor(record("Spare", "Pod", "v"), true);
    assertBroken("before its least run time");
  }

  @Test
  void halfAGang() {
    see(running("u").build());
    evictFor(record("Spare", "GPUGang", "v", "u"), true);
    assertBroken("of it stay");
  }

  @Test
  void aWaiterThatIsLeftWithoutAWord() {
    evictFor(record("Spare", "Pod", "v"), false);
    assertBroken("is not told why");
    assertThat(checker.broken(Map.of("w", "a victim is stuck"))).isEmpty();
  }

  @Test
  void keptRoomThatGoesToAnother() {
    GenericKubernetesResource record = record("Spare", "Pod", "v");
    Stream.of(record, evicted("v"), gated("x").build(), running("x").build()).forEach(this::see);
    checker.see(record, ++version, true);
    assertThat(checker.broken(Map.of("w", "its room was lost")))
        .singleElement()
        .asString()
        .contains("was given the room");
  }

  @ParameterizedTest
  @CsvSource({"0.5, fell from", "9.0, more GPU-hours than there were"})
  void gpuHoursThatCannotBeTrue(double later, String finding) {
    see(
        budget("a")
            .set(Map.of("gpuHours", 1.0, "at", "2030-01-01T01:00:00Z"), "status", "usage")
            .build());
    see(
        budget("a")
            .set(Map.of("gpuHours", later, "at", "2030-01-01T02:00:00Z"), "status", "usage")
            .build());
    assertBroken(finding);
  }

  private void evictFor(GenericKubernetesResource record, boolean starts) {
    see(record);
    see(evicted("v"));
    see(starts ? running("w").build() : gated("w").build());
    checker.see(record, ++version, true);
  }

  private void assertBroken(String text) {
    assertThat(checker.broken(Map.of())).singleElement().asString().contains(text);
  }

  private void see(HasMetadata object) {
    object
        .getMetadata()
        .setUid(
            object.getKind().equals("GPUPreemption") ? "record" : object.getMetadata().getName());
    checker.see(object, ++version, false);
  }

  private static GenericKubernetesResource record(String tier, String kind, String... pods) {
    return Custom.of(
            RECORD.formatted(
                tier,
                kind,
                Stream.of(pods).map("{uid: %s}"::formatted).collect(Collectors.joining(", "))))
        .build();
  }

  private static TestPod gated(String name) {
    return pod(name)
        .in("b")
        .gpus(1)
        .with(
            "{spec: {schedulingGates: [{name: %s}]}, status: {phase: Pending}}"
                .formatted(Names.GATE));
  }

  private static TestPod running(String name) {
    return pod(name)
        .in("a")
        .gpus(1)
        .on("n")
        .annotated(Names.NODE, "n")
        .annotated(Names.RELEASED_AT, "2030-01-01T00:00:00.000Z")
        .with("status: {phase: Running}");
  }

  private static Pod evicted(String name) {
    return running(name)
        .with(
            "{metadata: {deletionTimestamp: '2030-01-01T01:00:30Z'}, status: {conditions: [{type: DisruptionTarget, message: 'berth: Reclaim', lastTransitionTime: '2030-01-01T01:00:00Z'}]}}")
        .build();
  }
}
