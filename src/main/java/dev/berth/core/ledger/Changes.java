package dev.berth.core.ledger;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * What changed when, on a counter. A waiter notes the counter when it is refused, and later looks
 * only at what has changed since.
 */
public final class Changes {
  /** A change that is not tied to one node. */
  public enum Topic {
    /** The pods and namespaces that affinity and spread rules look at. */
    NEIGHBOURS,
    VOLUMES,
    /** A limit or a budget changed, or something under a budget was freed. */
    BUDGETS,
    CLASSES,
    /** Whether new shared GPUs may be opened at all. */
    SCALING,
    /** Tiers, the order of namespaces, or who could be evicted. */
    FAIRNESS;

    public static final Set<Topic> ALL = Collections.unmodifiableSet(EnumSet.allOf(Topic.class));
  }

  /** When a node last gained room. It is an entry of a linked list, so moving it is O(1). */
  private static final class Opening {
    final String node;
    long stamp = Long.MIN_VALUE;
    Opening earlier = this;
    Opening later = this;

    Opening(String node) {
      this.node = node;
    }

    void unlink() {
      earlier.later = later;
      later.earlier = earlier;
    }
  }

  /** Sentinel of the circular list of nodes, ordered by when each last gained room. */
  private final Opening end = new Opening("");

  private final Map<String, Opening> openings = new HashMap<>();
  private final Map<Topic, Long> topics = new EnumMap<>(Topic.class);
  private Consumer<String> touchListener = key -> {};
  private long now;
  private int simulations;

  public long now() {
    return now;
  }

  /** Notes that a node may take what it could not before. */
  public void opened(String node) {
    if (simulating()) {
      return;
    }
    Opening opening = openings.computeIfAbsent(node, Opening::new);
    opening.unlink();
    opening.stamp = ++now;
    opening.earlier = end.earlier;
    opening.later = end;
    end.earlier.later = opening;
    end.earlier = opening;
  }

  public void changed(Topic topic) {
    if (!simulating()) {
      topics.put(topic, ++now);
    }
  }

  /**
   * Notes a change under a key: the name of a budget whose use, holds or tiers have changed, or the
   * value of a label of a pod that has come to a node. It wakes nobody by itself.
   */
  public void touched(String key) {
    if (!simulating()) {
      touchListener.accept(key);
    }
  }

  /** Tells one listener each such key. It must only take note. */
  public void onTouch(Consumer<String> listener) {
    touchListener = listener;
  }

  /** Counts a simulation as opened (1) or closed (-1). While any is open, no change is noted. */
  public void simulate(int sign) {
    simulations += sign;
  }

  public boolean simulating() {
    return simulations > 0;
  }

  /** When a topic last changed. */
  public long of(Topic topic) {
    return topics.getOrDefault(topic, 0L);
  }

  public boolean nodeOpenedSince(long stamp) {
    return end.earlier.stamp > stamp;
  }

  Collection<String> nodesOpenedSince(long stamp) {
    Deque<String> nodes = new ArrayDeque<>();
    for (Opening each = end.earlier; each.stamp > stamp; each = each.earlier) {
      nodes.addFirst(each.node);
    }
    return nodes;
  }

  public boolean changedSince(Set<Topic> watched, long stamp) {
    for (Topic topic : watched) {
      if (of(topic) > stamp) {
        return true;
      }
    }
    return false;
  }

  void forget(String node) {
    now++;
    Opening opening = openings.remove(node);
    if (opening != null) {
      opening.unlink();
    }
  }
}
