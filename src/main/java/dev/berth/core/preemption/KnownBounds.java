package dev.berth.core.preemption;

import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Tier;
import dev.berth.core.preemption.PreemptionPlan.Score;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Remembers the least that a plan on each node could cost, from one pod's search to the next of its
 * team. A new preemption only raises that, except on its own nodes, so the next search need not
 * look at every pod again. Any other change drops all.
 */
final class KnownBounds {
  private final Cluster cluster;
  private final Map<List<Object>, Map<String, Optional<Score>>> known = new HashMap<>();
  private List<Object> validFor = List.of();

  KnownBounds(Cluster cluster) {
    this.cluster = cluster;
  }

  /** By node; empty where there is no plan. The search adds to it. */
  Map<String, Optional<Score>> of(Holder waiter, Need need, Tier tier) {
    List<Object> now = List.of(cluster.revision(), waiter.tenant(), waiter.priority());
    if (!now.equals(validFor)) {
      validFor = now;
      known.clear();
    }
    return known.computeIfAbsent(List.of(need, tier), unused -> new HashMap<>());
  }

  /** Takes in a plan that may become a preemption. */
  void planned(PreemptionPlan plan) {
    Set<String> nodes = new HashSet<>(plan.nodes());
    plan.victims().stream()
        .flatMap(victim -> victim.unit().entries().stream())
        .flatMap(id -> Stream.ofNullable(cluster.ledger().usage(id)))
        .flatMap(usage -> Stream.ofNullable(usage.node()))
        .forEach(nodes::add);
    known.values().forEach(byNode -> nodes.forEach(byNode::remove));
  }
}
