package dev.berth.core.scheduler;

import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GangNames;
import dev.berth.core.commands.Command;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.kube.convert.GangJson;
import dev.berth.testing.Custom;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A pretend cluster with the words that tests of gangs use. They play the owners' controllers by
 * hand.
 */
class GangWorld extends ClaimWorld {
  static final String RANK = "kueue.x-k8s.io/pod-group-pod-index";
  static final String IN_RACK = "{berth.dev/topology-required: rack}";

  GangWorld() {}

  GangWorld(List<String> settings) {
    super(settings);
  }

  /** Nodes such as {@code a1x}, in the rack and block that their names start with. */
  void hosts(int gpus, String... names) {
    given(Stream.of(names).map(name -> host(name, gpus)).toArray());
  }

  static TestNode host(String name, int gpus) {
    return node(name, gpus).inRack(name.substring(0, 2));
  }

  /** Plain pods {@code NAME0} and on, each with its rank. */
  static List<TestPod> gang(String name, int size, UnaryOperator<TestPod> each) {
    return IntStream.range(0, size).mapToObj(rank -> each.apply(member(name, size, rank))).toList();
  }

  static TestPod member(String gang, int size, int rank) {
    return pod(gang + rank).inGang(gang, size).labelled(RANK, Integer.toString(rank));
  }

  static String template(String annotations, int gpus) {
    return "{metadata: {annotations: %s}, spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: %d}}}]}}"
        .formatted(annotations, gpus);
  }

  GenericKubernetesResource owner(String apiVersion, String kind, String name, String spec) {
    return custom.put(
        Custom.of(
                "{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: %s}"
                    .formatted(apiVersion, kind, name, spec))
            .build());
  }

  /** An indexed Job named {@code j}, with a GPU per pod. */
  GenericKubernetesResource job(int size, String annotations) {
    return owner(
        "batch/v1",
        "Job",
        "j",
        "{parallelism: %d, completions: %d, template: %s}"
            .formatted(size, size, template(annotations, 1)));
  }

  /** A pod of that Job. */
  TestPod ofJob(String name, int index) {
    GenericKubernetesResource job = custom.get("Job", "j");
    return from(job, job.get("spec", "template"), name)
        .labelled(GangNames.JOB_INDEX, Integer.toString(index));
  }

  void runJob(int size, String annotations) {
    job(size, annotations);
    given(IntStream.range(0, size).mapToObj(index -> ofJob("j" + index, index)).toList());
    IntStream.range(0, size).forEach(index -> bindPod("j" + index));
    settle();
  }

  static TestPod from(GenericKubernetesResource owner, Map<String, Object> template, String name) {
    TestPod pod = pod(name).with(new JsonObject(template).encode());
    pod.build().getMetadata().getOwnerReferences().add(Custom.controlledBy(owner));
    return pod;
  }

  void bindPod(String name) {
    String node = world.pin(name);
    world.store.edit(name, pod -> pod.getSpec().setNodeName(node));
  }

  void finish(String pod, String phase) {
    world.store.edit(pod, stored -> stored.getStatus().setPhase(phase));
  }

  void terminate(String pod) {
    world.store.edit(pod, stored -> stored.getMetadata().setDeletionTimestamp(world.store.stamp()));
  }

  void editJob(Object value, String... path) {
    custom.edit("Job", "j", job -> Custom.put(job, value, path));
  }

  /** The fates of pods {@code PREFIX0} and on, joined by spaces. */
  String fates(String prefix, int count) {
    return IntStream.range(0, count)
        .mapToObj(i -> fate(prefix + i))
        .collect(Collectors.joining(" "));
  }

  /** The only GPUGang, once all that is due has been written. */
  GangRecord record() {
    pass(Duration.ofSeconds(3));
    assertThat(custom.names(CustomStore.GANG)).hasSize(1);
    return GangJson.read(custom.get(CustomStore.GANG, custom.names(CustomStore.GANG).get(0)))
        .record();
  }

  /** The hosts of its slots, in order. A dash is one that was given back. */
  String slots() {
    return record().sets().stream()
        .flatMap(set -> set.slots().stream())
        .map(slot -> slot.done() ? "-" : slot.node())
        .collect(Collectors.joining(" "));
  }

  long charged() {
    return world.scheduler.ledger().budgets().charged("team").getOrDefault("total", 0L);
  }

  List<String> announced() {
    return world.logged(Command.Announce.class).stream().map(Command.Announce::reason).toList();
  }
}
