package dev.berth.kube.manifests;

import dev.berth.api.GangNames;
import dev.berth.api.KubeVirtNames;
import dev.berth.core.model.Owner;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What becomes of a workload's pods once its controller has followed a new manifest.
 *
 * @param added the wanted pods that it does not have
 * @param ended those that it has and no longer wants
 * @param replaces whether any of those ends because it asks for something else than its template
 *     now does
 */
record PodUpdate(List<Admission.Admitted> added, List<PodFact> ended, boolean replaces) {
  /** The labels that say which of a workload's pods one is. */
  private static final List<String> SET =
      List.of(
          GangNames.JOBSET_SET,
          GangNames.JOBSET_JOB,
          GangNames.LWS_GROUP,
          GangNames.LWS_INDEX,
          GangNames.KUBEFLOW_SET,
          GangNames.KUBEFLOW_INDEX,
          GangNames.RAY_GROUP);

  static PodUpdate of(Document workload, List<Admission.Admitted> wanted, ScenarioFacts facts) {
    Set<String> children =
        facts
            .all(OwnerFact.class)
            .filter(
                child ->
                    child.controller() != null
                        && child.controller().kind().equals(workload.kind())
                        && child.controller().name().equals(workload.key().name()))
            .map(OwnerFact::uid)
            .collect(Collectors.toSet());
    // Controllers keep the pods that run, and of those the oldest.
    List<PodFact> present =
        facts
            .all(PodSeen.class)
            .map(PodSeen::pod)
            .filter(
                pod ->
                    !pod.finished()
                        && !pod.terminating()
                        && !pod.uid().startsWith(ScenarioFacts.NEW)
                        && belongs(pod, workload, children))
            .sorted(
                Comparator.comparing(PodFact::awaitsRelease).thenComparing(PodFact.OLDEST_FIRST))
            .toList();
    Map<String, NodeFact> nodes =
        facts.all(NodeFact.class).collect(Collectors.toMap(NodeFact::name, node -> node));
    Set<Admission.Admitted> added = new LinkedHashSet<>(wanted);
    Set<PodFact> ended = new LinkedHashSet<>(present);
    boolean replaces = false;
    // A Job works through its indexes, so a pod of another index still stands for a wanted one.
    for (boolean byJobIndex : List.of(true, false)) {
      Map<List<String>, Deque<Admission.Admitted>> open = new HashMap<>();
      added.forEach(
          pod ->
              open.computeIfAbsent(
                      place(workload, pod.pod(), byJobIndex), unused -> new ArrayDeque<>())
                  .add(pod));
      for (PodFact pod : List.copyOf(ended)) {
        Deque<Admission.Admitted> same =
            open.getOrDefault(place(workload, pod, byJobIndex), new ArrayDeque<>());
        if (!same.isEmpty()
            && asksAs(pod, same.element().pod(), nodes.get(pod.scheduling().countsOn()))) {
          added.remove(same.remove());
          ended.remove(pod);
        } else {
          replaces |= !same.isEmpty();
        }
      }
    }
    return new PodUpdate(List.copyOf(added), List.copyOf(ended), replaces);
  }

  /** Other webhooks may have added to a pod, and its release has pinned it. */
  static boolean asksAs(PodFact pod, PodFact wanted, @Nullable NodeFact node) {
    Demand has = pod.demand();
    Demand wants = wanted.demand();
    return wants.requests().minus(has.requests()).amounts().isEmpty()
        && has.requests().devices().equals(wants.requests().devices())
        && Objects.equals(has.share(), wants.share())
        && Objects.equals(has.className(), wants.className())
        && (node != null
            ? wants.nodeRules().selects(node)
            : has.nodeRules().selector().equals(wants.nodeRules().selector())
                && has.nodeRules().affinity().equals(wants.nodeRules().affinity()));
  }

  private static List<String> place(Document workload, PodFact pod, boolean byJobIndex) {
    Stream<String> more =
        workload.kind().equals("StatefulSet")
            ? Stream.of(GangNames.STATEFUL_SET_INDEX)
            : Stream.of(GangNames.JOB_INDEX).filter(any -> byJobIndex);
    return Stream.concat(SET.stream(), more)
        .map(label -> pod.labels().getOrDefault(label, "").toLowerCase(Locale.ROOT))
        .toList();
  }

  private static boolean belongs(PodFact pod, Document workload, Set<String> children) {
    String name = workload.key().name();
    Owner owner = pod.controller();
    if (owner == null || !pod.ref().namespace().equals(workload.key().namespace())) {
      return false;
    }
    return switch (workload.kind()) {
      case "Deployment" ->
          owner.kind().equals("ReplicaSet")
              && owner.name().equals(name + "-" + pod.labels().get("pod-template-hash"));
      case "JobSet" -> name.equals(pod.labels().get(GangNames.JOBSET_NAME));
      case "LeaderWorkerSet" -> name.equals(pod.labels().get(GangNames.LWS_NAME));
      case "RayJob", "RayService" -> children.contains(owner.uid());
      case KubeVirtNames.VM_KIND ->
          owner.kind().equals(KubeVirtNames.VMI_KIND) && owner.name().equals(name);
      default ->
          (owner.kind().equals(workload.kind()) && owner.name().equals(name))
              || (workload.group().equals("kubeflow.org")
                  && name.equals(pod.labels().get(GangNames.KUBEFLOW_NAME)));
    };
  }
}
