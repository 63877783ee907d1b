package dev.berth.kube.scaling;

import dev.berth.api.AutoscalingNames;
import dev.berth.core.model.cluster.Autoscaler;
import dev.berth.core.model.cluster.NodeScaling;
import dev.berth.core.model.cluster.Taint;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The annotations that keep a node from being removed, and the label that closes it. */
public final class NodeMarks {
  private NodeMarks() {}

  public static NodeScaling read(ObjectMeta node, List<Taint> taints) {
    Map<String, String> annotations = Fields.map(node.getAnnotations());
    return new NodeScaling(
        Fields.time(node.getCreationTimestamp()),
        taints.stream().anyMatch(Autoscaler::announcesRemoval),
        Stream.of(Autoscaler.values())
            .filter(each -> annotations.containsKey(each.keepAnnotation()))
            .collect(Collectors.toUnmodifiableSet()),
        annotations.getOrDefault(AutoscalingNames.KEPT, ""));
  }

  /**
   * The merge patch that gives a node these marks, if it lacks them. It changes no annotation that
   * Berth did not set, and holds only for the node as it was read.
   */
  public static Optional<JsonObject> patch(
      Object node, @Nullable Autoscaler keptFrom, boolean closed) {
    Map<?, ?> present = Trees.fields(Trees.at(node, "metadata", "annotations"));
    String own = Trees.string(present, AutoscalingNames.KEPT);
    String wanted = keptFrom == null ? "" : keptFrom.keepAnnotation();
    JsonObject annotations = new JsonObject();
    if (!own.isEmpty() && !own.equals(wanted)) {
      annotations.putNull(AutoscalingNames.KEPT);
      Stream.of(Autoscaler.values())
          .map(Autoscaler::keepAnnotation)
          .filter(own::equals)
          .forEach(annotations::putNull);
    }
    if (!wanted.isEmpty() && !present.containsKey(wanted)) {
      annotations.put(wanted, "true").put(AutoscalingNames.KEPT, wanted);
    }
    JsonObject labels = new JsonObject();
    if (closed != (Trees.at(node, "metadata", "labels", Autoscaler.CLOSED_LABEL) != null)) {
      labels.put(Autoscaler.CLOSED_LABEL, closed ? "true" : null);
    }
    JsonObject metadata =
        JsonObject.of(
            "resourceVersion",
            Trees.string(node, "metadata", "resourceVersion"),
            "annotations",
            annotations,
            "labels",
            labels);
    return annotations.isEmpty() && labels.isEmpty()
        ? Optional.empty()
        : Optional.of(JsonObject.of("metadata", metadata));
  }
}
