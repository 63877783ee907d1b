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
final class Waiters {
  private final Cluster cluster;
  private final Map<Object, Line> lines = new LinkedHashMap<>();
  private final Map<String, Waiter> byId = new HashMap<>();

  /** The lines to try, by their next member. */
  private final NavigableMap<Waiter, Line> due = new TreeMap<>(Line.ORDER);

  private final Map<Dormitory.Kind, Dormitory> dormitories = new LinkedHashMap<>();

  /** Lines with members that were turned down for their own labels. Any change wakes them. */
  private final Set<Line> restless = new LinkedHashSet<>();

  private long wokenAt;

  Waiters(Cluster cluster) {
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
    Line line = lines.computeIfAbsent(waiter.line(), key -> new Line());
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
    Line line = requireNonNull(lines.get(waiter.line()));
    Dormitory dormitory = line.sleepsIn;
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
    } else if (dormitory != null) {
      dormitory.enter(line);
    }
  }

  /** Makes every line count its numbers anew. */
  void refresh() {
    for (Line line : lines.values()) {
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
    dormitories.values().removeIf(Dormitory::isEmpty);
    dormitories.values().forEach(dormitory -> wake(dormitory.startRound()));
  }

  /** Tries the next waiter. Returns false if there was none. */
  boolean serveNext() {
    Map.Entry<Waiter, Line> first = due.firstEntry();
    if (first == null) {
      return false;
    }
    Waiter waiter = first.getKey();
    Line line = first.getValue();
    Dormitory from = line.wokenFrom;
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

  private void serve(Line line, Waiter waiter) {
    Decision.Waits waits = attempt(line, waiter);
    if (waits == null) {
      remove(waiter.rank().id());
    } else if (waits.personal()) {
      line.refusal = null;
      waiter.tell(waits.notice());
      moveTo(line, line.members.higher(waiter));
    } else {
      turnDown(line, waiter, waits);
    }
  }

  /** New numbers go to newcomers at once, and to the others with the next recount. */
  private void turnDown(Line line, Waiter first, Decision.Waits waits) {
    boolean all =
        line.recount
            || line.refusal == null
            || !line.refusal.notice().reason().equals(waits.notice().reason());
    (all ? line.members : line.newcomers)
        .tailSet(first, true)
        .forEach(each -> each.tell(waits.notice()));
    // Members further up that were turned down for their own labels keep the line awake.
    line.refusal = line.members.lower(first) == null ? waits : null;
    line.refusedAt = cluster.changes().now();
    line.recount = false;
    line.newcomers.clear();
    moveTo(line, null);
    if (line.refusal != null && !line.members.isEmpty()) {
      restless.remove(line);
      dormitories
          .computeIfAbsent(
              new Dormitory.Kind(first.leastNeed(), waits.notice().reason(), waits.awaits()),
              kind -> new Dormitory(kind, cluster.changes()))
          .enter(line);
    }
  }

  private Decision.@Nullable Waits attempt(Line line, Waiter waiter) {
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

  private void handOn(Line line, @Nullable Waiter tried) {
    Dormitory from = line.wokenFrom;
    line.wokenFrom = null;
    if (from != null) {
      wake(from.after(line, tried, cluster.ledger()));
    }
  }

  private void wake(@Nullable Line line) {
    if (line != null) {
      rouse(line);
      moveTo(line, line.members.first());
    }
  }

  private static void rouse(Line line) {
    if (line.sleepsIn != null) {
      line.sleepsIn.leave(line);
    }
  }

  /** A line whose first member is passed over is restless, until it goes to sleep. */
  private void moveTo(Line line, @Nullable Waiter next) {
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
