package dev.berth.core.gangs;

import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Holder;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.queue.Obstacle;
import dev.berth.core.queue.Preemptor;
import dev.berth.core.queue.QueueOrder;
import dev.berth.core.queue.Waiter;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A gang in the queue. Its pass shows for itself why it waits. */
record GangWaiter(
    QueueOrder.Place place,
    Gang gang,
    Holder holder,
    int objects,
    Supplier<Set<Changes.Topic>> pass,
    GangCache gangs,
    Preemptor preemptor)
    implements Waiter {
  /** What planning a gang costs, against writing one object. */
  static final int PLANNING = 4;

  @Override
  public @Nullable Blocked attempt(Collection<NodeState> nodes) {
    gang.obstacles = List.of();
    Set<Changes.Topic> retryOn = pass.get();
    return retryOn.isEmpty() ? null : new Blocked(WaitingCondition.NONE, retryOn);
  }

  @Override
  public @Nullable Candidate candidate() {
    return gangs.candidate(gang);
  }

  @Override
  public List<Obstacle> obstacles(Blocked blocked) {
    return gang.obstacles;
  }

  @Override
  public boolean mayEvict() {
    return preemptor.mayEvict(holder);
  }
}
