package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fit.Cluster;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * All work that is due or waiting, served in the order of its rank. A line is tried again only on
 * the nodes that have gained room since, unless something else that it waits for has changed.
 */
final class SchedulingQueue {
  private final Cluster cluster;
  private final Map<Object, EquivalenceClass> lines = new LinkedHashMap<>();
  private final Map<String, Waiter> byId = new HashMap<>();

  /** The lines to try, by their next member. */
  private final NavigableMap<Waiter, EquivalenceClass> due = new TreeMap<>(EquivalenceClass.ORDER);

  private final Map<UnschedulablePool.Kind, UnschedulablePool> pools = new LinkedHashMap<>();

  /** Lines with members that were turned down for their own labels. Any change wakes them. */
  private final Set<EquivalenceClass> restless = new LinkedHashSet<>();

  private long wokenAt;

  SchedulingQueue(Cluster cluster) {
    this.cluster = cluster;
  }

  int size() {
    return byId.size();
  }

  boolean has(String id) {
    return byId.containsKey(id);
  }

  void put(Waiter waiter) {
    remove(waiter.rank().id());
    byId.put(waiter.rank().id(), waiter);
    EquivalenceClass line = lines.computeIfAbsent(waiter.line(), key -> new EquivalenceClass());
    rouse(line);
    line.members.add(waiter);
    line.newcomers.add(waiter);
    moveTo(line, line.members.first());
  }

  void remove(String id) {
    Waiter waiter = byId.remove(id);
    if (waiter == null) {
      return;
    }
    EquivalenceClass line = requireNonNull(lines.get(waiter.line()));
    UnschedulablePool pool = line.sleepsIn;
    rouse(line);
    line.members.remove(waiter);
    line.newcomers.remove(waiter);
    if (line.next != null && line.next.rank().id().equals(id)) {
      moveTo(line, line.members.higher(waiter));
      handOn(line, null);
    }
    if (line.members.isEmpty()) {
      lines.remove(waiter.line());
      restless.remove(line);
    } else if (pool != null) {
      pool.enter(line);
    }
  }

  /** Makes every line count its numbers anew. */
  void refresh() {
    for (EquivalenceClass line : lines.values()) {
      line.recount = true;
      wake(line);
    }
  }

  /** Starts over from the first in rank, if anything has changed that a waiter could use. */
  void wake() {
    if (cluster.changes().now() == wokenAt) {
      return;
    }
    wokenAt = cluster.changes().now();
    restless.forEach(this::wake);
    pools.values().removeIf(UnschedulablePool::isEmpty);
    pools.values().forEach(pool -> wake(pool.startRound()));
  }

  /** Tries the next waiter. Returns false if there was none. */
  boolean serveNext() {
    Map.Entry<Waiter, EquivalenceClass> first = due.firstEntry();
    if (first == null) {
      return false;
    }
    Waiter waiter = first.getKey();
    EquivalenceClass line = first.getValue();
    UnschedulablePool from = line.wokenFrom;
    line.wokenFrom = null;
    try {
      serve(line, waiter);
    } catch (RuntimeException bug) {
      // It would otherwise stay first, and stop all behind it.
      remove(waiter.rank().id());
      throw bug;
    } finally {
      line.wokenFrom = from;
      handOn(line, waiter);
    }
    return true;
  }

  private void serve(EquivalenceClass line, Waiter waiter) {
    Decision.Waits waits = attempt(line, waiter);
    if (waits == null) {
      remove(waiter.rank().id());
    } else if (waits.personal()) {
      line.refusal = null;
      waiter.tell(waits.condition());
      moveTo(line, line.members.higher(waiter));
    } else {
      turnDown(line, waiter, waits);
    }
  }

  /** New numbers go to newcomers at once, and to the others with the next recount. */
  private void turnDown(EquivalenceClass line, Waiter first, Decision.Waits waits) {
    boolean all =
        line.recount
            || line.refusal == null
            || !line.refusal.condition().reason().equals(waits.condition().reason());
    (all ? line.members : line.newcomers)
        .tailSet(first, true)
        .forEach(each -> each.tell(waits.condition()));
    // Members further up that were turned down for their own labels keep the line awake.
    line.refusal = line.members.lower(first) == null ? waits : null;
    line.refusedAt = cluster.changes().now();
    line.recount = false;
    line.newcomers.clear();
    moveTo(line, null);
    if (line.refusal != null && !line.members.isEmpty()) {
      restless.remove(line);
      pools
          .computeIfAbsent(
              new UnschedulablePool.Kind(
                  first.leastNeed(), waits.condition().reason(), waits.awaits()),
              kind -> new UnschedulablePool(kind, cluster.changes()))
          .enter(line);
    }
  }

  private Decision.@Nullable Waits attempt(EquivalenceClass line, Waiter waiter) {
    Decision.Waits refusal = line.refusal;
    if (refusal == null
        || line.recount
        || !line.newcomers.isEmpty()
        || cluster.changes().changedSince(refusal.awaits(), line.refusedAt)) {
      return waiter.attempt(null);
    }
    Decision.Waits waits = waiter.attempt(cluster.ledger().openedSince(line.refusedAt));
    if (waits == null) {
      return null;
    }
    return refusal.awaits().containsAll(waits.awaits()) ? refusal : waiter.attempt(null);
  }

  private void handOn(EquivalenceClass line, @Nullable Waiter tried) {
    UnschedulablePool from = line.wokenFrom;
    line.wokenFrom = null;
    if (from != null) {
      wake(from.after(line, tried, cluster.ledger()));
    }
  }

  private void wake(@Nullable EquivalenceClass line) {
    if (line != null) {
      rouse(line);
      moveTo(line, line.members.first());
    }
  }

  private static void rouse(EquivalenceClass line) {
    if (line.sleepsIn != null) {
      line.sleepsIn.leave(line);
    }
  }

  /** A line whose first member is passed over is restless, until it goes to sleep. */
  private void moveTo(EquivalenceClass line, @Nullable Waiter next) {
    if (line.next != null) {
      due.remove(line.next);
    }
    line.next = next;
    if (next != null) {
      due.put(next, line);
    }
    if (!line.members.isEmpty()
        && (next == null || !line.members.first().rank().id().equals(next.rank().id()))) {
      restless.add(line);
    }
  }
}
