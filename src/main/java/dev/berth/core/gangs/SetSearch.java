package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Assignment;
import dev.berth.core.facts.PodRules;
import dev.berth.core.facts.Slot;
import dev.berth.core.fit.FilterFailures;
import dev.berth.core.fit.NodeFilter;
import dev.berth.core.fit.Simulation;
import dev.berth.core.ledger.NodeState;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the slots of one set, and of its leader if it has one, and leaves them in the trial.
 *
 * <p>The choice of hosts knows only their room. Where pods have rules about each other, the choice
 * is tried out, and made again with less room on the hosts that broke a rule.
 */
final class SetSearch {
  /** Bounds the search, which can therefore miss a way to meet unusual rules. */
  private static final int MAX_CHOICES_PER_CAP = 6;

  private static final int MAX_CAP = 8;

  /** How a search ended. */
  sealed interface Result {
    record Found(List<Slot> slots, @Nullable Slot leader) implements Result {}

    record NoRoom(String message) implements Result {}
  }

  private final Site site;
  private final Simulation simulation;
  private final HostCapacity rooms;
  private final @Nullable HostCapacity leader;
  private final TopologyGoal goal;
  private final Map<String, NodeState> nodes = new HashMap<>();

  SetSearch(
      Site site,
      Simulation simulation,
      HostCapacity rooms,
      @Nullable HostCapacity leader,
      TopologyGoal goal) {
    this.site = site;
    this.simulation = simulation;
    this.rooms = rooms;
    this.leader = leader;
    this.goal =
        new TopologyGoal(goal.mode(), goal.level(), goal.count(), goal.slices(), leader != null);
  }

  Result among(Collection<NodeState> candidates) {
    FilterFailures causes = new FilterFailures();
    Map<Host, NodeState> usable = rooms.hosts(candidates, leader, causes);
    usable.forEach((host, node) -> nodes.put(host.name(), node));
    List<Host> hosts = List.copyOf(usable.keySet());
    Topology.Choice choice = site.topology().choose(hosts, goal);
    if (choice instanceof Topology.Choice.NoRoom noRoom) {
      return new Result.NoRoom(
          noRoom.message()
              + (causes.nodes() == 0
                  ? ""
                  : "; of %d %s, %s"
                      .formatted(
                          candidates.size(),
                          candidates.size() == 1 ? "host" : "hosts",
                          causes.phrase())));
    }
    Result.Found found = search(hosts, choice);
    for (int cap = 1; found == null && cap <= MAX_CAP; cap++) {
      int most = cap;
      List<Host> capped = hosts.stream().map(host -> host.atMost(most)).toList();
      found = search(capped, site.topology().choose(capped, goal));
    }
    return found != null
        ? found
        : new Result.NoRoom(
            "there is room for its %d pods, and Berth found no way to seat them that keeps their affinity and spread rules"
                .formatted(goal.count()));
  }

  private Result.@Nullable Found search(List<Host> all, Topology.Choice first) {
    List<Host> hosts = all;
    Topology.Choice choice = first;
    for (int i = 0;
        i < MAX_CHOICES_PER_CAP && choice instanceof Topology.Choice.Seated seated;
        i++) {
      int mark = simulation.mark();
      Map<String, Integer> fitting = keepRules(seated);
      if (fitting.values().stream().mapToInt(Integer::intValue).sum() == goal.count()) {
        Result.Found found = seat(seated);
        if (found == null) {
          simulation.backTo(mark);
        }
        return found;
      }
      NodeFilter filter = rooms.freshFilter();
      hosts =
          hosts.stream()
              .map(
                  host ->
                      filter.checkNeighbours(node(host.name()).node()) == null
                          ? host
                          : host.atMost(fitting.getOrDefault(host.name(), 0)))
              .toList();
      simulation.backTo(mark);
      choice = site.topology().choose(hosts, goal);
    }
    return null;
  }

  /** Puts pods on their hosts in turns, while their rules allow. Returns how many each got. */
  private Map<String, Integer> keepRules(Topology.Choice.Seated seated) {
    String leaderHost = seated.leaderHost();
    if (leader != null && leaderHost != null) {
      simulation.reside(leader.pod(), node(leaderHost).name());
    }
    boolean ruled =
        !rooms.pod().demand().podRules().equals(PodRules.NONE)
            || (leader != null && !leader.pod().demand().podRules().antiAffinity().isEmpty());
    Map<String, Integer> fitting = new HashMap<>();
    for (boolean progress = true; progress; ) {
      progress = false;
      for (Assignment.Domain domain : seated.hosts().domains()) {
        String host = domain.values().get(0);
        if (fitting.getOrDefault(host, 0) < domain.count()
            && (!ruled || rooms.freshFilter().checkNeighbours(node(host).node()) == null)) {
          simulation.reside(rooms.pod(), node(host).name());
          fitting.merge(host, 1, Integer::sum);
          progress = true;
        }
      }
    }
    return fitting;
  }

  private Result.@Nullable Found seat(Topology.Choice.Seated seated) {
    String leaderHost = seated.leaderHost();
    Slot first = leader == null || leaderHost == null ? null : take(leader, leaderHost);
    List<Slot> slots = new ArrayList<>();
    for (Assignment.Domain domain : seated.hosts().domains()) {
      for (int i = 0; i < domain.count(); i++) {
        Slot slot = take(rooms, domain.values().get(0));
        if (slot == null) {
          return null;
        }
        slots.add(slot);
      }
    }
    return leader != null && first == null ? null : new Result.Found(slots, first);
  }

  private @Nullable Slot take(HostCapacity of, String host) {
    List<String> groups = of.take(node(host), site.groupIds());
    return groups == null ? null : new Slot(node(host).name(), host, groups, false);
  }

  private NodeState node(String host) {
    return requireNonNull(nodes.get(host));
  }
}
