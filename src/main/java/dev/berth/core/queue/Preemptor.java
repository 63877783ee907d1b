package dev.berth.core.queue;

import dev.berth.core.model.Holder;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import java.util.List;

/** Makes room for waiters that fit nowhere. */
public interface Preemptor {
  /**
   * Hears that a waiter does not fit. Returns why it waits, which is {@code Preempting} while room
   * is kept for it.
   *
   * @param ways what it could start with, the most wanted first
   */
  Blocked blocked(List<Candidate> ways, Blocked blocked);

  /** Whether a search for victims could find any. It costs little. */
  boolean mayEvict(Holder waiter);

  /** Hears that a gang has got its room, or no longer asks for any. */
  void forget(String gang);
}
