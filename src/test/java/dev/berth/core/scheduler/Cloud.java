package dev.berth.core.scheduler;

import static dev.berth.testing.TestNode.node;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.convert.ClusterFacts;
import dev.berth.kube.convert.PodConstraints;
import dev.berth.kube.convert.PodRequests;
import dev.berth.sandbox.autoscaler.Pool;
import dev.berth.sandbox.autoscaler.Provider;
import dev.berth.testing.Promises;
import dev.berth.testing.TestNode;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The sandbox's autoscaler on a pretend cluster, with a scheduler that binds each released pod. */
final class Cloud extends GangWorld {
  static final String ZONE = "topology.kubernetes.io/zone";
  static final Duration TIMEOUT = Duration.ofMinutes(15);
  private static final Duration ROUND = Duration.ofSeconds(5);

  final Provider provider;
  final List<Pool> pools = new ArrayList<>();

  /** The most nodes that there have been at once. */
  int mostNodes;

  Cloud(String name, String... settings) {
    super(
        Stream.concat(
                Stream.of("autoscaling.provider=" + name, "topology.levels=" + ZONE + ",rack"),
                Stream.of(settings))
            .toList());
    provider = new Provider(name);
  }

  /** A node of four GPUs of 40000 MiB. */
  static TestNode machine(String name) {
    return node(name, 4).gpuMemory(40_000);
  }

  /** Its nodes take a minute to boot, and are removed after five with no use. */
  static Pool pool(TestNode template, int max) {
    return new Pool(
        template.build().getMetadata().getName(),
        template.build(),
        max,
        Duration.ofMinutes(1),
        Duration.ofMinutes(5));
  }

  Cloud with(TestNode template, int max) {
    pools.add(pool(template, max));
    return this;
  }

  /** Lets the delay pass, so that waiters ask. No node has come yet then. */
  void ask() {
    run(Duration.ofSeconds(20));
  }

  void runMinutes(int minutes) {
    run(Duration.ofMinutes(minutes));
  }

  void run(Duration time) {
    for (Instant end = world.now().plus(time);
        world.now().isBefore(end);
        world.pass(ROUND).settle()) {
      List.copyOf(world.store.pods.keySet()).stream()
          .filter(
              name ->
                  world.store.pods.get(name).getSpec().getNodeName() == null
                      && world.pin(name) != null)
          .forEach(this::bindPod);
      apply(
          world,
          provider.next(world.now(), pools, world.store.nodes.values(), world.store.pods.values()));
      mostNodes = Math.max(mostNodes, world.store.nodes.size());
      world.settle();
    }
    assertThat(Promises.brokenAmong(world.store.nodes.values(), world.store.pods.values()))
        .isEmpty();
  }

  static void apply(World world, Provider.Changes changes) {
    changes
        .started()
        .forEach(node -> node.getMetadata().setCreationTimestamp(world.now().toString()));
    changes.started().forEach(world.store::put);
    changes.retainted().forEach(world.store::put);
    changes.removed().forEach(node -> world.store.deleteNode(node.getMetadata().getName()));
  }

  List<String> nodes() {
    return List.copyOf(world.store.nodes.keySet());
  }

  List<String> placeholderUids() {
    return world.placeholders().stream().map(pod -> pod.getMetadata().getUid()).toList();
  }

  /** What each placeholder requests of a resource. */
  List<Long> asked(String resource) {
    return world.placeholders().stream().map(pod -> PodRequests.of(pod).get(resource)).toList();
  }

  /** Whether the only placeholder accepts a node. */
  boolean accepts(TestNode node) {
    assertThat(world.placeholders()).hasSize(1);
    return PodConstraints.nodeRules(world.placeholders().get(0).getSpec(), null)
        .selects(ClusterFacts.node(node.build()));
  }

  /** Ends all work, and sees that nothing is left of it. */
  void endAll() {
    List.copyOf(world.store.pods.keySet()).stream()
        .filter(name -> !world.fact(name).ref().namespace().equals(World.RESERVATIONS))
        .forEach(world.store::deletePod);
    custom.names(CustomStore.CLAIM).forEach(name -> custom.delete(CustomStore.CLAIM, name));
    runMinutes(8);
    assertThat(world.store.pods).isEmpty();
    assertThat(world.store.nodes.values())
        .noneMatch(node -> node.getMetadata().getLabels().containsKey(Pool.LABEL));
    assertThat(
            Promises.scalingAmong(
                world.store.nodes.values(), world.store.pods.values(), custom.objects.values()))
        .isEmpty();
  }
}
