package dev.berth.core.queue;

import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.queue.QueueOrder.Place;
import java.util.Collection;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Work that is like no other, and that shows for itself why it waits.
 *
 * @param work returns the changes on which to try again, besides room on a node; none once it is
 *     done
 * @param asks gives what it asks for, if it is new demand
 */
public record Task(
    Place place, Supplier<Set<Changes.Topic>> work, Supplier<@Nullable Candidate> asks)
    implements Waiter {
  public Task(Place place, Supplier<Set<Changes.Topic>> work) {
    this(place, work, () -> null);
  }

  public static Task once(Place place, Runnable work) {
    return new Task(
        place,
        () -> {
          work.run();
          return Set.of();
        });
  }

  /** Work that is tried again on any change, until it returns true. */
  public static Task until(Place place, BooleanSupplier done) {
    return new Task(place, () -> done.getAsBoolean() ? Set.of() : Changes.Topic.ALL);
  }

  @Override
  public @Nullable Blocked attempt(Collection<NodeState> nodes) {
    Set<Changes.Topic> retryOn = work.get();
    return retryOn.isEmpty() ? null : new Blocked(WaitingCondition.NONE, retryOn);
  }

  public Task asking(Supplier<@Nullable Candidate> candidate) {
    return new Task(place, work, candidate);
  }

  @Override
  public @Nullable Candidate candidate() {
    return asks.get();
  }
}
