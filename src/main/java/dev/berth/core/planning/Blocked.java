package dev.berth.core.planning;

import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.WaitingCondition;
import java.util.Set;

/**
 * A candidate does not fit.
 *
 * @param retryOn the changes that could end this, besides room on a node
 */
public record Blocked(Blocker blocker, Set<Changes.Topic> retryOn) implements Result {
  /** Any change could end this. */
  public Blocked(Blocker blocker) {
    this(blocker, Changes.Topic.ALL);
  }

  /** A change to a budget or a class could end this. */
  public static Blocked byQuota(Blocker blocker) {
    return new Blocked(blocker, Set.of(Changes.Topic.BUDGETS, Changes.Topic.CLASSES));
  }

  public WaitingCondition condition() {
    return blocker.condition();
  }
}
