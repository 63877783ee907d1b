package dev.berth.core.scheduler;

import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;

import dev.berth.core.model.pod.PodFact;
import dev.berth.testing.Custom;
import dev.berth.testing.TestPod;
import dev.berth.testing.TestWorkload;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.Random;

/** Plays Kueue and KAI's scheduler in a history. */
final class OtherSchedulers {
  static final String WORKLOAD = "Workload";
  static final String REQUEST = "BindRequest";

  private static final String KAI_NODE = "kai";

  private final World world;
  private final Store store;
  private final Random random;

  OtherSchedulers(World world, Random random) {
    this.world = world;
    this.random = random;
    store = world.store;
  }

  /** A Workload that Kueue has admitted to two hosts, with some or all of its pods. */
  void admitWorkload(String name, String tenant) {
    int first = random.nextInt(2);
    GenericKubernetesResource workload =
        TestWorkload.workload(name)
            .set("main", "node%d:1 node%d:2".formatted(first, first + 1))
            .gpus(1)
            .build();
    workload.getMetadata().setNamespace(tenant);
    store.custom.put(workload);
    for (int i = random.nextInt(2); i < 3; i++) {
      world.add(TestWorkload.member(name, "main", name + "-" + i).in(tenant).gpus(1));
    }
  }

  /** A pod of KAI's, which Berth only charges until KAI has chosen its node. */
  void submitToKai(String name, String tenant) {
    TestPod pod =
        pod(name).in(tenant).spec("schedulerName: kai-scheduler\nnodeSelector: {kind: '0'}");
    world.add(random.nextBoolean() ? pod.gpus(1) : pod.fraction("0.5"));
  }

  /** Sends a released pod with a whole GPU to a node that no other pod tolerates. */
  void requestBinding() {
    store.pods.keySet().stream()
        .map(world::fact)
        .filter(pod -> !pod.scheduling().isNative() && !pod.scheduling().gated())
        .filter(pod -> pod.demand().share() == null)
        .filter(pod -> store.custom.get(REQUEST, pod.ref().name()) == null)
        .findFirst()
        .ifPresent(this::request);
  }

  private void request(PodFact pod) {

    world.add(node(KAI_NODE, 64).labelled("kind", "0").tainted("kai"));
    store.custom.put(
        Custom.of(
                "{apiVersion: scheduling.run.ai/v1alpha2, kind: BindRequest, metadata: {name: %s}, spec: {podName: %1$s, selectedNode: %s, backoffLimit: 2, receivedResourceType: Regular}}"
                    .formatted(pod.ref().name(), KAI_NODE))
            .in(pod.ref().namespace())
            .build());
  }
}
