package dev.berth.core.placement;

import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import java.util.Collection;
import java.util.EnumSet;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Work that stands in no line with others, and that shows for itself why it waits. */
record Task(Rank rank, BooleanSupplier work) implements Waiter {
  private static final Decision.Waits FOR_ANY_CHANGE =
      new Decision.Waits(new WaitingCondition("", ""), EnumSet.allOf(Changes.Topic.class));

  /** Work that is done once it has had its turn. */
  static Task once(Rank rank, Runnable work) {
    return new Task(
        rank,
        () -> {
          work.run();
          return true;
        });
  }

  @Override
  public Object line() {
    return rank.id();
  }

  /** The work returns false to be tried again when the cluster has changed. */
  @Override
  public Decision.@Nullable Waits attempt(@Nullable Collection<NodeState> only) {
    return work.getAsBoolean() ? null : FOR_ANY_CHANGE;
  }

  @Override
  public void tell(WaitingCondition condition) {}
}
