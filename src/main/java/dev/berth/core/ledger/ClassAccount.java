package dev.berth.core.ledger;

import static java.util.Objects.requireNonNull;

import dev.berth.core.dra.Occupancy;
import dev.berth.core.dra.Published;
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
  /**
   * A node that serves the class.
   *
   * @param free what a claim could get
   * @param unused what nothing holds. It is more where DRA devices cannot be promised.
   */
  public record Serving(String node, long free, long capacity, long unused) {}

  private final ClassSpec spec;
  private final Map<String, Serving> byNode = new HashMap<>();
  private final NavigableSet<Serving> byFree =
      new TreeSet<>(Comparator.comparingLong(Serving::free).thenComparing(Serving::node));
  private final Set<String> conflicts = new HashSet<>();
  private final Set<String> offeredTwice = new HashSet<>();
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

  /** Whether some node offers its GPUs through both a device plugin and DRA. */
  public boolean isOfferedTwice() {
    return !offeredTwice.isEmpty();
  }

  /** Null if the node does not serve the class. */
  public @Nullable Serving on(String node) {
    return byNode.get(node);
  }

  /** The nodes with at least this many free units: fullest first, then by name. */
  public Collection<Serving> withFree(long units) {
    return Collections.unmodifiableCollection(byFree.tailSet(new Serving("", units, 0, 0), true));
  }

  void update(String name, @Nullable NodeState node, List<String> selecting) {
    Serving before = byNode.remove(name);
    if (before != null) {
      byFree.remove(before);
      free -= before.unused();
      capacity -= before.capacity();
    }
    conflicts.remove(name);
    offeredTwice.remove(name);
    Published dra = node == null ? null : node.published();
    boolean selected = selecting.contains(spec.name());
    if (dra != null && dra.offeredTwice() && (selected || dra.selects(spec.name()))) {
      offeredTwice.add(name);
    }
    if (node == null || !selected) {
      return;
    }
    if (node.hasDraGpus(spec.resource())
        ? requireNonNull(dra).inConflict(spec.name())
        : selecting.size() > 1) {
      conflicts.add(name);
    } else if (spec.eligible(node.node())) {
      Serving now = serving(node);
      byNode.put(name, now);
      byFree.add(now);
      free += now.unused();
      capacity += now.capacity();
    }
  }

  private Serving serving(NodeState node) {
    boolean blocked = node.devices().blocked(spec.resource());
    if (node.hasDraGpus(spec.resource())) {
      Occupancy dra = requireNonNull(node.dra());
      return new Serving(
          node.name(),
          blocked ? 0 : dra.roomFor(spec.name()),
          dra.published().capacity(spec.name()),
          blocked ? 0 : dra.freeOf(spec.name()));
    }
    long units = blocked ? 0 : Math.max(0, node.free(spec.resource()));
    return new Serving(node.name(), units, node.allocatable(spec.resource()), units);
  }
}
