package dev.berth.core.ledger;

import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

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
    /** Whether new GPU groups may be opened at all. */
    SCALING
  }

  private final NavigableMap<Long, String> nodesByStamp = new TreeMap<>();
  private final Map<String, Long> stampsByNode = new HashMap<>();
  private final Map<Topic, Long> topics = new EnumMap<>(Topic.class);
  private long now;
  private boolean quiet;

  public long now() {
    return now;
  }

  /** Notes that a node may take what it could not before. */
  public void opened(String node) {
    if (quiet) {
      return;
    }
    forget(node);
    stampsByNode.put(node, now);
    nodesByStamp.put(now, node);
  }

  public void changed(Topic topic) {
    if (!quiet) {
      topics.put(topic, ++now);
    }
  }

  /** While quiet, changes are only tried out, and are not noted. */
  public void setQuiet(boolean tryingOut) {
    quiet = tryingOut;
  }

  boolean quiet() {
    return quiet;
  }

  /** When a topic last changed. */
  public long of(Topic topic) {
    return topics.getOrDefault(topic, 0L);
  }

  public boolean nodeOpenedSince(long stamp) {
    return nodesByStamp.higherKey(stamp) != null;
  }

  public Collection<String> nodesOpenedSince(long stamp) {
    return nodesByStamp.tailMap(stamp, false).values();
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
    Long earlier = stampsByNode.remove(node);
    if (earlier != null) {
      nodesByStamp.remove(earlier);
    }
  }
}
