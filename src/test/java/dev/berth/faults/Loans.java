package dev.berth.faults;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestPod.pod;

import dev.berth.api.GangNames;
import dev.berth.api.Names;
import dev.berth.testing.Custom;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.TestCluster;
import dev.berth.testing.TestNode;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/**
 * Keeps one team borrowing a node of its own, with single pods, shares and a gang, and another
 * taking it back.
 */
final class Loans {
  static final List<String> TEAMS = List.of("borrower", "lender");
  private static final String NODE = "lent";
  private static final String BORROWING =
      """
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: %1$s, namespace: borrower}
      spec:
        replicas: 2
        selector: {matchLabels: {app: %1$s}}
        template:
          metadata: {labels: {app: %1$s, %2$s}, annotations: {berth.dev/class: lent, %3$s}}
          spec:
            tolerations: [{key: lent, operator: Exists}]
            containers: [{name: main, image: x, resources: {limits: {%4$s}}}]
      """;

  private Loans() {}

  static void prepare(OwnSandbox own) {
    TEAMS.forEach(name -> own.kubectl("create", "namespace", name));
    own.admin
        .resource(TestNode.node(NODE, 5).inRack("a9").labelled("pool", NODE).tainted(NODE).build())
        .create();
    Stream.of(
            gpuClass(NODE).selecting("pool", NODE),
            budget("borrower").weight(1),
            budget("lender").guaranteed("class/" + NODE, 5))
        .map(Custom::build)
        .forEach(object -> Custom.in(own.admin, object.getKind(), "").resource(object).create());
  }

  /** Starts the borrower's work, which its controllers make again after each eviction. */
  static void borrow(KubernetesClient admin) {
    Stream.of(
            BORROWING.formatted("whole", "", "", "nvidia.com/gpu: 1"),
            BORROWING.formatted("halves", "", "gpu-fraction: '0.5'", ""),
            BORROWING.formatted(
                "pair", GangNames.GANG + ": pair", GangNames.SIZE + ": '2'", "nvidia.com/gpu: 1"))
        .forEach(
            manifest ->
                Churn.persist(() -> admin.resource(manifest).forceConflicts().serverSideApply()));
  }

  /** Whether all of that runs, and so fills the node. */
  static boolean isLent(Collection<Pod> pods) {
    return pods.stream()
            .filter(
                pod ->
                    pod.getMetadata().getNamespace().equals("borrower")
                        && TestCluster.isRunning(pod)
                        && !pod.isMarkedForDeletion())
            .count()
        == 6;
  }

  static Pod reclaiming(String name, int gpus) {
    return pod(name)
        .in("lender")
        .gpus(gpus)
        .annotated(Names.CLASS, NODE)
        .spec("tolerations: [{key: lent, operator: Exists}]")
        .build();
  }
}
