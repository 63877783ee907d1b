package dev.berth.testing;

import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.NodeSpec;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.TaintBuilder;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;

/** Builds a simulated node that is ready, with room for anything but GPUs. */
public final class TestNode {
  /** The setting that goes with {@link #inRack}. */
  public static final String LEVELS = "topology.levels=block,rack";

  /** What NVIDIA's GPU Operator, with its defaults, says of a node with L4s. */
  public static final Map<String, String> OPERATOR_LABELS =
      Map.of(
          "nvidia.com/gpu.present",
          "true",
          "nvidia.com/gpu.deploy.device-plugin",
          "true",
          "nvidia.com/gpu.product",
          "NVIDIA-L4",
          "nvidia.com/gpu.memory",
          "23034",
          "nvidia.com/gpu.replicas",
          "1",
          "nvidia.com/gpu.sharing-strategy",
          "none",
          "nvidia.com/mig.capable",
          "false",
          "nvidia.com/mig.strategy",
          "single",
          "nvidia.com/mps.capable",
          "false");

  private Node node;

  private TestNode(String name) {
    NodeCondition ready = new NodeCondition();
    ready.setType("Ready");
    ready.setStatus("True");
    node = new Node("v1", "Node", new ObjectMeta(), new NodeSpec(), new NodeStatus());
    node.getMetadata().setName(name);
    node.getMetadata()
        .getLabels()
        .putAll(Map.of(Names.SIMULATED, "true", "kubernetes.io/hostname", name));
    node.getStatus().getConditions().add(ready);
  }

  public static TestNode node(String name, int gpus) {
    return new TestNode(name)
        .has("cpu", "64")
        .has("memory", "512Gi")
        .has("pods", "110")
        .has("nvidia.com/gpu", Integer.toString(gpus));
  }

  public TestNode has(String resource, String amount) {
    node.getStatus().getAllocatable().put(resource, new Quantity(amount));
    return this;
  }

  public TestNode labelled(String key, String value) {
    node.getMetadata().getLabels().put(key, value);
    return this;
  }

  /** In a rack such as {@code a1}, whose letter is its block. */
  public TestNode inRack(String rack) {
    return labelled("block", rack.substring(0, 1)).labelled("rack", rack);
  }

  public TestNode gpuMemory(long mib) {
    return labelled("nvidia.com/gpu.memory", Long.toString(mib));
  }

  public TestNode annotated(String key, String value) {
    node.getMetadata().getAnnotations().put(key, value);
    return this;
  }

  public TestNode tainted(String key) {
    node.getSpec()
        .getTaints()
        .add(new TaintBuilder().withKey(key).withEffect("NoSchedule").build());
    return this;
  }

  /** It has this many more GPUs than it gives out. */
  public TestNode unhealthy(int gpus) {
    long healthy =
        node.getStatus().getAllocatable().get("nvidia.com/gpu").getNumericalAmount().longValue();
    node.getStatus()
        .getCapacity()
        .put("nvidia.com/gpu", new Quantity(Long.toString(healthy + gpus)));
    return this;
  }

  public TestNode with(String yaml) {
    node = Yaml.merge(node, yaml, Node.class);
    return this;
  }

  public TestNode cordoned() {
    node.getSpec().setUnschedulable(true);
    return this;
  }

  public TestNode notReady() {
    node.getStatus().getConditions().get(0).setStatus("False");
    return this;
  }

  public TestNode notReadySince(Instant time) {
    node.getStatus()
        .getConditions()
        .get(0)
        .setLastTransitionTime(time.truncatedTo(ChronoUnit.SECONDS).toString());
    return notReady();
  }

  public Node build() {
    return node;
  }
}
