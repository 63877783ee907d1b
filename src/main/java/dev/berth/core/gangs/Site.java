package dev.berth.core.gangs;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.Slot;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.fit.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The cluster that a gang is placed on, and what it may spend there.
 *
 * @param price what a demand costs its tenant on a node
 */
public record Site(
    Cluster cluster,
    Topology topology,
    boolean limitsMemory,
    Quota budgets,
    BiFunction<Demand, String, List<Charge>> price,
    Supplier<String> groupIds) {
  public Site withoutBudgets() {
    return new Site(
        cluster,
        topology,
        limitsMemory,
        new Quota(budgets.namespace(), List.of(), null),
        price,
        groupIds);
  }

  public Site on(Cluster other) {
    return new Site(other, topology, limitsMemory, budgets, price, groupIds);
  }

  /** A node's value at each level, widest first; null if it lacks one or is gone. */
  public @Nullable List<String> path(String name) {
    NodeState node = cluster.ledger().node(name);
    if (node == null || !node.node().labels().keySet().containsAll(topology.levels())) {
      return null;
    }
    return topology.levels().stream().map(node.node().labels()::get).toList();
  }

  /** The narrowest domain that has all these slots, such as "rack r7". */
  public String describe(List<SlotSet> sets) {
    List<List<String>> paths =
        sets.stream()
            .flatMap(set -> set.slots().stream())
            .filter(slot -> !slot.done())
            .map(Slot::node)
            .distinct()
            .flatMap(node -> Stream.ofNullable(path(node)))
            .toList();
    String domain = "";
    for (int level = 0; level < topology.levels().size() && !paths.isEmpty(); level++) {
      int depth = level;
      long values = paths.stream().map(path -> path.get(depth)).distinct().count();
      if (values > 1) {
        return level == 0 ? values + " " + topology.noun(0) + "s" : domain;
      }
      domain = topology.noun(level) + " " + paths.get(0).get(level);
    }
    return domain;
  }
}
