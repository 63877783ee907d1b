package dev.berth.core.workloads;

import dev.berth.core.model.Change;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.Sums;
import dev.berth.core.model.gang.WorkloadFact;
import dev.berth.core.model.pod.KueueMarks;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.pods.PodOwner;
import dev.berth.core.pods.PodState;
import java.time.Instant;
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
public final class WorkloadCache implements PodOwner {
  private final Map<String, WorkloadFact> admitted = new HashMap<>();
  private final Index<Key, WorkloadFact> byKey = new Index<>();

  /** What is remembered about a pod while it has Kueue's gate. */
  static final class Ungating {
    /** The selector that it has been given, or is being given. */
    @Nullable Map<String, String> assumed;

    @Nullable Instant releasableSince;
    Instant backoffUntil = Instant.MIN;
    int failures;

    /** The reason of its latest Event. */
    String told = "";
  }

  /** One pod set of one Workload. */
  private record Part(Key workload, String set) {}

  private final Map<String, Part> partOfPod = new HashMap<>();

  /**
   * Kept up to date, so that a change to one pod of a large Workload costs no pass over the others.
   */
  private final Map<Part, NavigableSet<PodState>> released = new HashMap<>();

  private final Index<Key, PodState> withoutDomain = new Index<>();
  private final Map<PodState, Ungating> ungating = new HashMap<>();
  private final Index<Key, PodState> pods = new Index<>();
  private final Set<Key> changed = new LinkedHashSet<>();
  private boolean podGroupsServed;

  public void apply(Change change, WorkloadFact fact) {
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

  @Override
  public void podChanged(PodState pod) {
    Key key = pod.active() ? pod.fact().workload() : null;
    if (!pod.active()) {
      ungating.remove(pod);
    }
    Part part = key == null ? null : new Part(key, setOf(pod.fact()));
    Part before =
        part == null ? partOfPod.remove(pod.fact().uid()) : partOfPod.put(pod.fact().uid(), part);
    if (before != null) {
      pods.set(before.workload(), pod, false);
      withoutDomain.set(before.workload(), pod, false);
      released.computeIfPresent(
          before, (unused, others) -> others.remove(pod) && others.isEmpty() ? null : others);
      changed.add(before.workload());
    }
    if (part != null) {
      pods.set(part.workload(), pod, true);
      domainChanged(pod);
      if (pod.assumed() != null || pod.fact().scheduling().release() != null) {
        released.computeIfAbsent(part, unused -> new TreeSet<>(PodState.OLDEST_FIRST)).add(pod);
      }
      changed.add(part.workload());
    }
  }

  /** Takes in that a pod has been given a domain, or has lost it. */
  void domainChanged(PodState pod) {
    Part part = partOfPod.get(pod.fact().uid());
    if (part != null) {
      withoutDomain.set(part.workload(), pod, awaitsDomain(pod));
    }
  }

  Ungating ungating(PodState pod) {
    return pod.active() ? ungating.computeIfAbsent(pod, unused -> new Ungating()) : new Ungating();
  }

  boolean awaitsDomain(PodState pod) {
    KueueMarks marks = pod.fact().kueue();
    return marks != null
        && marks.gated()
        && !pod.fact().terminating()
        && ungating(pod).assumed == null;
  }

  /** Whether any pod has Kueue's gate and no domain. */
  boolean anyAwaitsDomain(Key key) {
    return withoutDomain.has(key);
  }

  /** The unfinished pods of a set that Berth has released or is releasing, oldest first. */
  NavigableSet<PodState> released(Key key, String set) {
    return released.getOrDefault(new Part(key, set), Collections.emptyNavigableSet());
  }

  static String setOf(PodFact pod) {
    KueueMarks marks = pod.kueue();
    return marks == null ? "" : marks.podSet();
  }

  public void setPodGroupsServed(boolean served) {
    podGroupsServed = served;
  }

  /** Whether KAI has yet to group a pod. It does that after the pod is created. */
  boolean awaitsPodGroup(PodFact pod) {
    Key key = pod.workload();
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
        .sorted(PodState.OLDEST_FIRST)
        .collect(Collectors.groupingBy(pod -> setOf(pod.fact())));
  }

  void touch(Key key) {
    changed.add(key);
  }

  /** Those of which something has changed since the last call. */
  public List<Key> takeChanged() {
    return Sums.take(changed);
  }

  /** A failed node's hostname label decides which domain is held back. */
  public void nodeChanged(String node) {
    admitted.values().stream()
        .filter(workload -> workload.unhealthyNodes().contains(node))
        .forEach(workload -> changed.add(workload.podsKey()));
  }
}
