package dev.berth.core.planning;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.FilterFailure.Kind;
import dev.berth.core.filter.FilterFailures;
import dev.berth.core.filter.Neighbours;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.filter.Room;
import dev.berth.core.filter.Simulation;
import dev.berth.core.filter.Volumes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Resources;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.score.BestFit;
import dev.berth.core.score.Policy;
import dev.berth.core.topology.Host;
import dev.berth.core.topology.Topology;
import dev.berth.core.topology.TopologyGoal;
import java.util.Collection;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How many pods of one set each host can take, as a simulation stands. */
final class HostCapacity {
  private static final Policy TIGHTEST = new BestFit();

  /** A host that is only full still counts, so that a message can name the best domain. */
  private static final Set<Kind> FULL =
      EnumSet.of(
          Kind.SHORT,
          Kind.DEVICES_IN_USE,
          Kind.DEVICES_PROMISED,
          Kind.DEVICES_PENDING,
          Kind.NO_SHARE,
          Kind.FULL,
          Kind.HELD,
          Kind.KEPT);

  private final Topology topology;
  private final Simulation simulation;
  private final PodFact pod;
  private final Volumes.Reach volumes;
  private final NodeFilter filter;

  /** The node labels of which each value may have only one of the set's pods. */
  private final List<String> exclusive;

  private final Predicate<NodeState> allowed;

  HostCapacity(
      Topology topology, Simulation simulation, PodFact pod, Predicate<NodeState> allowed) {
    this.allowed = allowed;
    this.topology = topology;
    this.simulation = simulation;
    this.pod = pod;
    Volumes.Reach shared = simulation.cluster().volumes().reach(pod);
    // RankSearch judges each pod's volumes, and says which is not ready.
    volumes = shared instanceof Volumes.Reach.Unknown ? Volumes.Reach.ANYWHERE : shared;
    filter = freshFilter();
    exclusive = simulation.cluster().neighbours().keysApartFromItself(pod);
  }

  PodFact pod() {
    return pod;
  }

  /** Checks that see the pods which have been put into the simulation since. */
  NodeFilter freshFilter() {
    return new NodeFilter(pod, simulation.cluster(), volumes);
  }

  /** The usable hosts. Each node without room is counted among the causes. */
  Map<Host, NodeState> hosts(
      Collection<NodeState> nodes,
      TopologyGoal goal,
      @Nullable HostCapacity leader,
      FilterFailures failures) {
    Map<Host, NodeState> hosts = new LinkedHashMap<>();
    Set<List<String>> taken = new HashSet<>();
    Set<String> hostnames = new HashSet<>();
    for (NodeState node : nodes) {
      Optional<String> missing = topology.missingLabel(node.node(), goal);
      if (missing.isPresent()) {
        failures.add(new FilterFailure(Kind.LACKS, "label " + missing.get()));
        continue;
      }
      List<String> path = requireNonNull(topology.path(node.node()));
      if (!hostnames.add(path.get(path.size() - 1))) {
        failures.add(new FilterFailure(Kind.LACKS, "hostname label of their own"));
        continue;
      }
      FilterFailure failure = filter.check(node) instanceof FilterFailure found ? found : null;
      int room = failure == null ? apart(node, room(node), taken) : 0;
      OptionalInt beside = leader == null ? OptionalInt.empty() : besideLeader(node, room, leader);
      if (failure != null) {
        failures.add(failure);
      }
      if (failure == null || beside.isPresent() || FULL.contains(failure.kind())) {
        hosts.put(new Host(path, room, beside), node);
      }
    }
    return hosts;
  }

  /** Takes one pod's room on a node, and charges nobody; null if there is no room. */
  @Nullable Usage take(NodeState node, Supplier<String> groupIds) {
    if (!allowed.test(node) || !(filter.check(node) instanceof Room room)) {
      return null;
    }
    List<String> groups = TIGHTEST.offer(room, pod.demand()).groups(pod.demand(), groupIds);
    String id = "planned/" + simulation.mark();
    Usage usage = Usage.planned(id, Holder.NOBODY, pod.demand(), node.name(), groups, List.of());
    simulation.add(usage);
    return usage;
  }

  /** Puts one pod on a node, for affinity and spread rules. */
  void addResident(NodeState node) {
    simulation.setResident(
        "planned/" + simulation.mark(), Neighbours.Resident.of(pod, node.name()));
  }

  private int room(NodeState node) {
    Demand demand = pod.demand();
    if (demand.share() != null
        || (node.published() != null
            && (demand.requests().hasDevices() || !demand.devices().isEmpty()))) {
      // Shares and DRA devices are counted by placing them one by one, as the plan will.
      int mark = simulation.mark();
      int room = 0;
      while (room < GangMarks.MAX_SIZE && takeUnnamed(node)) {
        room++;
      }
      simulation.backTo(mark);
      return room;
    }
    Resources held = filter.heldOn(node);
    long room = demand.hostPorts().isEmpty() ? GangMarks.MAX_SIZE : 1;
    for (Map.Entry<String, Long> request : demand.requests().amounts().entrySet()) {
      long free = node.free(request.getKey()) - held.get(request.getKey());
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
}
