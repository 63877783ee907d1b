package dev.berth.kube.convert;

import dev.berth.api.Names;
import dev.berth.config.Durations;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads what a pod says about being evicted, and about evicting others. */
public final class RunPolicies {
  private RunPolicies() {}

  /** An annotation that cannot be read counts as absent. */
  static RunPolicy of(Pod pod) {
    Map<String, String> annotations = Fields.map(pod.getMetadata().getAnnotations());
    RunPolicy policy =
        new RunPolicy(
            !"false".equals(annotations.get(Names.PREEMPTIBLE)),
            "true".equals(annotations.get(Names.MOVABLE)),
            runTime(annotations.get(Names.RUN_TIME)).orElse(null),
            !"Never".equals(pod.getSpec().getPreemptionPolicy()));
    return policy.equals(RunPolicy.USUAL) ? RunPolicy.USUAL : policy;
  }

  /** What is wrong with the values of those annotations, if anything. */
  public static Optional<String> problem(Pod pod) {
    Map<String, String> annotations = Fields.map(pod.getMetadata().getAnnotations());
    for (String key : List.of(Names.PREEMPTIBLE, Names.MOVABLE)) {
      if (!List.of("true", "false").contains(annotations.getOrDefault(key, "true"))) {
        return Optional.of(
            "the annotation %s is \"%.40s\", and must be \"true\" or \"false\""
                .formatted(key, annotations.get(key)));
      }
    }
    return Optional.ofNullable(annotations.get(Names.RUN_TIME))
        .filter(text -> runTime(text).isEmpty())
        .map(
            text ->
                "the annotation %s is \"%.40s\", and must be a duration above zero and up to a year, such as 90m or 48h"
                    .formatted(Names.RUN_TIME, text));
  }

  /** Why one of them has no effect on a pod that Berth places, if one has none. */
  static Optional<String> ineffective(PodFact pod) {
    RunPolicy asked = pod.scheduling().policy();
    if (!asked.movable() && asked.runTime() == null) {
      return Optional.empty();
    }
    String key = asked.movable() ? Names.MOVABLE : Names.RUN_TIME;
    String why =
        pod.holder().policy().fixed()
            ? "the pod is never evicted"
            : !asked.movable()
                ? null
                : pod.gang() != null
                    ? "no pod of a gang is moved"
                    : pod.controller() == null ? "no controller would make the pod again" : null;
    return Optional.ofNullable(why)
        .map(cause -> "the annotation %s has no effect, since %s; remove it".formatted(key, cause));
  }

  private static Optional<Duration> runTime(@Nullable String text) {
    return text == null || text.length() > 40
        ? Optional.empty()
        : Durations.parse(text).filter(time -> !time.isZero());
  }
}
