package dev.berth.core.placement;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.Notice;
import dev.berth.core.ledger.Changes;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What becomes of a gated pod. */
public sealed interface Decision {
  /**
   * The pod may go.
   *
   * @param node its node, or null if another scheduler chooses that
   * @param groups one group per shared device
   * @param gpuMib the size of the node's GPUs
   */
  record Placed(@Nullable String node, List<String> groups, long gpuMib, List<Charge> charges)
      implements Decision {}

  /**
   * The pod stays gated.
   *
   * @param awaits what could change this, besides room on a node
   */
  record Waits(Notice notice, Set<Changes.Topic> awaits) implements Decision {
    /** Whether a pod with the same demand and other labels might fare better. */
    boolean personal() {
      return awaits.contains(Changes.Topic.NEIGHBOURS);
    }
  }
}
