package dev.berth.core.ledger;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.dra.Published;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Index;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.NodeFact;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The one record of who uses what. Each update costs the size of that entry, never a scan. */
public final class Ledger {
  private final Resources reservationCost;
  private final Changes changes;
  private final Map<String, Usage> usages = new HashMap<>();

  /** By holder, the entries that have an id other than the holder's uid. */
  private final Index<String, String> parts = new Index<>();

  private final Map<String, NodeState> states = new HashMap<>();
  private final Map<String, NodeState> nodes = new LinkedHashMap<>();
  private final Budgets budgets;
  private final NodeNumbers numbers = new NodeNumbers();
  private long revision;
  private long nodeFacts;

  /** The latest answer of {@link #openedSince}, and what it holds for. */
  private List<NodeState> opened = List.of();

  private long openedAfter;
  private long openedUntil = -1;
  private long openedAmong;
  private final List<Consumer<String>> listeners = new ArrayList<>();
  private final List<Consumer<Holder>> holderListeners = new ArrayList<>();

  /** Starts empty. {@code reservationCost} is what one reservation pod takes from its node. */
  public Ledger(Resources reservationCost, Changes changes) {
    this.reservationCost = reservationCost;
    this.changes = changes;
    budgets = new Budgets(changes);
  }

  /** The nodes that exist. */
  public Collection<NodeState> nodes() {
    return Collections.unmodifiableCollection(nodes.values());
  }

  public @Nullable NodeState node(String name) {
    return nodes.get(name);
  }

  /** The nodes that may take what they could not when the change counter stood at this. */
  public List<NodeState> openedSince(long stamp) {
    // After a change, many waiters ask the same.
    if (stamp != openedAfter || changes.now() != openedUntil || nodeFacts != openedAmong) {
      openedAfter = stamp;
      openedUntil = changes.now();
      openedAmong = nodeFacts;
      opened =
          changes.nodesOpenedSince(stamp).stream()
              .map(nodes::get)
              .filter(Objects::nonNull)
              .toList();
    }
    return opened;
  }

  public @Nullable SharedGpu sharedGpu(String node, String id) {
    NodeState state = states.get(node);
    return state == null ? null : state.devices().sharedGpu(id);
  }

  /** What one reservation pod takes from its node. */
  public Resources reservationCost() {
    return reservationCost;
  }

  /** Grows with each change to an entry. */
  public long revision() {
    return revision;
  }

  /** Grows with each change to a Node. */
  public long nodeFacts() {
    return nodeFacts;
  }

  public NodeNumbers numbers() {
    return numbers;
  }

  public Budgets budgets() {
    return budgets;
  }

  /** Tells a listener the name of each node whose fact or sums change. It must only take note. */
  public void onChange(Consumer<String> listener) {
    listeners.add(listener);
  }

  /** Tells a listener each holder whose entries really change. It must only take note. */
  public void onHolderChange(Consumer<Holder> listener) {
    holderListeners.add(listener);
  }

  public Collection<Usage> usages() {
    return Collections.unmodifiableCollection(usages.values());
  }

  public void putNode(NodeFact node) {
    NodeState state = state(node.name());
    state.describe(node);
    nodes.put(node.name(), state);
    numbers.add(state);
    nodeFacts++;
    changes.opened(node.name());
    tell(node.name());
  }

  /** Sets a node's DRA devices; null for none. */
  public void publish(NodeState node, @Nullable Published devices) {
    nodeFacts += Objects.equals(devices, node.published()) ? 0 : 1;
    node.publish(devices);
    changes.opened(node.name());
    tell(node.name());
  }

  public void removeNode(String name) {
    NodeState state = nodes.remove(name);
    if (state != null) {
      state.describe(null);
      numbers.remove(name);
      nodeFacts++;
      changes.forget(name);
      tell(name);
      dropIfUnused(state);
    }
  }

  public @Nullable Usage usage(String id) {
    return usages.get(id);
  }

