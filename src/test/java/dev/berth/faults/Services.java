package dev.berth.faults;

import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Collection;
import java.util.List;

/**
 * Keeps a Deployment rolling out, and a StatefulSet's gang growing and changing, through their real
 * controllers.
 */
final class Services {
  private static final String WORKLOAD =
      """
    apiVersion: apps/v1
    kind: %1$s
    metadata: {name: %2$s, namespace: capped}
    spec:
      replicas: %3$d
      selector: {matchLabels: {app: %2$s}}
      template:
        metadata: {labels: {app: %2$s, version: v%4$d}, annotations: {%5$s}}
        spec: {containers: [{name: main, image: x, resources: {limits: {memory: %6$dGi, nvidia.com/gpu: 1}}}]}
      %7$s
    """;

  private final KubernetesClient admin;

  Services(KubernetesClient admin) {
    this.admin = admin;
  }

  /**
   * Applies the next version of both. Every other rollout has no surge, and so lives on successors.
   */
  void apply(int version) {
    List<String> manifests =
        List.of(
            WORKLOAD.formatted(
                "Deployment",
                "web",
                2,
                version,
                "",
                1,
                "strategy: {rollingUpdate: {maxSurge: %d, maxUnavailable: %d}}"
                    .formatted(version % 2, 1 - version % 2)),
            WORKLOAD.formatted(
                "StatefulSet",
                "store",
                1 + version % 3,
                version,
                "berth.dev/topology-preferred: rack",
                1 + version % 4,
                "podManagementPolicy: Parallel"));
    manifests.forEach(
        manifest ->
            Churn.persist(() -> admin.resource(manifest).forceConflicts().serverSideApply()));
  }

  /** Whether the pods are those of a version, and all run. */
  static boolean reached(int version, Collection<Pod> pods) {
    List<Pod> own =
        pods.stream().filter(pod -> pod.getMetadata().getLabels().containsKey("version")).toList();
    return own.size() == 3 + version % 3
        && own.stream()
            .allMatch(
                pod ->
                    TestCluster.isRunning(pod)
                        && pod.getMetadata().getLabels().get("version").equals("v" + version));
  }
}
