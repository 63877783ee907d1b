package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.fit.Cluster;
import dev.berth.core.insight.Totals;
import dev.berth.core.ledger.NodeState;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the wait of large waiters. Once one is overdue, what is freed on some nodes is kept for
 * it. Nothing is evicted. Each class has one hold at most, so that two cannot each keep half a
 * domain.
 */
final class Holds {
  private static final Duration PACE = Duration.ofSeconds(1);
  private static final Duration PACE_PER_SEARCH = Duration.ofMillis(50);
  private static final int NODES_NAMED = 4;
  private static final Set<Reason> FOR_ROOM =
      EnumSet.of(
          Reason.CAPACITY, Reason.HELD_FOR_OTHER, Reason.NODE_AFFINITY, Reason.NODE_REJECTED);

  private static final class Entry {
    HoldCandidate waiter;
    Timers.@Nullable Timer timer;
    List<String> nodes = List.of();

    Entry(HoldCandidate waiter) {
      this.waiter = waiter;
    }
  }

  private final Cluster cluster;
  private final Timers timers;
  private final Duration holdAfter;
  private final Map<String, Entry> entries = new HashMap<>();
  private final Set<Entry> overdue = new LinkedHashSet<>();

  /** By class, or by resource for nodes of no class. */
  private final Map<String, Entry> holders = new HashMap<>();

  private boolean due;
  private boolean started;
  private long reviewedAt;
  private Instant nextReview = Instant.MIN;

  Holds(Cluster cluster, Timers timers, Duration holdAfter) {
    this.cluster = cluster;
    this.timers = timers;
    this.holdAfter = holdAfter;
  }

  /** Whether the holds that an earlier process stored are still being read. */
  boolean restoring() {
    return !started;
  }

  /** The nodes of a waiter's hold. */
  List<String> nodes(String id) {
    Entry entry = entries.get(id);
    return entry == null ? List.of() : entry.nodes;
  }

  /** Takes up a stored hold. It is checked before anything is decided. */
  void restore(HoldCandidate waiter, List<String> nodes) {
    Entry entry = new Entry(waiter);
    entry.nodes = nodes;
    entries.put(waiter.rank().id(), entry);
    becameOverdue(entry);
  }

  /** Takes in why a waiter waits, and adds to that what is kept for it. */
  WaitingCondition waits(HoldCandidate waiter, WaitingCondition condition) {
    String id = waiter.rank().id();
    if (FOR_ROOM.stream().noneMatch(reason -> reason.isOf(condition))) {
      if (!nodes(id).isEmpty()) {
        // Not now: the waiters are being gone through.
        timers.after(Duration.ZERO, () -> waiter.holds(nodes(id)));
      }
      forget(id);
      return condition;
    }
    Entry entry = entries.get(id);
    if (entry == null) {
      Entry fresh = new Entry(waiter);
      fresh.timer = timers.after(holdAfter, () -> becameOverdue(fresh));
      entries.put(id, fresh);
      return condition;
    }
    entry.waiter = waiter;
    return entry.nodes.isEmpty()
        ? condition
        : new WaitingCondition(
            condition.reason(),
            condition.message()
                + "; GPUs that are freed on "
                + named(entry.nodes)
                + " are kept for it");
  }

  /** For a waiter that was placed, or is gone. */
  void forget(String id) {
    Entry entry = entries.remove(id);
    if (entry != null) {
      timers.cancel(entry.timer);
      overdue.remove(entry);
      // The next in line gets its hold before smaller waiters take what is left.
      due |= holders.values().removeIf(entry::equals) && !overdue.isEmpty();
      cluster.kept().put(id, 0, Map.of());
    }
  }

  /**
   * Reviews the holds if that is due, and else sees to it that changes lead to a review. Returns
   * whether it did.
   */
  boolean catchUp() {
    started = true;
    if (due) {
      due = false;
      review();
      return true;
    }
    if (!overdue.isEmpty() && reviewedAt != revision()) {
      reviewedAt = revision();
      timers.at(
          "holds",
          Optional.of(Collections.max(List.of(nextReview, timers.now()))),
          () -> due = true);
    }
    return false;
  }

  private void becameOverdue(Entry entry) {
    overdue.add(entry);
    due = true;
  }

  /** Those that hold go first among equals in priority, so that a hold is not passed around. */
  private void review() {
    Cluster vacated = cluster.vacated();
    Map<Entry, Waiter.Rank> ranks = new HashMap<>();
    overdue.forEach(entry -> ranks.put(entry, entry.waiter.rank()));
    Function<Entry, Waiter.Rank> rank = entry -> requireNonNull(ranks.get(entry));
    List<Entry> inOrder =
        overdue.stream()
            .sorted(
                Comparator.comparing((Entry entry) -> -(long) rank.apply(entry).priority())
                    .thenComparing(entry -> entry.nodes.isEmpty())
                    .thenComparing(rank, Waiter.Rank.ORDER))
            .toList();
    holders.clear();
    Set<Object> lines = new HashSet<>();
    for (Entry entry : inOrder) {
      if (lines.add(entry.waiter.line()) || !entry.nodes.isEmpty()) {
        review(entry, rank.apply(entry), vacated);
      }
    }
    reviewedAt = revision();
    nextReview =
        timers
            .now()
            .plus(Collections.max(List.of(PACE, PACE_PER_SEARCH.multipliedBy(lines.size()))));
  }

  private void review(Entry entry, Waiter.Rank rank, Cluster vacated) {
    HoldCandidate.Search search = entry.waiter.search(vacated);
    Map<String, Resources> needs = Map.of();
    if (search != null) {
      List<NodeState> open =
          vacated.ledger().nodes().stream()
              .filter(node -> !holders.containsKey(pool(node.name(), search)))
              .toList();
      needs = new HoldSearch(cluster.ledger(), search).best(open, entry.nodes);
      needs.keySet().forEach(node -> holders.put(pool(node, search), entry));
    }
    cluster.kept().put(rank.id(), rank.priority(), needs);
    List<String> nodes = needs.keySet().stream().sorted().toList();
    if (!nodes.equals(entry.nodes)) {
      entry.nodes = nodes;
      entry.waiter.holds(nodes);
    }
  }

  private String pool(String node, HoldCandidate.Search search) {
    return Totals.poolOf(cluster, node, search.resource());
  }

  private long revision() {
    return cluster.changes().now() + cluster.ledger().revision();
  }

  private static String named(List<String> nodes) {
    int more = nodes.size() - NODES_NAMED;
    return (nodes.size() == 1 ? "node " : "nodes ")
        + String.join(", ", nodes.subList(0, Math.min(nodes.size(), NODES_NAMED)))
        + (more > 0 ? " and " + more + " more" : "");
  }
}
