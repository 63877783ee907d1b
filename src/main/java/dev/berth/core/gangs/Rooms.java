package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.GangMarks;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Resources;
import dev.berth.core.fit.Causes;
import dev.berth.core.fit.Fit;
import dev.berth.core.fit.Misfit;
import dev.berth.core.fit.Room;
import dev.berth.core.fit.Trial;
import dev.berth.core.ledger.NodeAccount;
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
final class Rooms {
  private static final Policy TIGHTEST = new BestFit();

  /** A host that is only full still counts, so that a message can name the best domain. */
  private static final Set<Misfit.Kind> FULL =
      EnumSet.of(Misfit.Kind.SHORT, Misfit.Kind.NO_SHARE, Misfit.Kind.FULL, Misfit.Kind.KEPT);

  private final Site site;
  private final Trial trial;
  private final PodFact pod;
  private final Predicate<NodeFact> mountable;
  private final Fit fit;

  /** The node labels of which each value may have only one of the set's pods. */
  private final List<String> exclusive;

  Rooms(Site site, Trial trial, PodFact pod, Predicate<NodeFact> mountable) {
    this.site = site;
    this.trial = trial;
    this.pod = pod;
    this.mountable = mountable;
    fit = freshFit();
    exclusive = site.cluster().neighbours().keysApartFromItself(pod);
  }

  PodFact pod() {
    return pod;
  }

  /** Checks that see the pods which have been put into the trial since. */
  Fit freshFit() {
    return new Fit(pod, site.cluster(), mountable, site.limitsMemory());
  }

  /** The usable hosts. Each node without room is counted among the causes. */
  Map<Host, NodeAccount> hosts(
      Collection<NodeAccount> nodes, @Nullable Rooms leader, Causes causes) {
    Map<Host, NodeAccount> hosts = new LinkedHashMap<>();
    Set<List<String>> taken = new HashSet<>();
    Set<String> hostnames = new HashSet<>();
    for (NodeAccount node : nodes) {
      List<String> path = site.path(node.name());
      if (path == null) {
        causes.add(new Misfit(Misfit.Kind.LACKS, "label " + missingLevel(node)));
        continue;
      }
      if (!hostnames.add(path.get(path.size() - 1))) {
        causes.add(new Misfit(Misfit.Kind.LACKS, "hostname label of their own"));
        continue;
      }
      Misfit misfit = fit.check(node) instanceof Misfit found ? found : null;
      int room = misfit == null ? apart(node, room(node), taken) : 0;
      OptionalInt beside = leader == null ? OptionalInt.empty() : besideLeader(node, room, leader);
      if (misfit != null) {
        causes.add(misfit);
      }
      if (misfit == null || beside.isPresent() || FULL.contains(misfit.kind())) {
        hosts.put(new Host(path, room, beside), node);
      }
    }
    return hosts;
  }

  /** Takes one pod's room on a node, and gives its groups; null if there is none. */
  @Nullable List<String> take(NodeAccount node, Supplier<String> groupIds) {
    if (!(fit.check(node) instanceof Room room)) {
      return null;
    }
    List<String> groups = TIGHTEST.offer(room, pod.demand()).groups(pod.demand(), groupIds);
    trial.hold(pod.demand(), node.name(), groups);
    return groups;
  }

  private int room(NodeAccount node) {
    Demand demand = pod.demand();
    if (demand.share() != null) {
      // Card by card, by doing what seating will do.
      int mark = trial.mark();
      int room = 0;
      while (room < GangMarks.MAX_SIZE && takeUnnamed(node)) {
        room++;
      }
      trial.backTo(mark);
      return room;
    }
    Resources kept = fit.keptOn(node);
    long room = demand.hostPorts().isEmpty() ? GangMarks.MAX_SIZE : 1;
    for (Map.Entry<String, Long> request : demand.requests().amounts().entrySet()) {
      long free = node.free(request.getKey()) - kept.get(request.getKey());
      room = Math.min(room, free / request.getValue());
    }
    return fit.check(node) instanceof Room ? (int) room : 0;
  }

  private boolean takeUnnamed(NodeAccount node) {
    Iterator<Integer> numbers = Stream.iterate(0, number -> number + 1).iterator();
    return take(node, () -> "trial-" + trial.mark() + "-" + numbers.next()) != null;
  }

  private OptionalInt besideLeader(NodeAccount node, int room, Rooms leader) {
    int mark = trial.mark();
    OptionalInt beside =
        leader.takeUnnamed(node) ? OptionalInt.of(Math.min(room, room(node))) : OptionalInt.empty();
    trial.backTo(mark);
    return beside;
  }

  /** What is left of a room once the set's anti-affinity to itself is kept. */
  private int apart(NodeAccount node, int room, Set<List<String>> taken) {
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

  private String missingLevel(NodeAccount node) {
    return site.topology().levels().stream()
        .filter(level -> !node.node().labels().containsKey(level))
        .findFirst()
        .orElseThrow();
  }
}
