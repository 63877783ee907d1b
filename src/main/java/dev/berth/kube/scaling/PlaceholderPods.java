package dev.berth.kube.scaling;

import dev.berth.api.AutoscalingNames;
import dev.berth.api.Names;
import dev.berth.core.model.pod.PlaceholderMarks;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads what a placeholder pod says about itself. */
public final class PlaceholderPods {
  private PlaceholderPods() {}

  /** Null for a pod without the label. */
  public static @Nullable PlaceholderMarks marks(Pod pod) {
    String waiter = Fields.map(pod.getMetadata().getLabels()).get(AutoscalingNames.PLACEHOLDER);
    if (waiter == null || !AutoscalingNames.SCHEDULER.equals(pod.getSpec().getSchedulerName())) {
      return null;
    }
    Map<String, String> annotations = Fields.map(pod.getMetadata().getAnnotations());
    return new PlaceholderMarks(
        waiter,
        Fields.time(annotations.get(AutoscalingNames.ASKED_AT)),
        annotations.getOrDefault(AutoscalingNames.DIGEST, ""),
        annotations.getOrDefault(AutoscalingNames.DOMAIN, ""),
        closed(pod),
        pod.getStatus() != null
            && Fields.list(pod.getStatus().getConditions()).stream()
                .anyMatch(
                    each ->
                        "PodScheduled".equals(each.getType())
                            && "Unschedulable".equals(each.getReason())));
  }

  /** Each term excludes the same hostnames. */
  private static Set<String> closed(Pod pod) {
    return Optional.ofNullable(pod.getSpec().getAffinity())
        .map(Affinity::getNodeAffinity)
        .map(NodeAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)
        .stream()
        .flatMap(required -> Fields.list(required.getNodeSelectorTerms()).stream().limit(1))
        .flatMap(term -> Fields.list(term.getMatchExpressions()).stream())
        .filter(each -> Names.HOSTNAME.equals(each.getKey()) && "NotIn".equals(each.getOperator()))
        .flatMap(each -> Fields.list(each.getValues()).stream())
        .collect(Collectors.toUnmodifiableSet());
  }
}
