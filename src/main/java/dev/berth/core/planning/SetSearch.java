package dev.berth.core.planning;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.FilterFailures;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Reason;
import dev.berth.core.model.gang.Assignment;
import dev.berth.core.topology.Host;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.Topology;
import dev.berth.core.topology.TopologyGoal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the slots of one set, and of its leader if it has one, and leaves them in the simulation.
 * The leader is first in the plan.
 *
 * <p>The choice of hosts knows only their room. Where pods have rules about each other, the choice
 * is tried out, and made again with less room on the hosts that broke a rule.
 */
final class SetSearch {
  /** Bounds the search, which can therefore miss a way to meet unusual rules. */
  private static final int MAX_CHOICES_PER_CAP = 6;

  private static final int MAX_CAP = 8;

  private final Planners planners;
  private final Simulation simulation;
  private final HostCapacity workers;
  private final @Nullable HostCapacity leader;
  private final TopologyGoal goal;
  private final Map<String, NodeState> nodes = new HashMap<>();

  SetSearch(
      Planners planners,
      Simulation simulation,
      PodSet set,
      @Nullable PodSet leaderSet,
      Set<NodeState> forLeader) {
    this.planners = planners;
    this.simulation = simulation;
    workers = new HostCapacity(planners.topology(), simulation, set.sample(), any -> true);
    leader =
        leaderSet == null
            ? null
            : new HostCapacity(
                planners.topology(), simulation, leaderSet.sample(), forLeader::contains);
    TopologyGoal own = set.goal();
    goal = new TopologyGoal(own.mode(), own.level(), own.count(), own.slices(), leader != null);
  }

  Result among(Collection<NodeState> candidates) {
    FilterFailures failures = new FilterFailures();
    Map<Host, NodeState> usable = workers.hosts(candidates, goal, leader, failures);
    usable.forEach((host, node) -> nodes.put(host.name(), node));
    List<Host> hosts = List.copyOf(usable.keySet());
    Topology.Choice choice = planners.topology().choose(hosts, goal);
    if (choice instanceof Topology.Choice.NoRoom noRoom) {
      int count = candidates.size();
      String hostsTried =
          "; of %d %s, %s".formatted(count, count == 1 ? "host" : "hosts", failures.phrase());
      return new Blocked(
          failures
              .deviceReason()
              .orElse(Reason.CAPACITY)
              .because(noRoom.message() + (failures.nodes() == 0 ? "" : hostsTried)));
    }
    Plan found = search(hosts, choice);
    for (int cap = 1; found == null && cap <= MAX_CAP; cap++) {
      int most = cap;
      List<Host> capped = hosts.stream().map(host -> host.atMost(most)).toList();
      found = search(capped, planners.topology().choose(capped, goal));
    }
    return found != null
        ? found
        : new Blocked(
            Reason.CAPACITY.because(
                "there is room for its %d pods, and Berth found no way to seat them that keeps their affinity and spread rules"
                    .formatted(goal.count())));
  }

  private @Nullable Plan search(List<Host> all, Topology.Choice first) {
    List<Host> hosts = all;
    Topology.Choice choice = first;
    for (int i = 0;
        i < MAX_CHOICES_PER_CAP && choice instanceof Topology.Choice.Chosen chosen;
        i++) {
      int mark = simulation.mark();
      Map<String, Integer> fitting = keepRules(chosen);
      if (fitting.values().stream().mapToInt(Integer::intValue).sum() == goal.count()) {
        Plan found = take(chosen);
        if (found == null) {
          simulation.backTo(mark);
        }
        return found;
      }
      NodeFilter filter = workers.freshFilter();
      hosts =
          hosts.stream()
              .map(
                  host ->
                      filter.checkNeighbours(node(host.name()).node()) == null
                          ? host
                          : host.atMost(fitting.getOrDefault(host.name(), 0)))
              .toList();
      simulation.backTo(mark);
      choice = planners.topology().choose(hosts, goal);
    }
    return null;
  }

  /** Puts pods on their hosts in turns, while their rules allow. Returns how many each got. */
  private Map<String, Integer> keepRules(Topology.Choice.Chosen chosen) {
    String leaderHost = chosen.leaderHost();
    if (leader != null && leaderHost != null) {
      leader.addResident(node(leaderHost));
    }
    boolean ruled =
        !workers.pod().demand().podRules().requiresNothing()
            || (leader != null && !leader.pod().demand().podRules().antiAffinity().isEmpty());
    Map<String, Integer> fitting = new HashMap<>();
    for (boolean progress = true; progress; ) {
      progress = false;
      for (Assignment.Domain domain : chosen.hosts().domains()) {
        String host = domain.values().get(0);
        if (fitting.getOrDefault(host, 0) < domain.count()
            && (!ruled || workers.freshFilter().checkNeighbours(node(host).node()) == null)) {
          workers.addResident(node(host));
          fitting.merge(host, 1, Integer::sum);
          progress = true;
        }
      }
    }
    return fitting;
  }

  private @Nullable Plan take(Topology.Choice.Chosen chosen) {
    List<@Nullable Usage> slots = new ArrayList<>();
    if (leader != null) {
      slots.add(leader.take(node(requireNonNull(chosen.leaderHost())), planners.groupIds()));
    }
    for (Assignment.Domain domain : chosen.hosts().domains()) {
      for (int i = 0; i < domain.count(); i++) {
        slots.add(workers.take(node(domain.values().get(0)), planners.groupIds()));
      }
    }
    return slots.contains(null) ? null : new Plan(slots.stream().filter(Objects::nonNull).toList());
  }

  private NodeState node(String host) {
    return requireNonNull(nodes.get(host));
  }
}
