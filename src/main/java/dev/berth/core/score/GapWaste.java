package dev.berth.core.score;

import dev.berth.core.model.cluster.DemandHistogram;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * How much of a gap on a shared GPU would be wasted in the end, if all shares of a histogram were
 * packed as well as they can be.
 *
 * <p>A gap is not worth much just because some size fits it well: other gaps may want the same
 * pods. So each size gets a weight, and a way of filling a GPU is as likely as the product of its
 * shares' weights, and less the more it wastes. The weights are scaled until each size is used as
 * often as it is asked for. That solves bin packing's linear programme, with an entropy term.
 */
final class GapWaste {
  /** A way of filling that wastes this many thousandths more is e times less likely. */
  private static final double SOFTNESS = 10;

  private static final int ROUNDS = 150;

  /** A size that nobody has asked for in a long time counts as this part of all shares. */
  private static final double RAREST = 1e-6;

  private static final int WHOLE = FreeGpus.WHOLE;

  /** By a gap, the weight of leaving it as it is. */
  private static final double[] UNFILLED =
      IntStream.rangeClosed(0, WHOLE).mapToDouble(gap -> StrictMath.exp(-gap / SOFTNESS)).toArray();

  /** In thousandths of a GPU, least first. */
  private final int[] sizes;

  private final double[] weights;
  private final double[] waste;

  GapWaste(List<DemandHistogram.Entry> histogram) {
    Map<Integer, Double> asked = new TreeMap<>();
    double total = HistogramLearner.total(histogram);
    for (DemandHistogram.Entry each : histogram) {
      int milli = each.shape().milli();
      if (milli > 0 && milli < WHOLE) {
        asked.merge(
            milli, Math.max(RAREST, each.weight() / total) * each.shape().cards(), Double::sum);
      }
    }
    sizes = asked.keySet().stream().mapToInt(Integer::intValue).toArray();
    double gpus =
        asked.entrySet().stream()
            .mapToDouble(each -> each.getValue() * each.getKey() / WHOLE)
            .sum();
    double[] perGpu = asked.values().stream().mapToDouble(count -> count / gpus).toArray();
    weights = new double[sizes.length];
    Arrays.fill(weights, 1.0 / sizes.length);
    for (int round = 0; round < ROUNDS; round++) {
      scaleTowards(perGpu);
    }
    waste = Arrays.stream(fillings(UNFILLED)).map(sum -> -SOFTNESS * StrictMath.log(sum)).toArray();
  }

  /**
   * In thousandths. It is below zero for a gap that shares need so much that it saves waste
   * elsewhere.
   */
  double of(int gap) {
    return waste[gap];
  }

  private void scaleTowards(double[] perGpu) {
    double[] exactly = new double[WHOLE + 1];
    exactly[0] = 1;
    double[] before = fillings(exactly);
    double[] after = fillings(UNFILLED);
    for (int i = 0; i < sizes.length; i++) {
      double used = 0;
      for (int taken = 0; taken + sizes[i] <= WHOLE; taken++) {
        used += before[taken] * weights[i] * after[WHOLE - taken - sizes[i]];
      }
      // A small size occurs many times on one GPU, so a full step would overshoot.
      weights[i] *= StrictMath.pow(perGpu[i] / used, (double) sizes[i] / WHOLE);
    }
  }

  /** By a gap, the sum over all ways of filling it, given the weight of each rest. */
  private double[] fillings(double[] ofRest) {
    double[] sums = ofRest.clone();
    for (int gap = 1; gap <= WHOLE; gap++) {
      for (int i = 0; i < sizes.length && sizes[i] <= gap; i++) {
        sums[gap] += weights[i] * sums[gap - sizes[i]];
      }
    }
    return sums;
  }
}
