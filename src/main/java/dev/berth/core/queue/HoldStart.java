package dev.berth.core.queue;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fairness.Units;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Works out when a waiter will fit the nodes of its hold, if their pods keep to their declared run
 * times.
 */
final class HoldStart {
  private HoldStart() {}

  /** Null if pods that have declared none are in its way. */
  static @Nullable Instant of(Cluster cluster, Candidate waiter, Collection<String> held) {
    Units units = cluster.fairness().units();
    List<NodeState> nodes =
        held.stream().sorted().map(name -> requireNonNull(cluster.node(name))).toList();
    NavigableMap<Instant, List<Usage>> byEnd = new TreeMap<>();
    boolean declared = false;
    for (Usage usage : nodes.stream().flatMap(node -> node.usages().stream()).toList()) {
      Optional<Instant> end =
          Optional.ofNullable(units.ofEntry(usage.id())).flatMap(ranked -> ranked.unit().end());
      declared |= end.isPresent();
      end.or(() -> Optional.ofNullable(units.leaving().get(usage.id())))
          .ifPresent(time -> byEnd.computeIfAbsent(time, unused -> new ArrayList<>()).add(usage));
    }
    List<Instant> ends = declared ? List.copyOf(byEnd.keySet()) : List.of();
    int tooEarly = -1;
    int lateEnough = ends.size();
    while (lateEnough - tooEarly > 1) {
      int middle = (tooEarly + lateEnough) / 2;
      try (Simulation simulation = new Simulation(cluster)) {
        byEnd
            .headMap(ends.get(middle), true)
            .values()
            .forEach(usages -> usages.forEach(simulation::evict));
        if (waiter.plan(simulation, nodes) instanceof Plan) {
          lateEnough = middle;
        } else {
          tooEarly = middle;
        }
      }
    }
    return lateEnough < ends.size() ? ends.get(lateEnough) : null;
  }
}
