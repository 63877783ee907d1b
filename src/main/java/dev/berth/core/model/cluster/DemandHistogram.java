package dev.berth.core.model.cluster;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What has been learnt about the pods that come.
 *
 * @param active the weights that decisions rest on. They change seldom, so that scores can be kept.
 * @param seen the weights as of the latest pod
 * @param untilReview how many more pods until the two are compared
 */
public record DemandHistogram(List<Entry> active, List<Entry> seen, int untilReview) {
  public static final DemandHistogram NONE = new DemandHistogram(List.of(), List.of(), 1);

  /**
   * What a pod asks for, as far as packing cares.
   *
   * @param cards how many GPUs it uses
   * @param milli how much of each
   * @param where the nodes that it accepts; none for all
   */
  public record Shape(
      long cpu, int cards, int milli, List<NodeTerm> where, @Nullable String className) {
    public long gpuMilli() {
      return (long) cards * milli;
    }

    /** Whether some nodes may never take it, however empty they are. */
    public boolean tied() {
      return !where.isEmpty() || className != null || cards > 1;
    }
  }

  /**
   * One shape.
   *
   * @param weight how many pods had it, with older ones counting less
   * @param memory their mean request
   */
  public record Entry(Shape shape, double weight, double memory) {}
}
