package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.Owner;
import dev.berth.core.facts.PodFact;
import dev.berth.core.fit.Cluster;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeAccount;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The pods that wait for room, served by priority and then age.
 *
 * <p>Pods with the same needs stand in one line. When the first is turned down, so are the rest, at
 * no cost. A line is tried again only on the nodes that have gained room since, unless something
 * else that it waits for has changed.
 */
final class Waiters {
  private static final Comparator<PodFact> ORDER =
      Comparator.comparingInt(PodFact::priority)
          .reversed()
          .thenComparing(PodFact::created)
          .thenComparing(pod -> pod.ref().key())
          .thenComparing(PodFact::uid);

  private record Shape(String namespace, String scheduler, @Nullable Owner owner, Demand demand) {
    static Shape of(PodFact pod) {
      return new Shape(
          pod.ref().namespace(), pod.scheduling().scheduler(), pod.controller(), pod.demand());
    }
  }

  private static final class Line {
    final NavigableSet<PodFact> pods = new TreeSet<>(ORDER);

    /** The pod to try next, while the line is due. */
    @Nullable PodFact next;

    /** Why no pod of the line fitted when the change counter stood at {@link #refusedAt}. */
    Decision.@Nullable Waits refusal;

    long refusedAt;

    /** Whether some of its pods have not been given the line's numbers as they are now. */
    boolean untold;
  }

  private final Cluster cluster;
  private final Chooser chooser;
  private final BiConsumer<PodFact, Decision> decided;
  private final Map<Shape, Line> lines = new HashMap<>();
  private final Map<String, PodFact> byUid = new HashMap<>();

  /** The lines to try, by their next pod. */
  private final NavigableMap<PodFact, Line> due = new TreeMap<>(ORDER);

  private long wokenAt;

  /** Starts empty. {@code decided} must remove a placed pod from the waiters. */
  Waiters(Cluster cluster, Chooser chooser, BiConsumer<PodFact, Decision> decided) {
    this.cluster = cluster;
    this.chooser = chooser;
    this.decided = decided;
  }

  int size() {
    return byUid.size();
  }

  void add(PodFact pod) {
    if (pod.equals(byUid.get(pod.uid()))) {
      return;
    }
    remove(pod.uid());
    byUid.put(pod.uid(), pod);
    Line line = lines.computeIfAbsent(Shape.of(pod), shape -> new Line());
    line.pods.add(pod);
    line.untold = true;
    moveTo(line, line.pods.first());
  }

  void remove(String uid) {
    PodFact pod = byUid.remove(uid);
    if (pod == null) {
      return;
    }
    Shape shape = Shape.of(pod);
    Line line = requireNonNull(lines.get(shape));
    line.pods.remove(pod);
    if (pod.equals(line.next)) {
      moveTo(line, line.pods.higher(pod));
    }
    if (line.pods.isEmpty()) {
      lines.remove(shape);
    }
  }

  /** Makes every line count its numbers anew. */
  void refresh() {
    for (Line line : lines.values()) {
      line.untold = true;
      moveTo(line, line.pods.first());
    }
  }

  /** Starts over from the oldest pod, if anything has changed that a waiter could use. */
  void wake() {
    Changes changes = cluster.changes();
    if (changes.now() == wokenAt) {
      return;
    }
    for (Line line : lines.values()) {
      Decision.Waits refusal = line.refusal;
      if (refusal == null
          || !changes.nodesOpenedSince(line.refusedAt).isEmpty()
          || changes.changedSince(refusal.awaits(), line.refusedAt)) {
        moveTo(line, line.pods.first());
      }
    }
    wokenAt = changes.now();
  }

  /** Tries the next pod. Returns false if there was none. */
  boolean serveNext() {
    Map.Entry<PodFact, Line> first = due.firstEntry();
    if (first == null) {
      return false;
    }
    PodFact pod = first.getKey();
    Line line = first.getValue();
    Decision decision = decide(line, pod);
    if (!(decision instanceof Decision.Waits waits)) {
      decided.accept(pod, decision);
      return true;
    }
    if (waits.personal()) {
      line.refusal = null;
      decided.accept(pod, waits);
      moveTo(line, line.pods.higher(pod));
      return true;
    }
    if (line.untold || !waits.equals(line.refusal)) {
      line.pods.tailSet(pod, true).forEach(each -> decided.accept(each, waits));
    }
    // Pods further up that were turned down for their own labels keep the line awake.
    line.refusal = pod.equals(line.pods.first()) ? waits : null;
    line.refusedAt = cluster.changes().now();
    line.untold = false;
    moveTo(line, null);
    return true;
  }

  private Decision decide(Line line, PodFact pod) {
    Decision.Waits refusal = line.refusal;
    Changes changes = cluster.changes();
    if (refusal == null || line.untold || changes.changedSince(refusal.awaits(), line.refusedAt)) {
      return chooser.decide(pod);
    }
    List<NodeAccount> opened =
        changes.nodesOpenedSince(line.refusedAt).stream()
            .map(cluster.ledger()::node)
            .filter(Objects::nonNull)
            .toList();
    Decision decision = chooser.decide(pod, opened);
    if (decision instanceof Decision.Waits waits) {
      return refusal.awaits().containsAll(waits.awaits()) ? refusal : chooser.decide(pod);
    }
    return decision;
  }

  private void moveTo(Line line, @Nullable PodFact next) {
    if (line.next != null) {
      due.remove(line.next);
    }
    line.next = next;
    if (next != null) {
      due.put(next, line);
    }
  }
}
