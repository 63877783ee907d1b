package dev.berth.core.scheduler;

import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.Key;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.cluster.Report;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.report.Explanation;
import dev.berth.kube.kinds.PreemptionJson;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.OwnerReference;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;

/**
 * A pretend cluster in which a controller makes each victim again, and a kubelet ends it. Victims
 * have no least run time, unless a test sets one.
 */
class FairWorld extends GangWorld {
  /** By name, how to make a pod again. */
  private final Map<String, Function<String, TestPod>> templates = new HashMap<>();

  private final Set<String> replaced = new HashSet<>();

  FairWorld() {
    this(List.of());
  }

  FairWorld(List<String> settings) {
    super(Stream.concat(Stream.of("fairness.minRunTime=0s"), settings.stream()).toList());
  }

  static FairWorld with(String... settings) {
    return new FairWorld(List.of(settings));
  }

  @AfterEach
  void noPromiseIsBroken() {
    assertThat(world.brokenByPreemptions()).isEmpty();
  }

  /** Adds pods of one GPU, one after the other. The first letter of a name is its namespace. */
  void come(String... names) {
    come(pod -> pod.gpus(1), names);
  }

  void come(UnaryOperator<TestPod> shape, String... names) {
    for (String name : names) {
      create(name, again -> shape.apply(pod(again).in(name.substring(0, 1))));
      settle();
    }
  }

  /** Adds a pod that is made again, under its name with an r at the end, when it is evicted. */
  void create(String name, Function<String, TestPod> template) {
    templates.put(name, template);
    world.add(template.apply(name));
  }

  static TestPod ofReplicaSet(TestPod pod, String name) {
    pod.build()
        .getMetadata()
        .getOwnerReferences()
        .add(new OwnerReference("apps/v1", true, true, "ReplicaSet", name, name));
    return pod;
  }

  /** Makes the successors of the victims so far. */
  void replaceVictims() {
    List.copyOf(world.victims.keySet()).stream()
        .filter(name -> templates.containsKey(name) && replaced.add(name))
        .forEach(name -> create(name + "r", templates.get(name)));
    settle();
  }

  /** Goes on until no victim is left to end. */
  void runOut() {
    for (int round = 0; round < 200; round++) {
      replaceVictims();
      List<String> ending =
          world.victims.keySet().stream().filter(world.store.pods::containsKey).toList();
      if (ending.isEmpty()
          && replaced.containsAll(
              world.victims.keySet().stream().filter(templates::containsKey).toList())) {
        return;
      }
      ending.forEach(world.store::deletePod);
      pass(Duration.ofSeconds(3));
    }
    throw new AssertionError("evictions do not stop: " + world.victims);
  }

  List<String> running() {
    return world.store.pods.keySet().stream()
        .filter(name -> world.pin(name) != null && !world.fact(name).terminating())
        .sorted()
        .toList();
  }

  List<PreemptionRecord> records() {
    return custom.names(CustomStore.PREEMPTION).stream()
        .map(name -> PreemptionJson.read(custom.get(CustomStore.PREEMPTION, name)).record())
        .toList();
  }

  /** A budget's share, and what it runs as Guaranteed, Fair and Spare. */
  String tiers(String budget, String pool) {
    pass(Duration.ofSeconds(1));
    Report.Pool status = budgetStatus(budget).pools().get(pool);
    return LongStream.of(status.share(), status.guaranteed(), status.fair(), status.spare())
        .mapToObj(Quantities::ofGpus)
        .collect(Collectors.joining(" "));
  }

  List<String> conditionsOf(String budget) {
    return budgetStatus(budget).conditions().stream().map(Report.Condition::reason).toList();
  }

  Explanation why(String namespace, String pod) {
    return world.snapshot().explain("pod", new Key(namespace, pod), true).orElseThrow();
  }
}
