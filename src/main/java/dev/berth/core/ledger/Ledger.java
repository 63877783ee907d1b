package dev.berth.core.ledger;

import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.Resources;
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
import org.jspecify.annotations.Nullable;

/** The one account of who holds what. Each update costs the size of that holding, never a scan. */
public final class Ledger {
  private final Resources reservationCost;
  private final Changes changes;
  private final Map<String, Usage> usages = new HashMap<>();
  private final Map<String, NodeState> accounts = new HashMap<>();
  private final Map<String, NodeState> nodes = new LinkedHashMap<>();
  private final Budgets budgets;
  private final NodeNumbers numbers = new NodeNumbers();
  private long revision;
  private long nodeFacts;
  private final List<Consumer<String>> listeners = new ArrayList<>();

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
    return changes.nodesOpenedSince(stamp).stream()
        .map(nodes::get)
        .filter(Objects::nonNull)
        .toList();
  }

  public @Nullable SharedGpu group(String node, String id) {
    NodeState account = accounts.get(node);
    return account == null ? null : account.group(id);
  }

  /** Grows with each change to a holding. */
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

  public void putNode(NodeFact node) {
    NodeState account = account(node.name());
    account.describe(node);
    nodes.put(node.name(), account);
    numbers.add(account);
    nodeFacts++;
    changes.opened(node.name());
    tell(node.name());
  }

  public void removeNode(String name) {
    NodeState account = nodes.remove(name);
    if (account != null) {
      account.describe(null);
      numbers.remove(name);
      nodeFacts++;
      changes.forget(name);
      tell(name);
      dropIfUnused(account);
    }
  }

  public @Nullable Usage usage(String holder) {
    return usages.get(holder);
  }

  /**
   * A ledger of the same nodes, as it would be if all running GPU work ended. It has no budgets.
   */
  public Ledger vacated() {
    Ledger vacated = new Ledger(reservationCost, new Changes());
    for (NodeState node : nodes.values()) {
      vacated.putNode(node.node());
      vacated.hold(node.name(), Usage.onNode(node.name(), node.lasting()));
    }
    return vacated;
  }

  /** Sets what a holder holds; null for nothing. */
  public void hold(String holder, @Nullable Usage usage) {
    Usage before = usage == null ? usages.remove(holder) : usages.put(holder, usage);
    if (Objects.equals(before, usage)) {
      return;
    }
    revision += changes.quiet() ? 0 : 1;
    if (before == null || usage == null || !before.charges().equals(usage.charges())) {
      charge(usage, 1);
      charge(before, -1);
    }
    if (!sharedGpus(holder, before).equals(sharedGpus(holder, usage))) {
      countShares(holder, usage, 1);
      countShares(holder, before, -1);
    }
    // Adding first keeps a group from seeming empty, or unreserved, in between.
    if (usage != null) {
      add(usage, 1);
    }
    if (before != null) {
      add(before, -1);
    }
  }

  /** Keeps further sharers out of a group whose reservation failed. */
  public void close(String node, String id) {
    SharedGpu group = group(node, id);
    if (group != null) {
      group.close();
      numbers.changed(node);
    }
  }

  private void charge(@Nullable Usage usage, int sign) {
    if (usage != null) {
      usage.charges().forEach(charge -> budgets.add(usage.tenant(), charge, sign));
    }
  }

  private void countShares(String holder, @Nullable Usage usage, int sign) {
    if (usage != null) {
      sharedGpus(holder, usage).forEach(gpu -> budgets.addShare(usage.tenant(), gpu, sign));
    }
  }

  /** A share whose GPU has yet to be chosen counts as if it had one to itself. */
  private static List<String> sharedGpus(String holder, @Nullable Usage usage) {
    if (usage == null || !(usage.deviceUse() instanceof DeviceUse.Uses uses)) {
      return List.of();
    }
    return !uses.groups().isEmpty()
        ? uses.groups()
        : IntStream.range(0, uses.share().devices()).mapToObj(i -> holder + "/" + i).toList();
  }

  private void tell(String node) {
    numbers.changed(node);
    listeners.forEach(listener -> listener.accept(node));
  }

  private void add(Usage usage, int sign) {
    String node = usage.node();
    if (node == null) {
      return;
    }
    NodeState account = account(node);
    account.add(usage, sign);
    tell(node);
    // A new sharer can make room too: it opens a group that others may join.
    if ((sign < 0 || usage.deviceUse() != null) && nodes.containsKey(node)) {
      changes.opened(node);
    }
    dropIfUnused(account);
  }

  private NodeState account(String node) {
    return accounts.computeIfAbsent(node, name -> new NodeState(name, reservationCost));
  }

  private void dropIfUnused(NodeState account) {
    if (account.isUnused()) {
      accounts.remove(account.name());
    }
  }
}
