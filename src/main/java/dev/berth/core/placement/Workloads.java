package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.claims.Index;
import dev.berth.core.facts.Change;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.KueueMarks;
import dev.berth.core.facts.WorkloadFact;
import dev.berth.core.ledger.Sums;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The admitted Kueue Workloads and their pods, by the name that ties them together. */
final class Workloads {
  private static final Comparator<Tracked> OLDEST_FIRST =
      Comparator.comparing((Tracked pod) -> pod.fact.created())
          .thenComparing(pod -> pod.fact.ref().key())
          .thenComparing(pod -> pod.fact.uid());

  private final Map<String, WorkloadFact> admitted = new HashMap<>();
  private final Index<Key, WorkloadFact> byKey = new Index<>();
  private final Map<String, Key> keyOfPod = new HashMap<>();
  private final Index<Key, Tracked> pods = new Index<>();
  private final Set<Key> changed = new LinkedHashSet<>();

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
  void setPod(Tracked pod, boolean present) {
    KueueMarks marks = present && !pod.fact.finished() ? pod.fact.kueue() : null;
    Key before =
        marks == null
            ? keyOfPod.remove(pod.fact.uid())
            : keyOfPod.put(pod.fact.uid(), marks.workload());
    if (before != null) {
      pods.set(before, pod, false);
      changed.add(before);
    }
    if (marks != null) {
      pods.set(marks.workload(), pod, true);
      changed.add(marks.workload());
    }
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
  Map<String, List<Tracked>> podsBySet(Key key) {
    return pods.get(key).stream()
        .sorted(OLDEST_FIRST)
        .collect(Collectors.groupingBy(pod -> requireNonNull(pod.fact.kueue()).podSet()));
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
