package dev.berth.faults;

import dev.berth.testing.Custom;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.TestCluster;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.Collection;
import java.util.List;

/** A team whose VMs claim GPUs on the nodes that the other tenants' pods use. */
final class Machines {
  static final String TEAM = "machines";

  private Machines() {}

  static void prepare(OwnSandbox own) {
    own.kubectl("create", "-f", "src/test/resources/kubevirt-crds.yaml");
    for (String kind : List.of("VirtualMachine", "VirtualMachineInstance")) {
      TestCluster.eventually(
          () -> Custom.in(own.admin, kind, TEAM).list(), KubernetesClientException.class);
    }
    own.kubectl("create", "namespace", TEAM);
    own.admin.resource(Custom.budget(TEAM).limit("total", 2).build()).create();
  }

  /** A VM and its claim. */
  static List<GenericKubernetesResource> objects(String name, int gpus) {
    return List.of(
        Custom.claim(name, "h100", gpus).build(), Custom.vm(name, name, "Always").build());
  }

  static boolean runs(String name, Collection<Pod> pods) {
    return pods.stream()
        .anyMatch(
            pod ->
                pod.getMetadata().getName().startsWith("virt-launcher-" + name + "-")
                    && TestCluster.isRunning(pod));
  }
}
