package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.GangMarks;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Resources;
import dev.berth.core.fit.FilterFailure;
import dev.berth.core.fit.FilterFailures;
import dev.berth.core.fit.NodeFilter;
import dev.berth.core.fit.Room;
import dev.berth.core.fit.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.packing.BestFit;
import dev.berth.core.packing.Policy;
import java.util.Collection;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How many pods of one set each host can take, as the cluster and a trial on it stand. */
final class HostCapacity {
  private static final Policy TIGHTEST = new BestFit();

  /** A host that is only full still counts, so that a message can name the best domain. */
  private static final Set<FilterFailure.Kind> FULL =
      EnumSet.of(
          FilterFailure.Kind.SHORT,
          FilterFailure.Kind.NO_SHARE,
          FilterFailure.Kind.FULL,
          FilterFailure.Kind.KEPT);

  private final Site site;
  private final Simulation simulation;
  private final PodFact pod;
  private final Predicate<NodeFact> mountable;
  private final NodeFilter filter;

  /** The node labels of which each value may have only one of the set's pods. */
  private final List<String> exclusive;

  HostCapacity(Site site, Simulation simulation, PodFact pod, Predicate<NodeFact> mountable) {
    this.site = site;
    this.simulation = simulation;
    this.pod = pod;
    this.mountable = mountable;
    filter = freshFilter();
    exclusive = site.cluster().neighbours().keysApartFromItself(pod);
  }

  PodFact pod() {
    return pod;
  }

  /** Checks that see the pods which have been put into the trial since. */
  NodeFilter freshFilter() {
    return new NodeFilter(pod, site.cluster(), mountable, site.limitsMemory());
  }

  /** The usable hosts. Each node without room is counted among the causes. */
  Map<Host, NodeState> hosts(
      Collection<NodeState> nodes, @Nullable HostCapacity leader, FilterFailures causes) {
    Map<Host, NodeState> hosts = new LinkedHashMap<>();
    Set<List<String>> taken = new HashSet<>();
    Set<String> hostnames = new HashSet<>();
    for (NodeState node : nodes) {
      List<String> path = site.path(node.name());
      if (path == null) {
        causes.add(new FilterFailure(FilterFailure.Kind.LACKS, "label " + missingLevel(node)));
        continue;
      }
      if (!hostnames.add(path.get(path.size() - 1))) {
        causes.add(new FilterFailure(FilterFailure.Kind.LACKS, "hostname label of their own"));
        continue;
      }
      FilterFailure failure = filter.check(node) instanceof FilterFailure found ? found : null;
      int room = failure == null ? apart(node, room(node), taken) : 0;
      OptionalInt beside = leader == null ? OptionalInt.empty() : besideLeader(node, room, leader);
      if (failure != null) {
        causes.add(failure);
      }
      if (failure == null || beside.isPresent() || FULL.contains(failure.kind())) {
        hosts.put(new Host(path, room, beside), node);
      }
    }
    return hosts;
  }

  /** Takes one pod's room on a node, and gives its groups; null if there is none. */
  @Nullable List<String> take(NodeState node, Supplier<String> groupIds) {
    if (!(filter.check(node) instanceof Room room)) {
      return null;
    }
    List<String> groups = TIGHTEST.offer(room, pod.demand()).groups(pod.demand(), groupIds);
    simulation.hold(pod.demand(), node.name(), groups);
    return groups;
  }

  private int room(NodeState node) {
    Demand demand = pod.demand();
    if (demand.share() != null) {
      // Card by card, by doing what seating will do.
      int mark = simulation.mark();
      int room = 0;
      while (room < GangMarks.MAX_SIZE && takeUnnamed(node)) {
        room++;
      }
      simulation.backTo(mark);
      return room;
    }
    Resources kept = filter.keptOn(node);
    long room = demand.hostPorts().isEmpty() ? GangMarks.MAX_SIZE : 1;
    for (Map.Entry<String, Long> request : demand.requests().amounts().entrySet()) {
      long free = node.free(request.getKey()) - kept.get(request.getKey());
      room = Math.min(room, free / request.getValue());
    }
    return filter.check(node) instanceof Room ? (int) room : 0;
  }

  private boolean takeUnnamed(NodeState node) {
    Iterator<Integer> numbers = Stream.iterate(0, number -> number + 1).iterator();
    return take(node, () -> "trial-" + simulation.mark() + "-" + numbers.next()) != null;
  }

  private OptionalInt besideLeader(NodeState node, int room, HostCapacity leader) {
    int mark = simulation.mark();
    OptionalInt beside =
        leader.takeUnnamed(node) ? OptionalInt.of(Math.min(room, room(node))) : OptionalInt.empty();
    simulation.backTo(mark);
    return beside;
  }

  /** What is left of a room once the set's anti-affinity to itself is kept. */
  private int apart(NodeState node, int room, Set<List<String>> taken) {
    List<List<String>> domains =
        exclusive.stream()
            .filter(node.node().labels()::containsKey)
            .map(key -> List.of(key, requireNonNull(node.node().labels().get(key))))
            .toList();
    if (domains.isEmpty()) {
      return room;
    }
    if (domains.stream().anyMatch(taken::contains)) {
      return 0;
    }
    taken.addAll(domains);
    return 1;
  }

  private String missingLevel(NodeState node) {
    return site.topology().levels().stream()
        .filter(level -> !node.node().labels().containsKey(level))
        .findFirst()
        .orElseThrow();
  }
}
