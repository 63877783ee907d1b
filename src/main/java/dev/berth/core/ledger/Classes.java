package dev.berth.core.ledger;

import static java.util.Objects.requireNonNull;

import dev.berth.core.dra.Occupancy;
import dev.berth.core.dra.Published;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.ClassSpec;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The GPU classes, and which of them each node belongs to. */
public final class Classes {
  private final Ledger ledger;
  private final Changes changes;
  private final Map<String, ClassAccount> accounts = new TreeMap<>();

  /** Node, then resource, to the classes that select the node, sorted. */
  private final Map<String, Map<String, List<String>>> selecting = new HashMap<>();

  private final Set<String> staleSums = new LinkedHashSet<>();
  private final Set<String> reassigned = new LinkedHashSet<>();
  private Set<String> resources = Set.of();

  public Classes(Ledger ledger, Changes changes) {
    this.ledger = ledger;
    this.changes = changes;
    ledger.onChange(staleSums::add);
  }

  /** Sets a class; null for none. Returns whether that changed anything. */
  public boolean put(String name, @Nullable ClassSpec spec) {
    if (Objects.equals(spec(name), spec)) {
      return false;
    }
    ClassSpec before = spec(name);
    boolean resized = before != null && spec != null && before.unitSize() != spec.unitSize();
    accounts.compute(name, (key, old) -> spec == null ? null : new ClassAccount(spec));
    resources =
        accounts.values().stream()
            .map(account -> account.spec().resource())
            .collect(Collectors.toUnmodifiableSet());
    for (NodeState node : ledger.nodes()) {
      assign(node.name());
      changes.opened(node.name());
      if (resized) {
        reassigned.add(node.name());
      }
    }
    changes.changed(Changes.Topic.CLASSES);
    return true;
  }

  /** Works out anew which classes select a node that changed or went. */
  public void assign(String name) {
    NodeState node = ledger.node(name);
    Map<String, List<String>> byResource = new HashMap<>();
    for (ClassAccount account : accounts.values()) {
      ClassSpec spec = account.spec();
      if (node != null && spec.hasPlugin() && spec.selects(node.node())) {
        byResource.computeIfAbsent(spec.resource(), resource -> new ArrayList<>()).add(spec.name());
      }
    }
    Published dra = node == null ? null : node.published();
    if (dra != null) {
      dra.gpuResources().forEach(resource -> byResource.put(resource, dra.classes(resource)));
      byResource.values().removeIf(List::isEmpty);
    }
    byResource.replaceAll((resource, names) -> List.copyOf(names));
    if (!byResource.equals(selecting.getOrDefault(name, Map.of()))) {
      selecting.compute(name, (key, old) -> byResource.isEmpty() ? null : byResource);
      reassigned.add(name);
    }
    staleSums.add(name);
  }

  public @Nullable ClassSpec spec(String name) {
    ClassAccount account = accounts.get(name);
    return account == null ? null : account.spec();
  }

  boolean isVgpu(String name) {
    ClassSpec spec = spec(name);
    return spec != null && spec.vgpu();
  }

  /** A class with its sums up to date, or null if there is no such class. */
  public @Nullable ClassAccount account(String name) {
    updateSums();
    return accounts.get(name);
  }

  public Collection<ClassAccount> accounts() {
    updateSums();
    return Collections.unmodifiableCollection(accounts.values());
  }

  /** The resource names of all classes. */
  public Set<String> resources() {
    return resources;
  }

  /**
   * The classes with this resource name that select a node. More than one is a conflict, unless the
   * GPUs are DRA's.
   */
  public List<String> on(String node, String resource) {
    return selecting.getOrDefault(node, Map.of()).getOrDefault(resource, List.of());
  }

  /**
   * How many thousandths of a GPU one unit of a resource is on a node. In a conflict, the largest
   * counts.
   */
  public long unitSize(String node, String resource) {
    Published dra = draOn(node, resource);
    if (dra != null) {
      return dra.dearest(resource);
    }
    long size = 0;
    for (String name : on(node, resource)) {
      size = Math.max(size, requireNonNull(spec(name)).unitSize());
    }
    return size == 0 ? Charge.WHOLE : size;
  }

  /** The least that it is on any node. */
  long smallestUnit(String resource) {
    long size = Charge.WHOLE;
    for (ClassAccount account : accounts.values()) {
      size =
          account.spec().resource().equals(resource)
              ? Math.min(size, account.spec().unitSize())
              : size;
    }
    return size;
  }

  /** The class of a node's GPUs, or their resource's name if they have none. */
  public String poolOf(String node, String resource) {
    return on(node, resource).stream().findFirst().orElse(resource);
  }

  /** Whether the class selects the node, and is in no conflict there. */
  public boolean matches(ClassSpec gpuClass, String node) {
    NodeState state = gpuClass.dra() == null ? null : ledger.node(node);
    if (state != null && state.node().allocatable().get(gpuClass.resource()) == 0) {
      Published dra = state.published();
      // A node whose devices have vanished is short of them, and still of the class.
      boolean selected = dra != null && dra.selects(gpuClass.name());
      return selected
          ? requireNonNull(dra).matches(gpuClass.name())
          : gpuClass.selects(state.node());
    }
    return on(node, gpuClass.resource()).equals(List.of(gpuClass.name()));
  }

  /** A node's devices, if its GPUs of a resource name are DRA's. */
  public @Nullable Published draOn(String node, String resource) {
    NodeState state = ledger.node(node);
    return state != null && state.hasDraGpus(resource) ? state.published() : null;
  }

  /** A node's GPUs of a resource name, by class. Only DRA's can be of several. */
  public List<Occupancy.Part> parts(NodeState node, String resource) {
    if (node.hasDraGpus(resource)) {
      return requireNonNull(node.dra()).parts(resource);
    }
    long size = unitSize(node.name(), resource);
    return node.allocatable(resource) == 0
        ? List.of()
        : List.of(
            new Occupancy.Part(
                on(node.name(), resource).stream().findFirst().orElse(null),
                node.allocatable(resource) * size,
                node.free(resource) * size));
  }

  /** The nodes whose classes, or their sizes, have changed since the last call. */
  public List<String> takeReassigned() {
    return Sums.take(reassigned);
  }

  private void updateSums() {
    for (String node : Sums.take(staleSums)) {
      for (ClassAccount account : accounts.values()) {
        account.update(node, ledger.node(node), on(node, account.spec().resource()));
      }
    }
  }
}
