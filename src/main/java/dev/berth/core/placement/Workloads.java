package dev.berth.core.placement;

import dev.berth.core.claims.Index;
import dev.berth.core.facts.Change;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.KueueMarks;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Scheduling;
import dev.berth.core.facts.WorkloadFact;
import dev.berth.core.ledger.Sums;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The admitted Kueue Workloads and the KAI PodGroups, and their pods, by the name that ties them
 * together.
 */
final class Workloads {
  private final Map<String, WorkloadFact> admitted = new HashMap<>();
  private final Index<Key, WorkloadFact> byKey = new Index<>();
  private static final Comparator<PodState> OLDEST_FIRST =
      Comparator.comparing(pod -> pod.fact, PodFact.oldestFirst());

  /** One pod set of one Workload. */
  private record Part(Key workload, String set) {}

  private final Map<String, Part> partOfPod = new HashMap<>();

  /**
   * Kept up to date, so that a change to one pod of a large Workload costs no pass over the others.
   */
  private final Map<Part, NavigableSet<PodState>> released = new HashMap<>();

  private final Index<Key, PodState> unseated = new Index<>();
  private final Index<Key, PodState> pods = new Index<>();
  private final Set<Key> changed = new LinkedHashSet<>();
  private boolean podGroupsServed;

  void apply(Change change, WorkloadFact fact) {
    boolean counts = !change.gone() && !fact.sets().isEmpty();
    WorkloadFact before = counts ? admitted.put(fact.uid(), fact) : admitted.remove(fact.uid());
    if (before != null) {
      byKey.set(before.podsKey(), before, false);
      changed.add(before.podsKey());
    }
    if (counts) {
      byKey.set(fact.podsKey(), fact, true);
      changed.add(fact.podsKey());
    }
  }

  /** Takes in a pod's new state, or its end. */
  void setPod(PodState pod, boolean present) {
    Key key = present && !pod.fact.finished() ? keyOf(pod.fact) : null;
    Part part = key == null ? null : new Part(key, setOf(pod.fact));
    Part before =
        part == null ? partOfPod.remove(pod.fact.uid()) : partOfPod.put(pod.fact.uid(), part);
    if (before != null) {
      pods.set(before.workload(), pod, false);
      unseated.set(before.workload(), pod, false);
      released.computeIfPresent(
          before, (unused, others) -> others.remove(pod) && others.isEmpty() ? null : others);
      changed.add(before.workload());
    }
    if (part != null) {
      pods.set(part.workload(), pod, true);
      seatChanged(pod);
      if (pod.assumed() != null || pod.fact.scheduling().release() != null) {
        released.computeIfAbsent(part, unused -> new TreeSet<>(OLDEST_FIRST)).add(pod);
      }
      changed.add(part.workload());
    }
  }

  /** Takes in that a pod has been given a domain, or has lost it. */
  void seatChanged(PodState pod) {
    Part part = partOfPod.get(pod.fact.uid());
    if (part != null) {
      unseated.set(part.workload(), pod, WorkloadUngater.waits(pod));
    }
  }

  /** Whether any pod has Kueue's gate and no domain. */
  boolean anyUnseated(Key key) {
    return unseated.has(key);
  }

  /** The unfinished pods of a set that Berth has released or is releasing, oldest first. */
  NavigableSet<PodState> released(Key key, String set) {
    return released.getOrDefault(new Part(key, set), Collections.emptyNavigableSet());
  }

  /** The name of a pod's Workload or PodGroup. A pod that Berth places is in no PodGroup. */
  static @Nullable Key keyOf(PodFact pod) {
    KueueMarks marks = pod.kueue();
    String group = pod.scheduling().isNative() ? null : pod.podGroup();
    return marks != null
        ? marks.workload()
        : group == null ? null : WorkloadFact.podGroupKey(new Key(pod.ref().namespace(), group));
  }

  static String setOf(PodFact pod) {
    KueueMarks marks = pod.kueue();
    return marks == null ? "" : marks.podSet();
  }

  void setPodGroupsServed(boolean served) {
    podGroupsServed = served;
  }

  /** Whether KAI has yet to group a pod. It does that after the pod is created. */
  boolean awaitsPodGroup(PodFact pod) {
    Key key = keyOf(pod);
    return podGroupsServed
        && pod.scheduling().scheduler().equals(Scheduling.KAI)
        && (key == null || get(key) == null);
  }

  /** The Workload that pods of this name belong to. A resized job has several for a moment. */
  @Nullable WorkloadFact get(Key key) {
    return byKey.get(key).stream()
        .max(
            Comparator.comparing(WorkloadFact::created)
                .thenComparing(workload -> workload.ref().key()))
        .orElse(null);
  }

  /** The unfinished pods, by the name of their set, oldest first. */
  Map<String, List<PodState>> podsBySet(Key key) {
    return pods.get(key).stream()
        .sorted(OLDEST_FIRST)
        .collect(Collectors.groupingBy(pod -> setOf(pod.fact)));
  }

  void touch(Key key) {
    changed.add(key);
  }

  /** Those of which something has changed since the last call. */
  List<Key> takeChanged() {
    return Sums.take(changed);
  }

  /** A failed node's hostname label decides which domain is held back. */
  void nodeChanged(String node) {
    admitted.values().stream()
        .filter(workload -> workload.unhealthyNodes().contains(node))
        .forEach(workload -> changed.add(workload.podsKey()));
  }
}
