package dev.berth.core.fit;

import dev.berth.core.facts.Change;
import dev.berth.core.facts.NamespaceFact;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.Resources;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Classes;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.NodeState;

/** All that a placement is decided on. */
public record Cluster(
    Ledger ledger,
    Classes classes,
    Neighbours neighbours,
    Volumes volumes,
    NodeBackoff backoff,
    HeldCapacity kept,
    Changes changes) {

  public static Cluster empty(Resources reservationCost) {
    Changes changes = new Changes();
    Ledger ledger = new Ledger(reservationCost, changes);
    return new Cluster(
        ledger,
        new Classes(ledger, changes),
        new Neighbours(changes),
        new Volumes(),
        new NodeBackoff(changes),
        new HeldCapacity(changes),
        changes);
  }

  /** The cluster as it would be if all running GPU work ended. Claims stay. */
  public Cluster vacated() {
    return new Cluster(ledger.vacated(), classes, neighbours, volumes, backoff, kept, changes);
  }

  /** Takes in a change to a node, a namespace or storage. */
  public void apply(Change change) {
    if (change.fact() instanceof NodeFact node) {
      NodeState known = ledger.node(node.name());
      if (!change.gone()) {
        ledger.putNode(node);
      } else if (known != null && known.node().uid().equals(node.uid())) {
        ledger.removeNode(node.name());
      }
      classes.assign(node.name());
      // Domains are made of node labels.
      changes.changed(Changes.Topic.NEIGHBOURS);
    } else if (change.fact() instanceof NamespaceFact namespace) {
      neighbours.apply(change, namespace);
      if (change.gone()) {
        ledger.budgets().forget(namespace.name());
      }
    } else {
      volumes.apply(change);
      changes.changed(Changes.Topic.VOLUMES);
    }
  }
}
