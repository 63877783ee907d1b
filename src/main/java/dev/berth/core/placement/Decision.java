package dev.berth.core.placement;

import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.Changes;
import java.util.Set;

/** What becomes of a gated pod. */
public interface Decision {

  /**
   * The pod stays gated.
   *
   * @param awaits what could change this, besides room on a node
   */
  record Waits(WaitingCondition condition, Set<Changes.Topic> awaits) implements Decision {
    /** Whether a pod with the same demand and other labels might fare better. */
    boolean personal() {
      return awaits.contains(Changes.Topic.NEIGHBOURS);
    }
  }
}
