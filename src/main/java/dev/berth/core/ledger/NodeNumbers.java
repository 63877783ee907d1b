package dev.berth.core.ledger;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Numbers the nodes densely, and counts the changes to each, so that others can keep arrays. */
public final class NodeNumbers {
  private final Map<String, Integer> byName = new HashMap<>();
  private final List<@Nullable NodeState> nodes = new ArrayList<>();
  private final Deque<Integer> unused = new ArrayDeque<>();
  private int[] versions = new int[16];

  /** Each node's place in the order of names; stale once it is null. */
  private int @Nullable [] places;

  NodeNumbers() {}

  /** One more than the highest number in use. */
  public int size() {
    return nodes.size();
  }

  public @Nullable NodeState node(int number) {
    return nodes.get(number);
  }

  /** Never zero, and another after each change to the node that has this number. */
  public int version(int number) {
    return versions[number];
  }

  /** Whether one node's name comes before another's. */
  public boolean precedes(int one, int other) {
    if (places == null) {
      int[] sorted = new int[nodes.size()];
      int place = 0;
      for (int number : new TreeMap<>(byName).values()) {
        sorted[number] = place++;
      }
      places = sorted;
    }
    return places[one] < places[other];
  }

  void add(NodeState node) {
    if (!byName.containsKey(node.name())) {
      if (unused.isEmpty()) {
        unused.push(nodes.size());
        nodes.add(null);
        versions =
            nodes.size() > versions.length ? Arrays.copyOf(versions, 2 * nodes.size()) : versions;
      }
      nodes.set(unused.element(), node);
      byName.put(node.name(), unused.pop());
      places = null;
    }
  }

  void remove(String name) {
    changed(name);
    Integer number = byName.remove(name);
    if (number != null) {
      nodes.set(number, null);
      unused.push(number);
    }
  }

  void changed(String name) {
    Integer number = byName.get(name);
    if (number != null) {
      versions[number] = versions[number] == -1 ? 1 : versions[number] + 1;
    }
  }
}
