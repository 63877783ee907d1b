package dev.berth.core.packing;

import dev.berth.core.facts.Demand;
import dev.berth.core.fit.Room;
import java.util.Map;
import java.util.function.Supplier;

/** Chooses among what fits. A policy never turns a pod away. */
public interface Policy {
  /** The best way to seat a demand on a node that has room for it. */
  Offer offer(Room room, Demand demand);

  /** The policies by the name that the configuration uses. */
  static Map<String, Supplier<Policy>> byName() {
    return Map.of("best-fit", BestFit::new);
  }
}
