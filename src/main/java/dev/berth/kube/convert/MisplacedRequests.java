package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.map;

import dev.berth.api.AutoscalingNames;
import dev.berth.api.GangNames;
import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.core.model.Owner;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.sharing.ShareRequest;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;

/**
 * Finds annotations and labels that are misspelt, or are where they have no effect. Each message
 * has the fix.
 */
public final class MisplacedRequests {
  private static final String PREFIX = Names.GROUP + "/";

  /** A tenant can give an object thousands of annotations. */
  private static final int MAX_MESSAGES = 4;

  /** The annotations that users write. */
  private static final List<String> REQUESTS =
      List.of(
          Names.CLAIMS,
          Names.CLASS,
          Names.PREEMPTIBLE,
          Names.MOVABLE,
          Names.RUN_TIME,
          GangNames.SIZE,
          GangNames.MIN_MEMBERS,
          GangNames.REQUIRED,
          GangNames.PREFERRED);

  /** The annotations that Berth writes. */
  private static final Set<String> MARKS =
      Set.of(
          Names.NODE,
          Names.CHARGE,
          Names.RELEASED_FOR,
          Names.RELEASED_AT,
          Names.MIN_DOMAINS,
          Names.REJECTED_NODES,
          Names.HOLD,
          Names.GPU_ID,
          Names.TERM,
          GangNames.AUTOMATIC,
          AutoscalingNames.ASKED_AT,
          AutoscalingNames.DIGEST,
          AutoscalingNames.DOMAIN);

  private static final List<String> TOPOLOGY =
      List.of(
          GangNames.REQUIRED,
          GangNames.PREFERRED,
          GangNames.KUEUE_REQUIRED,
          GangNames.KUEUE_PREFERRED,
          GangNames.UNCONSTRAINED);

  /** Read from a pod's annotations, and nowhere else. */
  private static final List<String> ONLY_ANNOTATIONS =
      Stream.concat(
              TOPOLOGY.stream(),
              Stream.of(
                  Names.CLAIMS,
                  Names.PREEMPTIBLE,
                  Names.MOVABLE,
                  Names.RUN_TIME,
                  GangNames.SIZE,
                  GangNames.MIN_MEMBERS,
                  ShareRequest.FRACTION,
                  ShareRequest.MEMORY))
          .toList();

  private MisplacedRequests() {}

  static List<String> of(Pod pod, PodFact fact) {
    Map<String, String> annotations = map(pod.getMetadata().getAnnotations());
    Map<String, String> labels = map(pod.getMetadata().getLabels());
    List<String> found = new ArrayList<>();
    for (String key : ONLY_ANNOTATIONS) {
      if (labels.containsKey(key) && !annotations.containsKey(key)) {
        found.add("the label " + key + " has no effect; make it an annotation");
      }
    }
    if (!labels.containsKey(GangNames.GANG)) {
      if (annotations.containsKey(GangNames.GANG)) {
        found.add("the annotation " + GangNames.GANG + " has no effect; make it a label");
      } else if (annotations.containsKey(GangNames.SIZE)) {
        found.add(
            "the annotation %s has no effect without the label %s"
                .formatted(GangNames.SIZE, GangNames.GANG));
      }
    }
    notInAGang(pod, fact).ifPresent(found::add);
    if (fact.scheduling().isNative()
        && (fact.scheduling().gated() || fact.scheduling().release() != null)) {
      found.addAll(meantForKai(pod));
      RunPolicies.problem(pod).or(() -> RunPolicies.ineffective(fact)).ifPresent(found::add);
    }
    return bounded(Stream.concat(found.stream(), unknown(annotations)));
  }

  private static Stream<String> unknown(Map<String, String> annotations) {
    return annotations.keySet().stream()
        .filter(
            key ->
                key.startsWith(PREFIX)
                    && !REQUESTS.contains(key)
                    && !MARKS.contains(key)
                    && !key.equals(GangNames.GANG))
        .sorted()
        .limit(MAX_MESSAGES)
        .map(
            key ->
                "the annotation %s is not one of Berth's; the nearest is %s"
                    .formatted(key, nearest(key)));
  }

  private static List<String> meantForKai(Pod pod) {
    List<String> found = new ArrayList<>();
    String priority = map(pod.getMetadata().getLabels()).get(KaiNames.PRIORITY_CLASS);
    if (priority != null && !priority.equals(pod.getSpec().getPriorityClassName())) {
      found.add(
          "the label %s has no effect, since the pod names no adopted KAI scheduler or there is no PriorityClass %s; set spec.priorityClassName"
              .formatted(KaiNames.PRIORITY_CLASS, priority));
    }
    for (String key : List.of(KaiNames.TOPOLOGY_REQUIRED, KaiNames.TOPOLOGY_PREFERRED)) {
      String own =
          key.equals(KaiNames.TOPOLOGY_REQUIRED) ? GangNames.REQUIRED : GangNames.PREFERRED;
      if (map(pod.getMetadata().getAnnotations()).containsKey(key)
          && !pod.getMetadata().getAnnotations().containsKey(own)) {
        found.add(
            "the annotation %s has no effect without KAI; set %s on the pod template"
                .formatted(key, own));
      }
    }
    return found;
  }

  /** What an owner asks for in its own annotations, and in none of its pod templates. */
  public static List<String> ofOwner(String kind, ObjectMeta owner, Set<String> inTemplates) {
    Stream<String> misplaced =
        Stream.concat(ONLY_ANNOTATIONS.stream(), Stream.of(Names.CLASS))
            .filter(
                key -> map(owner.getAnnotations()).containsKey(key) && !inTemplates.contains(key))
            .map(
                key ->
                    "the annotation %s has no effect on %s %s itself; move it to the pod template"
                        .formatted(key, kind, owner.getName()));
    Stream<String> label =
        Stream.of(GangNames.GANG)
            .filter(key -> map(owner.getLabels()).containsKey(key) && !inTemplates.contains(key))
            .map(
                key ->
                    "the label %s has no effect on %s %s itself; move it to the pod template"
                        .formatted(key, kind, owner.getName()));
    return bounded(
        Stream.of(misplaced, label, unknown(map(owner.getAnnotations())))
            .flatMap(messages -> messages));
  }

  private static Optional<String> notInAGang(Pod pod, PodFact fact) {
    ObjectMeta meta = pod.getMetadata();
    if (fact.gang() != null || !GangMarking.asks(pod) || GangMarking.isQueued(meta)) {
      return Optional.empty();
    }
    Owner owner = fact.controller();
    if (!fact.scheduling().isNative()) {
      return Optional.of(
          "the pod is in no gang, since it names the scheduler %s; remove spec.schedulerName, or add that name to Berth's adoptSchedulers"
              .formatted(fact.scheduling().scheduler()));
    }
    if (fact.user() != null) {
      return Optional.of(
          "the pod is in no gang, since it goes where its claims are; ask for GPUs in its limits instead");
    }
    return owner == null
        ? Optional.empty()
        : Optional.of(
            "the pod is in no gang, since Berth cannot tell the size of a %s; give its pods the label %s and the annotation %s"
                .formatted(owner.kind(), GangNames.GANG, GangNames.SIZE));
  }

  private static String nearest(String key) {
    return Collections.min(
        REQUESTS,
        Comparator.comparing(known -> LevenshteinDistance.getDefaultInstance().apply(key, known)));
  }

  private static List<String> bounded(Stream<String> messages) {
    return messages
        .limit(MAX_MESSAGES)
        .map(String::intern)
        .collect(Collectors.toUnmodifiableList());
  }
}
