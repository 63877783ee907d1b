package dev.berth.core.queue;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.HeldCapacity;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.HoldSearch;
import dev.berth.core.planning.Plan;
import dev.berth.core.queue.QueueOrder.Place;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the wait of large waiters. Once one is overdue, what is freed on some nodes is kept for
 * it. Each class has one hold at most, so that two cannot each keep half a domain.
 */
public final class Holds {
  private static final Duration PACE = Duration.ofSeconds(1);
  private static final Duration PACE_PER_SEARCH = Duration.ofMillis(50);
  private static final Duration PACE_PER_WAITER = Duration.ofMillis(2);

  /** With more overdue waiters than this, another one waits for the next review. */
  private static final int DEEP = 256;

  private static final int NODES_NAMED = 4;
  private static final Set<Reason> FOR_ROOM =
      EnumSet.of(
          Reason.CAPACITY, Reason.HELD_FOR_OTHER, Reason.NODE_AFFINITY, Reason.NODE_REJECTED);

  private static final class Entry {
    HoldCandidate waiter;
    Timers.@Nullable Timer timer;
    List<String> nodes = List.of();
    @Nullable Instant start;

    Entry(HoldCandidate waiter) {
      this.waiter = waiter;
    }
  }

  private final Cluster cluster;
  private final Timers timers;
  private final Duration holdAfter;
  private final BudgetHolds budgets;
  private final Map<String, Entry> entries = new HashMap<>();
  private final Set<Entry> overdue = new LinkedHashSet<>();

  /** By class, or by resource for nodes of no class. */
  private final Map<String, Entry> byPool = new HashMap<>();

  private boolean due;
  private boolean started;
  private long reviewedAt;
  private Instant nextReview = Instant.MIN;

  Holds(Cluster cluster, Timers timers, Duration holdAfter, Recounts recounts) {
    this.cluster = cluster;
    this.timers = timers;
    this.holdAfter = holdAfter;
    budgets = new BudgetHolds(cluster, timers, holdAfter, recounts);
  }

  public BudgetHolds budgets() {
    return budgets;
  }

  /** How many waiters have room kept for them. */
  public long size() {
    return byPool.values().stream().distinct().count();
  }

  static boolean isForRoom(WaitingCondition condition) {
    return FOR_ROOM.stream().anyMatch(reason -> reason.isOf(condition));
  }

  /** Whether the holds that an earlier process stored are still being read. */
  public boolean restoring() {
    return !started;
  }

  /** The nodes of a waiter's hold. */
  public List<String> nodes(String id) {
    Entry entry = entries.get(id);
    return entry == null ? List.of() : entry.nodes;
  }

  /** Takes up a stored hold. It is checked before anything is decided. */
  public void restore(HoldCandidate waiter, List<String> nodes) {
    Entry entry = new Entry(waiter);
    entry.nodes = nodes;
    entries.put(waiter.place().id(), entry);
    becameOverdue(entry);
  }

  /** Takes in why a waiter waits, and adds to that what is kept for it. */
  public WaitingCondition waits(HoldCandidate waiter, WaitingCondition condition) {
    String id = waiter.place().id();
    if (!isForRoom(condition)) {
      if (!nodes(id).isEmpty()) {
        // Not now: the waiters are being gone through.
        timers.after(Duration.ZERO, () -> waiter.holdChanged(nodes(id)));
      }
      forgetRoom(id);
      return condition;
    }
    Entry entry = entries.get(id);
    if (entry == null) {
      Entry fresh = new Entry(waiter);
      entries.put(id, fresh);
      // A budget that is kept for it would stand idle meanwhile.
      if (cluster.heldBudgets().has(id)) {
        becameOverdue(fresh);
      } else {
        fresh.timer = timers.after(holdAfter, () -> becameOverdue(fresh));
      }
      return condition;
    }
    entry.waiter = waiter;
    return entry.nodes.isEmpty()
        ? condition
        : condition.saying(
            condition.message()
                + "; GPUs that are freed on "
                + named(entry.nodes)
                + " are kept for it"
                + (entry.start == null || !timers.now().isBefore(entry.start)
                    ? ""
                    : ", and it is expected to start by "
                        + entry.start.plusMillis(999).truncatedTo(ChronoUnit.SECONDS)));
  }

  /** For a waiter that was placed, or is gone. */
  public void forget(String id) {
    budgets.forget(id);
    forgetRoom(id);
  }

  private void forgetRoom(String id) {
    Entry entry = entries.remove(id);
    if (entry != null) {
      timers.cancel(entry.timer);
      overdue.remove(entry);
      // The next in line gets its hold before smaller waiters take what is left.
      due |= byPool.values().removeIf(entry::equals) && !overdue.isEmpty();
      cluster.held().put(id, null);
    }
  }

