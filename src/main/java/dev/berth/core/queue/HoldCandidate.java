package dev.berth.core.queue;

import dev.berth.core.planning.Candidate;
import dev.berth.core.queue.QueueOrder.Place;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A waiter that needs several GPUs at once, so that smaller ones could pass it for ever. */
public interface HoldCandidate {
  Place place();

  /** Waiters with equal keys have the same needs. */
  Object equivalenceKey();

  /** What it asks for now; null if that cannot be told. */
  @Nullable Candidate candidate();

  /** Stores the nodes of its hold, or that it has none, and has it tried again. */
  void holdChanged(List<String> nodes);
}
