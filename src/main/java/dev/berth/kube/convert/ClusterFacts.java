package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.text;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.NamespaceFact;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.NodeScaling;
import dev.berth.core.model.cluster.Taint;
import dev.berth.kube.json.Fields;
import dev.berth.kube.scaling.NodeMarks;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.NodeSpec;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Turns nodes and namespaces into their facts. */
public final class ClusterFacts {

  private static final Pattern SINCE_1_35 = Pattern.compile("v1\\.(3[5-9]|[4-9]\\d)");

  private ClusterFacts() {}

  public static NodeFact node(Node node) {
    NodeSpec spec = requireNonNullElse(node.getSpec(), new NodeSpec());
    NodeStatus status = requireNonNullElse(node.getStatus(), new NodeStatus());
    Resources allocatable =
        Fields.resources(
            map(status.getAllocatable()).isEmpty()
                ? status.getCapacity()
                : status.getAllocatable());
    boolean before135 =
        status.getNodeInfo() == null
            || !SINCE_1_35.matcher(text(status.getNodeInfo().getKubeletVersion())).lookingAt();
    NodeScaling scaling = NodeMarks.read(node.getMetadata(), taints(spec, false));
    return new NodeFact(
        text(node.getMetadata().getUid()),
        text(node.getMetadata().getName()).intern(),
        Fields.labels(node.getMetadata()),
        taints(spec, false),
        taints(spec, true),
        allocatable,
        notReadySince(node, status),
        Boolean.TRUE.equals(spec.getUnschedulable()) || scaling.beingRemoved(),
        Fields.resources(status.getCapacity()).minus(allocatable).devices(),
        status.getNodeInfo() == null ? "" : text(status.getNodeInfo().getOsImage()).intern(),
        before135 ? emptied(status, allocatable) : Set.of(),
        before135,
        scaling);
  }

  /** Before Kubernetes 1.35, a resource that a device plugin has left at zero hides DRA's. */
  private static Set<String> emptied(NodeStatus status, Resources allocatable) {
    return map(status.getAllocatable()).keySet().stream()
        .filter(name -> name.contains("/") && allocatable.get(name) == 0)
        .collect(Collectors.toUnmodifiableSet());
  }

  public static NamespaceFact namespace(Namespace namespace) {
    ObjectMeta meta = namespace.getMetadata();
    return new NamespaceFact(text(meta.getUid()), text(meta.getName()), Fields.labels(meta));
  }

  private static List<Taint> taints(NodeSpec spec, boolean soft) {
    return list(spec.getTaints()).stream()
        .filter(taint -> "PreferNoSchedule".equals(taint.getEffect()) == soft)
        .map(
            taint ->
                new Taint(text(taint.getKey()), text(taint.getValue()), text(taint.getEffect())))
        .toList();
  }

  /** A node that has never reported has not been ready since it was made. */
  private static @Nullable Instant notReadySince(Node node, NodeStatus status) {
    Optional<NodeCondition> ready =
        list(status.getConditions()).stream().filter(c -> "Ready".equals(c.getType())).findFirst();
    if (ready.filter(condition -> "True".equals(condition.getStatus())).isPresent()) {
      return null;
    }
    return Fields.time(
        ready
            .map(NodeCondition::getLastTransitionTime)
            .orElse(node.getMetadata().getCreationTimestamp()));
  }
}
