package dev.berth.core.filter;

import dev.berth.core.dra.DeviceCatalog;
import dev.berth.core.dra.DeviceConfig;
import dev.berth.core.fairness.Fairness;
import dev.berth.core.fairness.FairnessConfig;
import dev.berth.core.ledger.Budgets;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Classes;
import dev.berth.core.ledger.HeldBudgets;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Pricing;
import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Change;
import dev.berth.core.model.Holder;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.NamespaceFact;
import dev.berth.core.model.cluster.NodeFact;
import java.time.InstantSource;
import java.util.Collection;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * All that a placement is decided on.
 *
 * @param limitsMemory whether sharers get a memory limit, for which a GPU's size must be known
 */
public record Cluster(
    Ledger ledger,
    Budgets budgets,
    Classes classes,
    Pricing pricing,
    Neighbours neighbours,
    Volumes volumes,
    NodeBackoff backoff,
    HeldCapacity held,
    HeldBudgets heldBudgets,
    KeptRoom kept,
    Fairness fairness,
    Changes changes,
    boolean limitsMemory) {
  public static Cluster empty(
      Resources reservationCost,
      Set<String> gpuResources,
      long minShareMilli,
      boolean limitsMemory,
      FairnessConfig config,
      DeviceConfig devices,
      InstantSource clock) {
    Changes changes = new Changes();
    Ledger ledger = new Ledger(reservationCost, changes);
    Classes classes = new Classes(ledger, changes);
    Pricing pricing =
        new Pricing(ledger, classes, new DeviceCatalog(devices), gpuResources, minShareMilli);
    KeptRoom kept = new KeptRoom(ledger, changes);
    Fairness fairness = new Fairness(config, pricing, changes, clock);
    return new Cluster(
        ledger,
        ledger.budgets(),
        classes,
        pricing,
        new Neighbours(changes),
        new Volumes(ledger, changes),
        new NodeBackoff(changes),
        new HeldCapacity(changes, fairness, kept),
        new HeldBudgets(ledger.budgets(), changes),
        kept,
        fairness,
        changes,
        limitsMemory);
  }

  public DeviceCatalog devices() {
    return pricing.devices();
  }

  /** Null if there is no such node, or no name. */
  public @Nullable NodeState node(@Nullable String name) {
    return name == null ? null : ledger.node(name);
  }

  public @Nullable NodeFact nodeFact(String name) {
    NodeState node = ledger.node(name);
    return node == null ? null : node.node();
  }

  public Collection<NodeState> nodes() {
    return ledger.nodes();
  }

  public Quota quota(String namespace) {
    return new Quota(budgets.chain(namespace), classes);
  }

  /**
   * What a waiter may have of its budgets and its share, given what is kept for others. A gang's
   * slot that is only replaced has been through the checks of fair sharing.
   */
  public Quota quota(Holder waiter) {
    boolean replacesSlot = waiter.replaces() && waiter.ref().kind() == ObjectKind.GANG;
    Quota quota =
        quota(waiter.tenant())
            .with(
                replacesSlot ? Quota.ShareCheck.NONE : fairness.checkFor(waiter),
                kept.offsetFor(waiter));
    return heldBudgets.size() == 0 || waiter.replaces() || kept.of(waiter.uid()) != null
        ? quota
        : quota.behind(heldBudgets, fairness.ahead(waiter));
  }

  /** Grows with every change. */
  public long revision() {
    return changes.now() + ledger.revision();
  }

  /**
   * A starting point for simulations, in which the room of all GPU pods and slots is free. Claims,
   * charges and the rules between pods stay. Copying the nodes' sums costs less than evicting each
   * pod.
   */
  public Cluster vacated() {
    return with(ledger.vacated(), held.withoutKeptRoom());
  }

  /** With no holds on nodes, and no room kept there. */
  public Cluster withoutHolds() {
    return with(held.without(any -> true).withoutKeptRoom());
  }

  public Cluster with(HeldCapacity view) {
    return with(ledger, view);
  }

  private Cluster with(Ledger other, HeldCapacity view) {
    return new Cluster(
        other,
        budgets,
        classes,
        pricing,
        neighbours,
        volumes,
        backoff,
        view,
        heldBudgets,
        kept,
        fairness,
        changes,
        limitsMemory);
  }

  /** Takes in a change to a node, a namespace or storage. */
  public void apply(Change change) {
    if (change.fact() instanceof NodeFact node) {
      NodeFact known = nodeFact(node.name());
      if (!change.gone()) {
        ledger.putNode(node);
      } else if (known != null && known.uid().equals(node.uid())) {
        ledger.removeNode(node.name());
      }
      classes.assign(node.name());
      devices().nodeChanged(node.name());
      // Topology domains are made of node labels.
      neighbours.allChanged();
    } else if (change.fact() instanceof NamespaceFact namespace) {
      neighbours.apply(change, namespace);
      if (change.gone()) {
        budgets.forget(namespace.name());
      }
    } else {
      volumes.apply(change);
    }
  }
}