  public List<Usage> usagesOf(Holder holder) {
    return Stream.concat(Stream.of(holder.uid()), parts.get(holder.uid()).stream())
        .map(usages::get)
        .filter(Objects::nonNull)
        .toList();
  }

  /**
   * A ledger of the same nodes, as it would be if all running GPU work ended. It has no budgets.
   */
  public Ledger vacated() {
    Ledger vacated = new Ledger(reservationCost, new Changes());
    for (NodeState node : nodes.values()) {
      vacated.putNode(node.node());
      if (node.published() == null) {
        vacated.put(Usage.onNode(node.name(), Holder.NOBODY, node.name(), node.lasting()));
      } else {
        requireNonNull(vacated.node(node.name())).publish(node.published());
        node.usages().stream()
            .filter(Usage::lasting)
            .forEach(usage -> vacated.put(usage.with(usage.resources(), List.of())));
      }
    }
    return vacated;
  }

  public void put(Usage usage) {
    replace(usage.id(), usage);
  }

  /** Sets the entry with this id; null removes it. */
  public void replace(String id, @Nullable Usage usage) {
    Usage before = usage == null ? usages.remove(id) : usages.put(id, usage);
    if (Objects.equals(before, usage)) {
      return;
    }
    if (!changes.simulating()) {
      revision++;
      Holder holder = requireNonNullElse(usage, before).holder();
      holderListeners.forEach(listener -> listener.accept(holder));
    }
    index(before, false);
    index(usage, true);
    if (before == null || usage == null || !before.charges().equals(usage.charges())) {
      charge(usage, 1);
      charge(before, -1);
    }
    if (!sharedGpus(before).equals(sharedGpus(usage))) {
      countShares(usage, 1);
      countShares(before, -1);
    }
    // Adding first keeps a shared GPU from seeming empty, or unreserved, in between.
    add(usage, 1);
    add(before, -1);
  }

  /** Keeps further sharers out of a shared GPU whose reservation failed. */
  public void close(String node, String id) {
    SharedGpu group = sharedGpu(node, id);
    if (group != null) {
      group.close();
      numbers.changed(node);
    }
  }

  private void index(@Nullable Usage usage, boolean present) {
    if (usage != null && !usage.id().equals(usage.holder().uid())) {
      parts.set(usage.holder().uid(), usage.id(), present);
    }
  }

  private void charge(@Nullable Usage usage, int sign) {
    if (usage != null) {
      usage.charges().forEach(charge -> budgets.add(usage.holder(), charge, sign));
    }
  }

  private void countShares(@Nullable Usage usage, int sign) {
    if (usage != null) {
      sharedGpus(usage).forEach(gpu -> budgets.addShare(usage.holder().tenant(), gpu, sign));
    }
  }

  /**
   * A share whose GPU has yet to be chosen counts as if it had one to itself. One that is charged
   * nothing does not count.
   */
  private static List<String> sharedGpus(@Nullable Usage usage) {
    if (usage == null
        || usage.charges().isEmpty()
        || !(usage.deviceUse() instanceof DeviceUse.Uses uses)) {
      return List.of();
    }
    return !uses.groups().isEmpty()
        ? uses.groups()
        : IntStream.range(0, uses.share().devices()).mapToObj(i -> usage.id() + "/" + i).toList();
  }

  private void tell(String node) {
    numbers.changed(node);
    listeners.forEach(listener -> listener.accept(node));
  }

  private void add(@Nullable Usage usage, int sign) {
    String node = usage == null ? null : usage.node();
    if (usage == null || node == null) {
      return;
    }
    NodeState state = state(node);
    state.add(usage, sign);
    tell(node);
    // A new sharer can make room too: it opens a shared GPU that others may join.
    if ((sign < 0 || usage.deviceUse() != null) && nodes.containsKey(node)) {
      changes.opened(node);
    }
    dropIfUnused(state);
  }

  private NodeState state(String node) {
    return states.computeIfAbsent(node, name -> new NodeState(name, reservationCost));
  }

  private void dropIfUnused(NodeState state) {
    if (state.isUnused()) {
      states.remove(state.name());
    }
  }
}
