package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fit.Cluster;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeAccount;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * All work that is due or waiting, served in the order of its rank.
 *
 * <p>Waiters with the same needs stand in one line. When the first is turned down, so are the rest,
 * at no cost. A line is tried again only on the nodes that have gained room since, unless something
 * else that it waits for has changed.
 */
final class Waiters {
  private static final Comparator<Waiter> ORDER =
      Comparator.comparing(Waiter::rank, Waiter.Rank.ORDER);

  private static final class Line {
    final NavigableSet<Waiter> members = new TreeSet<>(ORDER);
    final NavigableSet<Waiter> newcomers = new TreeSet<>(ORDER);

    /** The one to try next, while the line is due. */
    @Nullable Waiter next;

    /** Why none of the line fitted when the change counter stood at {@link #refusedAt}. */
    Decision.@Nullable Waits refusal;

    long refusedAt;

    /** Whether all members are due to be given the line's numbers as they are now. */
    boolean recount;
  }

  private final Cluster cluster;
  private final Map<Object, Line> lines = new LinkedHashMap<>();
  private final Map<String, Waiter> byId = new HashMap<>();

  /** The lines to try, by their next member. */
  private final NavigableMap<Waiter, Line> due = new TreeMap<>(ORDER);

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
    line.members.remove(waiter);
    line.newcomers.remove(waiter);
    if (line.next != null && line.next.rank().id().equals(id)) {
      moveTo(line, line.members.higher(waiter));
    }
    if (line.members.isEmpty()) {
      lines.remove(waiter.line());
    }
  }

  /** Makes every line count its numbers anew. */
  void refresh() {
    for (Line line : lines.values()) {
      line.recount = true;
      moveTo(line, line.members.first());
    }
  }

  /** Starts over from the first in rank, if anything has changed that a waiter could use. */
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
        moveTo(line, line.members.first());
      }
    }
    wokenAt = changes.now();
  }

  /** Tries the next waiter. Returns false if there was none. */
  boolean serveNext() {
    Map.Entry<Waiter, Line> first = due.firstEntry();
    if (first == null) {
      return false;
    }
    Waiter waiter = first.getKey();
    Line line = first.getValue();
    Decision.Waits waits;
    try {
      waits = attempt(line, waiter);
    } catch (RuntimeException bug) {
      // It would otherwise stay first, and stop all behind it.
      remove(waiter.rank().id());
      throw bug;
    }
    if (waits == null) {
      remove(waiter.rank().id());
    } else if (waits.personal()) {
      line.refusal = null;
      waiter.tell(waits.notice());
      moveTo(line, line.members.higher(waiter));
    } else {
      turnDown(line, waiter, waits);
    }
    return true;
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
  }

  private Decision.@Nullable Waits attempt(Line line, Waiter waiter) {
    Decision.Waits refusal = line.refusal;
    Changes changes = cluster.changes();
    if (refusal == null
        || line.recount
        || !line.newcomers.isEmpty()
        || changes.changedSince(refusal.awaits(), line.refusedAt)) {
      return waiter.attempt(null);
    }
    List<NodeAccount> opened =
        changes.nodesOpenedSince(line.refusedAt).stream()
            .map(cluster.ledger()::node)
            .filter(Objects::nonNull)
            .toList();
    Decision.Waits waits = waiter.attempt(opened);
    if (waits == null) {
      return null;
    }
    return refusal.awaits().containsAll(waits.awaits()) ? refusal : waiter.attempt(null);
  }

  private void moveTo(Line line, @Nullable Waiter next) {
    if (line.next != null) {
      due.remove(line.next);
    }
    line.next = next;
    if (next != null) {
      due.put(next, line);
    }
  }
}
