package dev.berth.core.queue;

import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.queue.QueueOrder.Place;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A piece of work in the scheduling queue, which may have to wait for room. */
public interface Waiter {
  Place place();

  /** Waiters with equal keys have the same needs: when one does not fit, none does. */
  default Object equivalenceKey() {
    return place().id();
  }

  /**
   * Key of the GPU part of the request. If that part fits no node, all waiters with this key are
   * skipped.
   */
  default Object gpuKey() {
    return equivalenceKey();
  }

  /**
   * Why the GPU part alone fits none of these nodes; null if it fits, or that is not known. It
   * changes nothing.
   */
  default @Nullable Blocked planGpusOnly(Collection<NodeState> nodes) {
    return null;
  }

  /**
   * Plans, and puts the plan into the ledger. Returns null once the work is done.
   *
   * @param nodes the only nodes worth looking at. A waiter may look at others too.
   */
  @Nullable Blocked attempt(Collection<NodeState> nodes);

  /** What it asks for, if it is new demand and that can be told. */
  default @Nullable Candidate candidate() {
    return null;
  }

  /**
   * What may each be enough to explain its latest try, which ended like this. The queue uses the
   * first that stands.
   */
  default List<Obstacle> obstacles(Blocked blocked) {
    return List.of();
  }

  /** Whether it could have others evicted, which no obstacle rules out. It costs little. */
  default boolean mayEvict() {
    return false;
  }

  /**
   * What other pods' affinity and spread rules go by. Waiters that are like no other need not say.
   */
  default Map<String, String> labels() {
    return Map.of();
  }

  /** How many objects say why it waits. */
  default int objects() {
    return 1;
  }

  /** Hears that it was tried, and fits nowhere. The others with its needs do not. */
  default void blocked(WaitingCondition condition) {}

  /** Shows why it waits, unless {@link #attempt} has. */
  default void tell(WaitingCondition condition) {}
}
