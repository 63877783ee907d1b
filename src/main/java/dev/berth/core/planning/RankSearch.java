package dev.berth.core.planning;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.NodeFilter;
import dev.berth.core.filter.Room;
import dev.berth.core.filter.Simulation;
import dev.berth.core.filter.Volumes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Key;
import dev.berth.core.model.Reason;
import dev.berth.core.model.gang.Assignment;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.TopologyGoal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the slots of a set whose pods have volumes or rules of their own, pod by pod, and leaves
 * them in the simulation. The leader is first in the plan.
 *
 * <p>The pods with the fewest hosts to choose from go first, and none is moved again, so it can
 * miss a way.
 */
final class RankSearch {
  /** One pod, real or yet to be made. The position is that of its slot in the plan. */
  private record Rank(int position, PodSet set, PodFact pod) {}

  private final Planners planners;
  private final Simulation simulation;
  private final Volumes volumes;
  private final PodSet set;
  private final Set<NodeState> forLeader;
  private final List<Rank> ranks = new ArrayList<>();
  private final int leaders;

  RankSearch(
      Planners planners,
      Simulation simulation,
      PodSet set,
      @Nullable PodSet leader,
      Set<NodeState> forLeader) {
    this.planners = planners;
    this.simulation = simulation;
    this.set = set;
    this.forLeader = forLeader;
    volumes = simulation.cluster().volumes();
    leaders = leader == null ? 0 : 1;
    Stream.concat(Stream.ofNullable(leader), Stream.of(set))
        .forEach(
            each ->
                each.planned()
                    .forEach(rank -> ranks.add(new Rank(ranks.size(), each, pod(each, rank)))));
  }

  /** Whether each pod can go to its slot of a plan that is in the simulation. */
  boolean suits(Plan plan) {
    for (Rank rank : ranks) {
      NodeState node =
          requireNonNull(simulation.cluster().node(plan.usages().get(rank.position()).node()));
      if (filter(rank).checkNode(node.node()) != null) {
        return false;
      }
      mount(rank, node);
    }
    return true;
  }

  Result among(Collection<NodeState> nodes) {
    int start = simulation.mark();
    for (Rank rank : ranks) {
      if (volumes.reach(rank.pod()) instanceof Volumes.Reach.Unknown unknown) {
        return new Blocked(Reason.VOLUME_NOT_READY.because(unknown.why()));
      }
      // So that two pods which name one ReadWriteOncePod claim are found out.
      simulation.mount("rank/" + simulation.mark(), Volumes.Mounts.of(rank.pod(), "", true));
    }
    simulation.backTo(start);
    List<NodeState> hosts =
        nodes.stream()
            .filter(node -> planners.topology().missingLabel(node.node(), set.goal()).isEmpty())
            .sorted(Comparator.comparing(this::path, Assignment.VALUE_ORDER))
            .toList();
    List<List<NodeState>> choices = new ArrayList<>();
    for (Rank rank : ranks) {
      NodeFilter filter = filter(rank);
      List<NodeState> own =
          hosts.stream()
              .filter(
                  node ->
                      (rank.position() >= leaders || forLeader.contains(node))
                          && filter.hasRoom(node)
                          && filter.checkNode(node.node()) == null)
              .toList();
      if (own.isEmpty()) {
        return new Blocked(
            Reason.NODE_AFFINITY.because(
                "no host with room suits the volumes and the node selector of " + name(rank)));
      }
      choices.add(own);
    }
    List<Rank> order =
        ranks.stream()
            .sorted(Comparator.comparingInt(rank -> choices.get(rank.position()).size()))
            .toList();
    TopologyGoal goal = set.goal();
    int narrowest = goal.mode() == TopologyGoal.Mode.UNCONSTRAINED ? 0 : goal.level() + 1;
    for (int depth = narrowest;
        depth >= (goal.mode() == TopologyGoal.Mode.REQUIRED ? narrowest : 0);
        depth--) {
      int length = depth;
      for (List<String> domain :
          choices.get(order.get(0).position()).stream()
              .map(node -> path(node).subList(0, length))
              .distinct()
              .toList()) {
        Plan plan = within(domain, order, choices);
        if (plan != null) {
          return plan;
        }
        simulation.backTo(start);
      }
    }
    return new Blocked(
        Reason.NODE_AFFINITY.because(
            "there is room for its pods, and Berth found no hosts%s that suit the volumes and the rules of each"
                .formatted(
                    goal.mode() == TopologyGoal.Mode.REQUIRED
                        ? " in one " + planners.topology().noun(goal.level())
                        : "")));
  }

