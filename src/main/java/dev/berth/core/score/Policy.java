package dev.berth.core.score;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Room;
import dev.berth.core.model.cluster.DemandHistogram;
import dev.berth.core.model.pod.Demand;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Chooses among what fits. A policy never turns a pod away. */
public interface Policy {
  /**
   * The best way to place a demand on a node that has room for it. Until the next {@link #prepare},
   * that depends on nothing but the node and the demand.
   */
  Offer offer(Room room, Demand demand);

  /** Whether it goes by the histogram of pods. */
  default boolean learns() {
    return false;
  }

  /** Takes in a histogram, or a change to the nodes that its pods may be tied to. */
  default void prepare(List<DemandHistogram.Entry> histogram, Cluster cluster) {}

  /** The policies by the name that the configuration uses. */
  static Map<String, Supplier<Policy>> byName() {
    return Map.of(
        "tight", Tight::new, "best-fit", BestFit::new, "spread", Spreading::new, "fgd", Fgd::new);
  }
}
