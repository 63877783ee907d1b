package dev.berth.sandbox.autoscaler;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Names;
import dev.berth.config.Durations;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.NodeSpec;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Like nodes that the pretend autoscaler can add. */
public record Pool(String name, Node template, int max, Duration bootTime, Duration unneededTime) {
  /** On the ConfigMap of a pool, and with the pool's name on its nodes. */
  public static final String LABEL = "sandbox.berth.dev/pool";

  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

  /**
   * Reads a pool's ConfigMap.
   *
   * @throws IllegalArgumentException that says what is wrong with it
   */
  public static Pool of(ConfigMap map) {
    Map<String, String> data = Fields.map(map.getData());
    String max = data.getOrDefault("max", "").strip();
    if (!max.matches("\\d{1,4}")) {
      throw new IllegalArgumentException("max must be a number from 0 to 9999");
    }
    return new Pool(
        map.getMetadata().getName(),
        node(data.getOrDefault("node", "")),
        Integer.parseInt(max),
        duration(data, "bootTime"),
        duration(data, "unneededTime"));
  }

  boolean has(Node node) {
    return name.equals(Fields.map(node.getMetadata().getLabels()).get(LABEL));
  }

  /** A node that is ready, with these labels beside its own. */
  Node newNode(String nodeName, Map<String, String> labels) {
    Node node = SERIALIZATION.clone(template);
    Map<String, String> all = new HashMap<>(labels);
    all.putAll(Fields.map(node.getMetadata().getLabels()));
    all.putAll(Map.of(LABEL, name, Names.HOSTNAME, nodeName, Names.SIMULATED, "true"));
    node.getMetadata().setName(nodeName);
    node.getMetadata().setLabels(all);
    node.getStatus()
        .setConditions(
            new ArrayList<>(
                List.of(new NodeCondition(null, null, null, "Simulated", "True", "Ready"))));
    return node;
  }

  private static Node node(String manifest) {
    Node node;
    try {
      node = SERIALIZATION.unmarshal(manifest, Node.class);
    } catch (RuntimeException e) {
      throw new IllegalArgumentException(
          "node is not the manifest of a Node: " + e.getMessage(), e);
    }
    if (node == null
        || node.getStatus() == null
        || Fields.map(node.getStatus().getAllocatable()).isEmpty()) {
      throw new IllegalArgumentException(
          "node must be the manifest of a Node with status.allocatable");
    }
    node.setMetadata(requireNonNullElse(node.getMetadata(), new ObjectMeta()));
    node.setSpec(requireNonNullElse(node.getSpec(), new NodeSpec()));
    return node;
  }

  private static Duration duration(Map<String, String> data, String key) {
    return Durations.parse(data.getOrDefault(key, "").strip())
        .orElseThrow(() -> new IllegalArgumentException(key + " must be a duration, such as 30s"));
  }
}
