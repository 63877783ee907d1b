package dev.berth.core.explain;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Limits;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Says which waiters compete: for the GPUs of a node that both could use, or for a limit that one
 * of them is at.
 */
final class Rivals {
  /** What decides where a pod could ever go. */
  private record Wish(NodeRules rules, @Nullable String className, Set<String> resources) {}

  /**
   * The nodes that a wish allows. There is one for each wish, so that comparing two costs little.
   */
  private static final class Reach {
    final Set<String> resources;
    final BitSet nodes = new BitSet();

    Reach(Set<String> resources) {
      this.resources = resources;
    }

    boolean meets(Reach other) {
      return equals(other)
          ? !resources.isEmpty()
          : nodes.intersects(other.nodes) && !Collections.disjoint(resources, other.resources);
    }
  }

  /** One limit of one budget. */
  private record Cap(String budget, String counter) {}

  /** Waiters with equal profiles have the same rivals. */
  private record Profile(Set<Reach> wishes, List<String> budgets, Set<Cap> blockedBy) {}

  private final Cluster cluster;
  private final List<NodeState> nodes;
  private final List<WaitingList.Entry> queue;
  private final Map<Wish, Reach> reach = new HashMap<>();

  Rivals(Cluster cluster, List<WaitingList.Entry> queue) {
    this.cluster = cluster;
    this.queue = queue;
    nodes = List.copyOf(cluster.nodes());
  }

  /** Those that are served before a waiter, and compete with it. */
  List<WaitingList.Entry> ahead(WaitingList.Entry waiter) {
    Profile own = profile(waiter);
    return queue.subList(0, queue.indexOf(waiter)).stream()
        .filter(other -> competes(profile(other), own))
        .toList();
  }

  /** By uid, one more than how many are ahead, for the waiters that pass a test. */
  Map<String, Integer> positions(Predicate<WaitingList.Entry> wanted) {
    Map<Profile, Integer> earlier = new HashMap<>();
    Map<String, Integer> positions = new HashMap<>();
    for (WaitingList.Entry waiter : queue) {
      Profile own = profile(waiter);
      if (wanted.test(waiter)) {
        positions.put(
            waiter.holder().uid(),
            1
                + earlier.entrySet().stream()
                    .filter(other -> competes(other.getKey(), own))
                    .mapToInt(Map.Entry::getValue)
                    .sum());
      }
      earlier.merge(own, 1, Integer::sum);
    }
    return positions;
  }

  private boolean competes(Profile other, Profile own) {
    for (Reach theirs : other.wishes()) {
      for (Reach ours : own.wishes()) {
        if (theirs.meets(ours)) {
          return true;
        }
      }
      for (Cap cap : own.blockedBy()) {
        if (other.budgets().contains(cap.budget()) && countsUnder(theirs, cap.counter())) {
          return true;
        }
      }
    }
    return false;
  }

  private boolean countsUnder(Reach wish, String counter) {
    ClassSpec gpuClass =
        counter.startsWith(Limits.CLASS_PREFIX)
            ? cluster.classes().spec(counter.substring(Limits.CLASS_PREFIX.length()))
            : null;
    return gpuClass == null
        ? wish.resources.contains(counter)
            || (counter.equals(Limits.TOTAL) && !wish.resources.isEmpty())
        : wish.resources.contains(gpuClass.resource())
            && wish.nodes.stream()
                .anyMatch(node -> cluster.classes().matches(gpuClass, nodes.get(node).name()));
  }

  private Profile profile(WaitingList.Entry waiter) {
    Quota quota = cluster.quota(waiter.holder().tenant());
    List<Charge> least =
        quota.chain().isEmpty()
            ? List.of()
            : Charge.merged(
                waiter.demands().stream()
                    .flatMap(demand -> cluster.pricing().atLeast(demand).stream()));
    return new Profile(
        waiter.demands().stream().map(this::wish).map(this::reach).collect(Collectors.toSet()),
        quota.chain().budgets().stream().map(budget -> budget.spec().name()).toList(),
        quota.overLimits(least, List.of()).stream()
            .map(over -> new Cap(over.budget(), Limits.counterOf(over.key())))
            .collect(Collectors.toSet()));
  }

  private Wish wish(Demand demand) {
    return new Wish(
        demand.nodeRules(),
        demand.className(),
        demand.share() != null
            ? Set.of(Resources.GPU)
            : demand.requests().amounts().keySet().stream()
                .filter(cluster.pricing()::isGpu)
                .collect(Collectors.toSet()));
  }

  private Reach reach(Wish wish) {
    return reach.computeIfAbsent(
        wish,
        unused -> {
          Reach reached = new Reach(wish.resources());
          IntStream.range(0, nodes.size())
              .filter(node -> reaches(wish, nodes.get(node)))
              .forEach(reached.nodes::set);
          return reached;
        });
  }

  /** A cordon or a fault passes, and those that wait for its end then compete. */
  private boolean reaches(Wish wish, NodeState node) {
    ClassSpec gpuClass = wish.className() == null ? null : cluster.classes().spec(wish.className());
    return wish.resources().stream().anyMatch(resource -> node.allocatable(resource) > 0)
        && wish.rules().selects(node.node())
        && (wish.className() == null
            || (gpuClass != null && cluster.classes().matches(gpuClass, node.name())))
        && node.node().taints().stream()
            .allMatch(
                taint ->
                    taint.repeatsHealth()
                        || taint.toleratedBy(wish.rules().tolerations())
                        || (gpuClass != null && taint.toleratedBy(gpuClass.tolerations())));
  }
}
