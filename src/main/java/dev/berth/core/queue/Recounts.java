package dev.berth.core.queue;

import dev.berth.core.filter.Cluster;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Goes round the waiters while the cluster changes, so that the numbers in their messages stay
 * true. Each try may rewrite an object, so they come at a bounded rate, and a round takes longer in
 * a deeper queue.
 */
final class Recounts {
  private static final Duration LEAST_PAUSE = Duration.ofSeconds(2);
  private static final Duration PAUSE_PER_OBJECT = Duration.ofMillis(40);

  private final Cluster cluster;
  private final Timers timers;
  private final Collection<EquivalenceClass> all;
  private final Deque<EquivalenceClass> round = new ArrayDeque<>();
  private final Deque<EquivalenceClass> due = new ArrayDeque<>();
  private Duration pause = LEAST_PAUSE;
  private boolean planned;
  private long beganAt;

  Recounts(Cluster cluster, Timers timers, Collection<EquivalenceClass> all) {
    this.cluster = cluster;
    this.timers = timers;
    this.all = all;
  }

  /** Sees to it that the changes so far reach every waiter. */
  void plan() {
    if (!planned && (!round.isEmpty() || (!all.isEmpty() && cluster.revision() != beganAt))) {
      planned = true;
      timers.after(pause, this::advance);
    }
  }

  /** Asks for another round, even if nothing changes. */
  void repeat() {
    beganAt = -1;
  }

  /** The next class that is due, or null. It may have lost its members. */
  @Nullable EquivalenceClass poll() {
    return due.poll();
  }

  private void advance() {
    planned = false;
    if (round.isEmpty()) {
      beganAt = cluster.revision();
      round.addAll(all);
    }
    Duration spent = Duration.ZERO;
    while (!round.isEmpty() && spent.compareTo(LEAST_PAUSE) < 0) {
      EquivalenceClass like = round.remove();
      if (!like.members.isEmpty()) {
        due.add(like);
      }
      spent =
          spent.plus(
              PAUSE_PER_OBJECT.multipliedBy(
                  like.members.stream().mapToLong(Waiter::objects).sum()));
    }
    pause = Collections.max(List.of(LEAST_PAUSE, spent));
  }
}