  /**
   * Reviews the holds if that is due, and else sees to it that changes lead to a review. Returns
   * whether it did.
   */
  public boolean catchUp() {
    boolean reviews = due;
    if (reviews) {
      due = false;
      review();
    }
    started = true;
    if (reviews) {
      return true;
    }
    if (!overdue.isEmpty() && reviewedAt != cluster.revision()) {
      reviewedAt = cluster.revision();
      timers.at(
          "holds",
          Optional.of(Collections.max(List.of(nextReview, timers.now()))),
          () -> due = true);
    }
    return false;
  }

  private void becameOverdue(Entry entry) {
    overdue.add(entry);
    due |= overdue.size() <= DEEP || !started;
    reviewedAt = -1;
  }

  private void review() {
    Map<Place, Entry> inOrder =
        new TreeMap<>(
            QueueOrder.forHolds(
                cluster.fairness(),
                overdue.stream()
                    .filter(entry -> !entry.nodes.isEmpty())
                    .map(entry -> entry.waiter.place())
                    .toList()));
    overdue.forEach(entry -> inOrder.put(entry.waiter.place(), entry));
    byPool.clear();
    Set<Object> searched = new HashSet<>();
    Cluster vacated = cluster.vacated();
    Set<String> pools =
        cluster.pricing().gpuResources().stream()
            .flatMap(
                resource ->
                    cluster.nodes().stream()
                        .filter(node -> node.allocatable(resource) > 0)
                        .map(node -> cluster.classes().poolOf(node.name(), resource)))
            .collect(Collectors.toSet());
    for (Entry entry : List.copyOf(inOrder.values())) {
      if (byPool.keySet().containsAll(pools)) {
        assign(entry, null);
      } else if (searched.add(entry.waiter.equivalenceKey()) || !entry.nodes.isEmpty()) {
        assign(entry, search(entry, vacated));
      }
    }
    reviewedAt = cluster.revision();
    nextReview =
        timers
            .now()
            .plus(
                Collections.max(
                    List.of(
                        PACE,
                        PACE_PER_SEARCH.multipliedBy(searched.size()),
                        PACE_PER_WAITER.multipliedBy(overdue.size()))));
  }

  /** What to keep for a waiter on each node, in pools that no earlier waiter has a hold in. */
  private HeldCapacity.@Nullable Hold search(Entry entry, Cluster vacated) {
    Candidate candidate = entry.waiter.candidate();
    String resource = candidate == null ? null : candidate.resourceToHold().orElse(null);
    if (candidate == null || resource == null) {
      return null;
    }
    UnaryOperator<String> pool = node -> cluster.classes().poolOf(node, resource);
    Map<String, Resources> needs;
    try (Simulation simulation = new Simulation(vacated)) {
      HoldSearch search = new HoldSearch(cluster, simulation, candidate, resource);
      Predicate<NodeState> allowed = node -> !byPool.containsKey(pool.apply(node.name()));
      Set<String> held = Set.copyOf(entry.nodes);
      // A new process moves no hold that will do: it does not know yet which budgets are held.
      Plan plan =
          started ? null : search.best(allowed.and(node -> held.contains(node.name())), held);
      plan = plan != null ? plan : search.best(allowed, held);
      needs = plan == null ? Map.of() : search.needs(plan);
    }
    needs.keySet().forEach(node -> byPool.put(pool.apply(node), entry));
    return needs.isEmpty()
        ? null
        : new HeldCapacity.Hold(
            candidate.holder(), resource, needs, HoldStart.of(cluster, candidate, needs.keySet()));
  }

  private void assign(Entry entry, HeldCapacity.@Nullable Hold hold) {
    cluster.held().put(entry.waiter.place().id(), hold);
    List<String> nodes =
        hold == null ? List.of() : hold.byNode().keySet().stream().sorted().toList();
    Instant start = hold == null ? null : hold.start();
    // A new process has told nobody of a start yet.
    boolean changed =
        !nodes.equals(entry.nodes) || (started && !Objects.equals(start, entry.start));
    entry.nodes = nodes;
    entry.start = start;
    if (changed) {
      entry.waiter.holdChanged(nodes);
    }
  }

  private static String named(List<String> nodes) {
    int more = nodes.size() - NODES_NAMED;
    return (nodes.size() == 1 ? "node " : "nodes ")
        + String.join(", ", nodes.subList(0, Math.min(nodes.size(), NODES_NAMED)))
        + (more > 0 ? " and " + more + " more" : "");
  }
}
