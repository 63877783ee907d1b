package dev.berth.core.scheduler;

import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.berth.api.GangNames;
import dev.berth.api.KueueNames;
import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.pods.IgnoredRequests;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.manifests.AsIf;
import dev.berth.testing.TestPod;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Which requests have no effect, and the fix that each is told. */
class IgnoredRequestsTest {
  private static final String REPLICA_SET =
      "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: r, uid: r, controller: true}]}";
  private static final String JOB =
      REPLICA_SET.replace("apps/v1", "batch/v1").replace("ReplicaSet", "Job");

  static Stream<Arguments> ignored() {
    return Stream.of(
        arguments(
            pod("p").fraction("0.5").spec("schedulerName: hub-user-scheduler"),
            "no share of a GPU, since it names the scheduler hub-user-scheduler"),
        arguments(
            pod("p").inGang("g", 2).spec("schedulerName: volcano"),
            "no gang, since it names the scheduler volcano"),
        arguments(
            pod("p").requiring("rack").with(REPLICA_SET), "cannot tell the size of a ReplicaSet"),
        arguments(
            pod("p").inGang("g", 2).annotated(Names.CLAIMS, "c"), "goes where its claims are"),
        arguments(
            pod("p").annotated("berth.dev/topology-requried", "rack"),
            "the nearest is berth.dev/topology-required"),
        arguments(pod("p").annotated("berth.dev/claim", "c"), "the nearest is berth.dev/claims"),
        arguments(
            pod("p").annotated(GangNames.GANG, "g").annotated(GangNames.SIZE, "2"),
            "make it a label"),
        arguments(pod("p").annotated(GangNames.SIZE, "2"), "without the label berth.dev/gang"),
        arguments(
            pod("p").labelled("gpu-fraction", "0.5"), "the label gpu-fraction has no effect"));
  }

  @ParameterizedTest
  @MethodSource("ignored")
  void aRequestWithNoEffectIsToldItsFix(TestPod pod, String message) {
    assertThat(messages(pod)).singleElement().asString().contains(message);
  }

  static Stream<TestPod> honoured() {
    return Stream.of(
        pod("p").fraction("0.5"),
        pod("p").fraction("0.5").spec("schedulerName: kai-scheduler"),
        pod("p").inGang("g", 2).spec("schedulerName: adopted"),
        pod("p").gpus(1).spec("schedulerName: volcano"),
        pod("p").requiring("rack").with(JOB),
        pod("p").requiring("rack"),
        pod("p").inGang("g", 2).with(REPLICA_SET),
        pod("p")
            .annotated(GangNames.KUEUE_REQUIRED, "rack")
            .labelled(KueueNames.QUEUE, "q")
            .with(REPLICA_SET),
        pod("p")
            .labelled(Names.CLASS, "x")
            .annotated(Names.HOLD, "a")
            .annotated("sandbox.berth.dev/run-for", "1s"));
  }

  @ParameterizedTest
  @MethodSource("honoured")
  void aRequestThatSomeoneHonoursIsToldNothing(TestPod pod) {
    assertThat(messages(pod)).isEmpty();
  }

  @Test
  void manyMistakesMakeFewMessages() {
    TestPod pod = pod("p");
    IntStream.range(0, 1000).forEach(i -> pod.annotated("berth.dev/x" + i, ""));

    assertThat(messages(pod)).hasSize(4);
  }

  private static List<String> messages(TestPod given) {
    Settings settings = Settings.load(null, List.of("adoptSchedulers=adopted"));
    var pod = given.in("team").build();
    AsIf.adopt(pod, settings);
    return IgnoredRequests.of(PodFacts.seen(pod), settings.rules());
  }
}
