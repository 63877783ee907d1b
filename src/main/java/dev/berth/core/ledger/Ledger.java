package dev.berth.core.ledger;

import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.Resources;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The one account of who holds what. Each update costs the size of that holding, never a scan. */
public final class Ledger {
  private final Resources reservationCost;
  private final Changes changes;
  private final Map<String, Holding> holdings = new HashMap<>();
  private final Map<String, NodeAccount> accounts = new HashMap<>();
  private final Map<String, NodeAccount> nodes = new LinkedHashMap<>();
  private final Map<String, Map<String, Long>> charged = new HashMap<>();

  /** Starts empty. {@code reservationCost} is what one reservation pod takes from its node. */
  public Ledger(Resources reservationCost, Changes changes) {
    this.reservationCost = reservationCost;
    this.changes = changes;
  }

  /** The nodes that exist. */
  public Collection<NodeAccount> nodes() {
    return Collections.unmodifiableCollection(nodes.values());
  }

  public @Nullable NodeAccount node(String name) {
    return nodes.get(name);
  }

  public @Nullable Group group(String node, String id) {
    NodeAccount account = accounts.get(node);
    return account == null ? null : account.group(id);
  }

  /** Thousandths of a GPU that a tenant is charged, by resource. */
  public Map<String, Long> charged(String tenant) {
    return Collections.unmodifiableMap(charged.getOrDefault(tenant, Map.of()));
  }

  public void putNode(NodeFact node) {
    NodeAccount account = account(node.name());
    account.describe(node);
    nodes.put(node.name(), account);
    changes.opened(node.name());
  }

  public void removeNode(String name) {
    NodeAccount account = nodes.remove(name);
    if (account != null) {
      account.describe(null);
      changes.forget(name);
      dropIfUnused(account);
    }
  }

  /** Sets what a holder holds; null for nothing. */
  public void hold(String holder, @Nullable Holding holding) {
    Holding before = holding == null ? holdings.remove(holder) : holdings.put(holder, holding);
    if (Objects.equals(before, holding)) {
      return;
    }
    // Adding first keeps a group from seeming empty, or unreserved, in between.
    if (holding != null) {
      add(holding, 1);
    }
    if (before != null) {
      add(before, -1);
    }
  }

  /** Keeps further sharers out of a group whose reservation failed. */
  public void close(String node, String id) {
    Group group = group(node, id);
    if (group != null) {
      group.close();
    }
  }

  private void add(Holding holding, int sign) {
    holding
        .charges()
        .forEach(c -> Sums.add(charged, holding.tenant(), c.resource(), sign * c.milli()));
    String node = holding.node();
    if (node == null) {
      return;
    }
    NodeAccount account = account(node);
    account.add(holding, sign);
    // A new sharer can make room too: it opens a group that others may join.
    if ((sign < 0 || holding.stake() != null) && nodes.containsKey(node)) {
      changes.opened(node);
    }
    dropIfUnused(account);
  }

  private NodeAccount account(String node) {
    return accounts.computeIfAbsent(node, name -> new NodeAccount(name, reservationCost));
  }

  private void dropIfUnused(NodeAccount account) {
    if (account.isUnused()) {
      accounts.remove(account.name());
    }
  }
}
