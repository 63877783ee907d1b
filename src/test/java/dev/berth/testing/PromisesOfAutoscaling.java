package dev.berth.testing;

import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonObject;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** No placeholder and no mark on a node outlives its cause. */
final class PromisesOfAutoscaling {
  private static final String PLACEHOLDER = "berth.dev/placeholder";
  private static final Pattern NAMED = Pattern.compile("with the placeholder pod ([^;]+);");

  private PromisesOfAutoscaling() {}

  static Stream<String> strayPlaceholders(PromisesSnapshot cluster) {
    Set<String> asking =
        waiting(cluster)
            .filter(each -> each.getValue().startsWith("ScalingUp"))
            .map(each -> each.getKey().getMetadata().getUid())
            .collect(Collectors.toSet());
    return placeholders(cluster)
        .filter(
            pod ->
                pod.getSpec().getNodeName() != null
                    || !asking.contains(pod.getMetadata().getLabels().get(PLACEHOLDER)))
        .map(
            pod ->
                "placeholder "
                    + PromisesSnapshot.name(pod)
                    + " is bound, or stands for nothing that is scaling up");
  }

  static Stream<String> missingPlaceholders(PromisesSnapshot cluster) {
    Set<String> present =
        placeholders(cluster).map(PromisesSnapshot::name).collect(Collectors.toSet());
    return waiting(cluster)
        .filter(
            each ->
                NAMED
                    .matcher(each.getValue())
                    .results()
                    .anyMatch(found -> !present.contains(found.group(1))))
        .map(
            each ->
                PromisesSnapshot.name(each.getKey()) + " names a placeholder that does not exist");
  }

  static Stream<String> strayMarks(PromisesSnapshot cluster) {
    Set<String> held = new HashSet<>();
    cluster
        .pods()
        .forEach(pod -> PromisesSnapshot.annotation(pod, "berth.dev/hold").ifPresent(held::add));
    for (GenericKubernetesResource object : cluster.custom()) {
      if (List.of("GPUClaim", "GPUGang", "GPUPreemption").contains(object.getKind())) {
        String json = new JsonObject(object.getAdditionalProperties()).encode();
        cluster.nodes().stream()
            .map(node -> node.getMetadata().getName())
            .filter(name -> json.contains('"' + name + '"'))
            .forEach(held::add);
      }
    }
    boolean asked = placeholders(cluster).findAny().isPresent();
    return cluster.nodes().stream()
        .filter(node -> !held.contains(node.getMetadata().getName()))
        .filter(
            node ->
                PromisesSnapshot.annotation(node, "berth.dev/kept").isPresent()
                    || (!asked && node.getMetadata().getLabels().containsKey("berth.dev/closed")))
        .map(
            node ->
                "node "
                    + node.getMetadata().getName()
                    + " is marked, and has no claim, slot or hold");
  }

  private static Stream<Pod> placeholders(PromisesSnapshot cluster) {
    return cluster.pods().stream()
        .filter(
            pod ->
                PromisesSnapshot.isReservation(pod)
                    && pod.getMetadata().getLabels().containsKey(PLACEHOLDER));
  }

  /** Each pod, claim and gang that waits, with its reason and message. */
  private static Stream<Map.Entry<HasMetadata, String>> waiting(PromisesSnapshot cluster) {
    return Stream.concat(
        cluster.pods().stream()
            .flatMap(
                pod ->
                    pod.getStatus().getConditions().stream()
                        .filter(each -> each.getType().equals("berth.dev/Waiting"))
                        .map(each -> Map.entry(pod, each.getReason() + " " + each.getMessage()))),
        cluster.custom().stream()
            .flatMap(
                object ->
                    Stream.concat(
                            Stream.ofNullable(object.get("status")),
                            Trees.items(
                                Trees.at(object.getAdditionalProperties(), "status", "conditions"))
                                .stream())
                        .map(
                            each ->
                                Map.entry(
                                    object,
                                    Trees.string(each, "reason")
                                        + " "
                                        + Trees.string(each, "message")))));
  }
}
