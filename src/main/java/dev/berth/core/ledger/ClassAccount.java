package dev.berth.core.ledger;

import dev.berth.core.model.cluster.ClassSpec;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** One class, with the running sums of the nodes that serve it. */
public final class ClassAccount {
  /** A node that serves the class. */
  public record Serving(String node, long free, long capacity) {}

  private final ClassSpec spec;
  private final Map<String, Serving> byNode = new HashMap<>();
  private final NavigableSet<Serving> byFree =
      new TreeSet<>(Comparator.comparingLong(Serving::free).thenComparing(Serving::node));
  private final Set<String> conflicts = new HashSet<>();
  private long free;
  private long capacity;

  ClassAccount(ClassSpec spec) {
    this.spec = spec;
  }

  public ClassSpec spec() {
    return spec;
  }

  public long free() {
    return free;
  }

  public long capacity() {
    return capacity;
  }

  public long maxFreePerNode() {
    return byFree.isEmpty() ? 0 : byFree.last().free();
  }

  /** Whether on some node another class has the same resource name. */
  public boolean inConflict() {
    return !conflicts.isEmpty();
  }

  /** Null if the node does not serve the class. */
  public @Nullable Serving on(String node) {
    return byNode.get(node);
  }

  /** The nodes with at least this many free units: fullest first, then by name. */
  public Collection<Serving> withFree(long units) {
    return Collections.unmodifiableCollection(byFree.tailSet(new Serving("", units, 0), true));
  }

  void update(String name, @Nullable NodeState node, List<String> selecting) {
    Serving before = byNode.remove(name);
    if (before != null) {
      byFree.remove(before);
      free -= before.free();
      capacity -= before.capacity();
    }
    conflicts.remove(name);
    if (node == null || !selecting.contains(spec.name())) {
      return;
    }
    if (selecting.size() > 1) {
      conflicts.add(name);
    } else if (spec.eligible(node.node())) {
      boolean blocked = node.devices().blocked(spec.resource());
      Serving now =
          new Serving(
              name,
              blocked ? 0 : Math.max(0, node.free(spec.resource())),
              node.allocatable(spec.resource()));
      byNode.put(name, now);
      byFree.add(now);
      free += now.free();
      capacity += now.capacity();
    }
  }
}