  private @Nullable Plan within(
      List<String> domain, List<Rank> order, List<List<NodeState>> choices) {
    TopologyGoal.Slices slices = set.goal().slices();
    Map<Integer, List<String>> ofSlice = new HashMap<>();
    Map<Integer, Usage> slots = new TreeMap<>();
    Deque<Rank> left = new ArrayDeque<>(order);
    // One that must be near another pod of the gang gets a second turn, after the rest.
    for (int turn = 0; !left.isEmpty(); turn++) {
      Rank rank = left.remove();
      int slice = slices == null ? 0 : rank.position() / slices.size();
      List<String> scope = ofSlice.getOrDefault(slice, domain);
      NodeFilter filter = filter(rank);
      NodeState host =
          choices.get(rank.position()).stream()
              .filter(
                  node ->
                      path(node).subList(0, scope.size()).equals(scope)
                          && filter.check(node) instanceof Room)
              .filter(
                  node ->
                      slices == null
                          || ofSlice.containsKey(slice)
                          || !slices.exclusive()
                          || !ofSlice.containsValue(path(node).subList(0, slices.level() + 1)))
              .findFirst()
              .orElse(null);
      if (host == null
          && (turn >= order.size() || rank.pod().demand().podRules().affinity().isEmpty())) {
        return null;
      }
      if (host == null) {
        left.add(rank);
        continue;
      }
      HostCapacity capacity =
          new HostCapacity(planners.topology(), simulation, asking(rank), any -> true);
      slots.put(rank.position(), requireNonNull(capacity.take(host, planners.groupIds())));
      capacity.addResident(host);
      mount(rank, host);
      if (slices != null) {
        ofSlice.put(slice, path(host).subList(0, slices.level() + 1));
      }
    }
    return new Plan(List.copyOf(slots.values()));
  }

  /**
   * A pod that does not exist yet gets the claims of its rank: those that are left from before, and
   * else new ones.
   */
  private PodFact pod(PodSet own, int rank) {
    PodFact real = own.pods().get(rank);
    if (real != null) {
      return real;
    }
    List<String> names = new ArrayList<>(own.demand().volumeClaims());
    for (VolumeClaimFact template : own.claims()) {
      String stem = template.key().name();
      Key key =
          new Key(
              template.key().namespace(),
              (stem.contains("/") ? own.name() + "/" : "") + stem + (rank + own.offset()));
      if (!volumes.exists(key)) {
        volumes.planned(template, key).ifPresent(simulation::add);
      }
      if (volumes.exists(key)) {
        names.add(key.name());
      }
    }
    return own.sample().as(own.sample().holder(), own.demand().mounting(names));
  }

  /** The set's sample, with this pod's labels and rules. Its volumes are judged apart. */
  private static PodFact asking(Rank rank) {
    PodFact sample = rank.set().sample();
    Demand own = rank.pod().demand();
    return sample
        .as(
            sample.holder(),
            sample.demand().with(own.nodeRules(), own.podRules()).mounting(List.of()))
        .labelled(rank.pod().labels());
  }

  private NodeFilter filter(Rank rank) {
    return new NodeFilter(asking(rank), simulation.cluster(), volumes.reach(rank.pod()));
  }

  private void mount(Rank rank, NodeState node) {
    simulation.mount("rank/" + simulation.mark(), Volumes.Mounts.of(rank.pod(), node.name(), true));
  }

  private List<String> path(NodeState node) {
    return requireNonNull(planners.topology().path(node.node()));
  }

  private String name(Rank rank) {
    int number = rank.set().planned().get(Math.max(0, rank.position() - leaders));
    return rank.set().pods().containsKey(number)
        ? rank.pod().ref().phrase()
        : "its pod of rank " + number;
  }
}
