package dev.berth.sandbox;

import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Taint;
import io.fabric8.kubernetes.api.model.TaintBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The nodes with whole GPUs from a device plugin, in a sandbox that is not empty: two blocks, each
 * of two racks of three.
 */
final class Fleet {
  private record Model(String product, int memoryMiB, int gpus, int cpus, String ram) {}

  private static final Model H100 = new Model("NVIDIA-H100-80GB-HBM3", 81559, 8, 128, "1Ti");
  private static final Model L4 = new Model("NVIDIA-L4", 23034, 4, 48, "192Gi");

  private static final Map<String, Taint> TAINTS =
      Map.of("a2-3", taint("dedicated", "research"), "b2-3", taint("maintenance", "planned"));

  private Fleet() {}

  static List<Node> nodes() {
    List<Node> nodes = new ArrayList<>();
    for (String block : List.of("a", "b")) {
      for (int rack = 1; rack <= 2; rack++) {
        for (int slot = 1; slot <= 3; slot++) {
          String name = block + rack + "-" + slot;
          nodes.add(node(name, block, block + rack, block.equals("a") ? H100 : L4));
        }
      }
    }
    return nodes;
  }

  private static Node node(String name, String block, String rack, Model model) {
    Map<String, Quantity> resources =
        Map.of(
            "cpu", new Quantity(Integer.toString(model.cpus())),
            "memory", new Quantity(model.ram()),
            "ephemeral-storage", new Quantity("1Ti"),
            "pods", new Quantity("110"),
            "nvidia.com/gpu", new Quantity(Integer.toString(model.gpus())));
    Taint taint = TAINTS.get(name);
    return new NodeBuilder()
        .withNewMetadata()
        .withName(name)
        .addToLabels(Names.SIMULATED, "true")
        .addToLabels("berth.dev/block", block)
        .addToLabels("berth.dev/rack", rack)
        .addToLabels("kubernetes.io/hostname", name)
        .addToLabels("kubernetes.io/os", "linux")
        .addToLabels("nvidia.com/gpu.product", model.product())
        .addToLabels("nvidia.com/gpu.memory", Integer.toString(model.memoryMiB()))
        .endMetadata()
        .withNewSpec()
        .withTaints(taint == null ? List.of() : List.of(taint))
        .endSpec()
        .withNewStatus()
        .withCapacity(resources)
        .withAllocatable(resources)
        .addNewCondition()
        .withType("Ready")
        .withStatus("True")
        .withReason("Simulated")
        .endCondition()
        .endStatus()
        .build();
  }

  private static Taint taint(String key, String value) {
    return new TaintBuilder().withKey(key).withValue(value).withEffect("NoSchedule").build();
  }
}
