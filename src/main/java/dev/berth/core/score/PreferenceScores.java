package dev.berth.core.score;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Neighbours;
import dev.berth.core.filter.Room;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.model.Share;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodTerm;
import dev.berth.core.model.pod.Preferences;
import dev.berth.core.model.pod.Spread;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Scores nodes by what a pod prefers. Each of kube-scheduler's four plugins for that gives 0 to 100
 * among the nodes that fit, and they have its default weights.
 */
public record PreferenceScores(PodFact pod, Cluster cluster) {
  private static final int BEST = 100;
  private static final int TAINT_WEIGHT = 3;
  private static final int WEIGHT = 2;

  /** Whether no node could be preferred to this one, whatever the others are. */
  public boolean indifferentTo(NodeState node) {
    return preferences().equals(Preferences.NONE) && untolerated(node.node()) == 0;
  }

  /** Those of these nodes that score best. */
  public List<NodeState> best(List<NodeState> nodes) {
    if (nodes.stream().allMatch(this::indifferentTo)) {
      return nodes;
    }
    List<NodeFact> facts = nodes.stream().map(NodeState::node).toList();
    long[] taints = scaled(facts.stream().mapToLong(this::untolerated).toArray(), false);
    long[] toNodes = scaled(facts.stream().mapToLong(this::nodeAffinity).toArray(), false);
    long[] toPods = scaled(podAffinity(facts), true);
    long[] spread = spread(facts);
    long[] total = new long[nodes.size()];
    Arrays.setAll(
        total,
        i -> TAINT_WEIGHT * (BEST - taints[i]) + WEIGHT * (toNodes[i] + toPods[i] + spread[i]));
    long best = LongStream.of(total).max().orElseThrow();
    return IntStream.range(0, total.length)
        .filter(i -> total[i] == best)
        .mapToObj(nodes::get)
        .toList();
  }

  /**
   * A node's room without the shared GPUs of pods that this one would rather be apart from, if
   * enough are left.
   */
  public Room apart(Room room) {
    Share share = pod.demand().share();
    if (share == null || preferences().equals(Preferences.NONE)) {
      return room;
    }
    Set<String> avoided =
        room.node().usages().stream()
            .filter(usage -> avoids(cluster.neighbours().get(usage.id())))
            .flatMap(usage -> usage.groups().stream())
            .collect(Collectors.toSet());
    List<SharedGpu> others =
        room.joinable().stream().filter(gpu -> !avoided.contains(gpu.id())).toList();
    return others.size() + room.openable() < share.devices()
        ? room
        : new Room(room.node(), others, room.openable());
  }

  private boolean avoids(Neighbours.@Nullable Resident other) {
    if (other == null || other.terminating()) {
      return false;
    }
    return preferences().pods().stream()
            .anyMatch(
                each ->
                    each.weight() < 0
                        && cluster
                            .neighbours()
                            .matches(each.term(), other.namespace(), other.labels()))
        || (other.namespace().equals(pod.ref().namespace())
            && preferences().spread().stream()
                .anyMatch(each -> each.pods().matches(other.labels())));
  }

  private long untolerated(NodeFact node) {
    List<Toleration> tolerations = pod.demand().nodeRules().tolerations();
    return node.softTaints().isEmpty()
        ? 0
        : node.softTaints().stream().filter(taint -> !taint.toleratedBy(tolerations)).count();
  }

  private long nodeAffinity(NodeFact node) {
    return preferences().nodes().stream()
        .filter(each -> each.term().matches(node))
        .mapToLong(Preferences.Weighted::weight)
        .sum();
  }

  /** Each matching pod adds a term's weight to all nodes of its domain. */
  private long[] podAffinity(List<NodeFact> nodes) {
    long[] scores = new long[nodes.size()];
    for (Preferences.Weighted<PodTerm> each : preferences().pods()) {
      String key = each.term().topologyKey();
      Map<String, Long> perDomain = new HashMap<>();
      for (Map.Entry<String, Long> pods : cluster.neighbours().count(each.term()).entrySet()) {
        NodeFact node = cluster.nodeFact(pods.getKey());
        String domain = node == null ? null : node.labels().get(key);
        if (domain != null) {
          Sums.add(perDomain, domain, pods.getValue() * each.weight());
        }
      }
      Arrays.setAll(
          scores, i -> scores[i] + perDomain.getOrDefault(nodes.get(i).labels().get(key), 0L));
    }
    return scores;
  }

  /**
   * Fewer matching pods are better, and count for more among many domains. A node that lacks a key
   * gets nothing.
   */
  private long[] spread(List<NodeFact> nodes) {
    List<Spread> constraints = preferences().spread();
    int[] counted =
        IntStream.range(0, nodes.size())
            .filter(
                i ->
                    constraints.stream()
                        .allMatch(each -> nodes.get(i).labels().containsKey(each.topologyKey())))
            .toArray();
    double[] crowding = new double[nodes.size()];
    for (Spread each : constraints) {
      IntFunction<@Nullable String> domain = i -> nodes.get(i).labels().get(each.topologyKey());
      Map<String, Long> pods =
          cluster.neighbours().countPerDomain(each, constraints, pod, cluster.nodes());
      double weight = Math.log(IntStream.of(counted).mapToObj(domain).distinct().count() + 2.0);
      for (int i : counted) {
        crowding[i] +=
            weight * (double) pods.getOrDefault(domain.apply(i), 0L) + each.maxSkew() - 1;
      }
    }
    LongSummaryStatistics range =
        IntStream.of(counted).mapToLong(i -> Math.round(crowding[i])).summaryStatistics();
    long[] scores = new long[nodes.size()];
    for (int i : counted) {
      scores[i] =
          range.getMax() == 0
              ? BEST
              : BEST * (range.getMax() + range.getMin() - Math.round(crowding[i])) / range.getMax();
    }
    return scores;
  }

  /** From 0 to 100: between zero, or the least of them, and the greatest. */
  private static long[] scaled(long[] scores, boolean fromLeast) {
    LongSummaryStatistics range = LongStream.of(scores).summaryStatistics();
    long least = fromLeast ? range.getMin() : 0;
    return LongStream.of(scores)
        .map(
            score ->
                range.getMax() == least ? 0 : BEST * (score - least) / (range.getMax() - least))
        .toArray();
  }

  private Preferences preferences() {
    return pod.demand().podRules().preferences();
  }
}
