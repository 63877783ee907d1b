package dev.berth.core.score;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.filter.Room;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeNumbers;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.DemandHistogram;
import dev.berth.core.model.pod.Demand;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * A policy with what it has learnt. It remembers each node's score for each recent demand, so a
 * decision scores only the nodes that have changed since the last like it.
 */
public final class Packer {
  /** Bounds the memory to about 20 MB. */
  private static final int MAX_SCORES = 1_000_000;

  /** By node number. A node without room scores infinity. */
  private static final class Scores {
    int[] versions = new int[0];
    double[] first = new double[0];
    double[] second = new double[0];
  }

  private final Policy policy;
  private final Cluster cluster;
  private final Map<Demand, Scores> scores = new LinkedHashMap<>(16, 0.75f, true);
  private HistogramLearner learner = new HistogramLearner(DemandHistogram.NONE);
  private @Nullable List<DemandHistogram.Entry> prepared;
  private long nodesPrepared;
  private long rulesScored;

  public Packer(Policy policy, Cluster cluster) {
    this.policy = policy;
    this.cluster = cluster;
  }

  public DemandHistogram histogram() {
    return learner.histogram();
  }

  public List<DemandHistogram.Entry> active() {
    return learner.active();
  }

  public void startFrom(DemandHistogram histogram) {
    learner = new HistogramLearner(histogram);
  }

  /** Returns whether the policy has a use for it. A share of memory needs its GPU's size. */
  public boolean learn(Demand demand, OptionalLong gpuMib) {
    Share share = demand.share();
    boolean useful = policy.learns() && (share == null || !share.byMemory() || gpuMib.isPresent());
    if (useful) {
      learner.learn(demand, gpuMib.orElse(1));
    }
    return useful;
  }

  /** The policy, up to date with the histogram and the nodes. */
  public Policy policy() {
    long nodes = cluster.ledger().nodeFacts() + cluster.changes().of(Changes.Topic.CLASSES);
    if (!learner.active().equals(prepared) || (policy.learns() && nodes != nodesPrepared)) {
      prepared = learner.active();
      nodesPrepared = nodes;
      policy.prepare(prepared, cluster);
      scores.clear();
    }
    return policy;
  }

  /**
   * The best node for a demand, of those that pass the checks which depend on it and the node
   * alone. Those that holds leave too little on are passed over. Null if none is left.
   */
  public @Nullable NodeState best(Demand demand, NodeFilter filter) {
    Policy ready = policy();
    NodeNumbers nodes = cluster.ledger().numbers();
    Scores kept = scoresFor(demand.ofNodeAlone(), nodes.size());
    int best = -1;
    for (int number = 0; number < nodes.size(); number++) {
      if (kept.versions[number] != nodes.version(number)) {
        kept.versions[number] = nodes.version(number);
        NodeState node = nodes.node(number);
        Offer.Score score =
            node != null && filter.checkAlone(node) instanceof Room room
                ? ready.offer(room, demand).score()
                : null;
        kept.first[number] = score == null ? Double.POSITIVE_INFINITY : score.first();
        kept.second[number] = score == null ? 0 : score.second();
      }
      if (kept.first[number] < Double.POSITIVE_INFINITY
          && (best < 0 || beats(kept, number, best))
          && !isHeldFull(filter, requireNonNull(nodes.node(number)))) {
        best = number;
      }
    }
    return best < 0 ? null : nodes.node(best);
  }

  private boolean isHeldFull(NodeFilter filter, NodeState node) {
    return !cluster.held().isEmpty()
        && !filter.heldOn(node).amounts().isEmpty()
        && filter.check(node) instanceof FilterFailure;
  }

  private boolean beats(Scores kept, int one, int other) {
    int order = Double.compare(kept.first[one], kept.first[other]);
    order = order != 0 ? order : Double.compare(kept.second[one], kept.second[other]);
    return order != 0 ? order < 0 : cluster.ledger().numbers().precedes(one, other);
  }

  private Scores scoresFor(Demand demand, int nodes) {
    long rules = cluster.changes().of(Changes.Topic.CLASSES) + cluster.backoff().revision();
    if (rules != rulesScored) {
      rulesScored = rules;
      scores.clear();
    }
    Scores kept = scores.computeIfAbsent(demand, unused -> new Scores());
    if (kept.versions.length < nodes) {
      kept.versions = Arrays.copyOf(kept.versions, nodes);
      kept.first = Arrays.copyOf(kept.first, nodes);
      kept.second = Arrays.copyOf(kept.second, nodes);
    }
    // A small cluster is charged as a larger one, for the demand itself.
    while (scores.size() > Math.max(1, MAX_SCORES / Math.max(nodes, 500))) {
      scores.remove(scores.keySet().iterator().next());
    }
    return kept;
  }
}
