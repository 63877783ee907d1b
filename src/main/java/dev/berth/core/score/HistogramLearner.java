package dev.berth.core.score;

import dev.berth.core.model.Requirement;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.DemandHistogram;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Learns the histogram from pods as they come. The same pods in the same order give the same
 * histogram.
 */
public final class HistogramLearner {
  /** A pod counts half after this many more, so that the histogram follows a change. */
  private static final double HALF_LIFE = 1000;

  private static final double FADE = Math.pow(0.5, 1 / HALF_LIFE);
  private static final int MAX_SHAPES = 256;
  private static final int MAX_PODS_PER_REVIEW = 250;

  /** The part of all pods by which the active histogram must be off before it is replaced. */
  private static final double DRIFT = 0.05;

  private List<DemandHistogram.Entry> active;
  private final Map<DemandHistogram.Shape, double[]> seen = new LinkedHashMap<>();
  private int untilReview;

  HistogramLearner(DemandHistogram start) {
    active = start.active();
    untilReview = start.untilReview();
    start
        .seen()
        .forEach(each -> seen.put(each.shape(), new double[] {each.weight(), each.memory()}));
  }

  /** The histogram of a whole list, for a policy that is to know it in advance. */
  public static DemandHistogram of(List<Demand> demands) {
    Map<DemandHistogram.Shape, List<Demand>> byShape = new LinkedHashMap<>();
    demands.forEach(
        demand -> byShape.computeIfAbsent(shape(demand, 1), s -> new ArrayList<>()).add(demand));
    List<DemandHistogram.Entry> entries = new ArrayList<>();
    byShape.forEach(
        (shape, like) ->
            entries.add(
                new DemandHistogram.Entry(
                    shape,
                    like.size(),
                    like.stream()
                        .mapToLong(each -> each.requests().get(Resources.MEMORY))
                        .average()
                        .orElse(0))));
    return new DemandHistogram(entries, entries, Integer.MAX_VALUE);
  }

  /** A share of memory is taken as it would be on a GPU of this size. */
  static DemandHistogram.Shape shape(Demand demand, long gpuMib) {
    Share share = demand.share();
    long whole = Math.min(demand.requests().get(Resources.GPU), Integer.MAX_VALUE);
    NodeRules rules = demand.nodeRules();
    List<Requirement> selector = rules.selector().requirements();
    List<NodeTerm> where =
        rules.affinity().isEmpty()
            ? selector.isEmpty() ? List.of() : List.of(new NodeTerm(selector, List.of()))
            : rules.affinity().stream()
                .map(
                    term ->
                        new NodeTerm(
                            Stream.concat(selector.stream(), term.labels().stream()).toList(),
                            term.fields()))
                .toList();
    return new DemandHistogram.Shape(
        demand.requests().get(Resources.CPU),
        share != null ? share.devices() : (int) whole,
        share != null ? FreeGpus.milli(share, gpuMib) : whole > 0 ? FreeGpus.WHOLE : 0,
        where,
        demand.className());
  }

  /** The same list until it is replaced. */
  List<DemandHistogram.Entry> active() {
    return active;
  }

  DemandHistogram histogram() {
    return new DemandHistogram(active, entries(), untilReview);
  }

  void learn(Demand demand, long gpuMib) {
    double total = 1;
    for (double[] sums : seen.values()) {
      sums[0] *= FADE;
      total += sums[0];
    }
    DemandHistogram.Shape shape = shape(demand, gpuMib);
    if (!seen.containsKey(shape) && seen.size() >= MAX_SHAPES) {
      seen.remove(
          Collections.min(seen.entrySet(), Comparator.comparingDouble(each -> each.getValue()[0]))
              .getKey());
    }
    double[] sums = seen.computeIfAbsent(shape, unused -> new double[2]);
    sums[0]++;
    sums[1] += ((double) demand.requests().get(Resources.MEMORY) - sums[1]) / sums[0];
    if (--untilReview <= 0) {
      untilReview = (int) Math.min(MAX_PODS_PER_REVIEW, 1 + total / 4);
      List<DemandHistogram.Entry> now = entries();
      if (!sizes(active).containsAll(sizes(now)) || distance(active, now) > DRIFT) {
        active = now;
      }
    }
  }

  private List<DemandHistogram.Entry> entries() {
    return seen.entrySet().stream()
        .map(
            each ->
                new DemandHistogram.Entry(each.getKey(), each.getValue()[0], each.getValue()[1]))
        .toList();
  }

  /** A size of GPU request matters however rare it is: nothing else keeps room for it. */
  private static Set<List<Integer>> sizes(List<DemandHistogram.Entry> entries) {
    return entries.stream()
        .map(each -> List.of(each.shape().cards(), each.shape().milli()))
        .collect(Collectors.toSet());
  }

  private static double distance(
      List<DemandHistogram.Entry> one, List<DemandHistogram.Entry> other) {
    Map<DemandHistogram.Shape, Double> gaps = new LinkedHashMap<>();
    double oneTotal = total(one);
    double otherTotal = total(other);
    one.forEach(each -> gaps.merge(each.shape(), each.weight() / oneTotal, Double::sum));
    other.forEach(each -> gaps.merge(each.shape(), -each.weight() / otherTotal, Double::sum));
    return gaps.values().stream().mapToDouble(Math::abs).sum() / 2;
  }

  static double total(List<DemandHistogram.Entry> entries) {
    return entries.stream().mapToDouble(DemandHistogram.Entry::weight).sum();
  }
}
