package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Things to do later, on a clock that is passed in. */
final class Timers {
  /** A pending action. */
  record Timer(Instant due, long order, Runnable action) {}

  private final InstantSource clock;
  private final NavigableSet<Timer> pending =
      new TreeSet<>(Comparator.comparing(Timer::due).thenComparingLong(Timer::order));
  private final Map<String, Timer> named = new HashMap<>();
  private long count;

  Timers(InstantSource clock) {
    this.clock = clock;
  }

  /**
   * How long to leave something alone after this many failures in a row: 1 s, doubling, up to a
   * minute.
   */
  static Duration rest(int failures) {
    return Duration.ofSeconds(Math.min(1L << Math.min(failures - 1, 6), 60));
  }

  Instant now() {
    return clock.instant();
  }

  Timer after(Duration delay, Runnable action) {
    Timer timer = new Timer(now().plus(delay), count++, action);
    pending.add(timer);
    return timer;
  }

  /** Sets, moves or cancels the one timer of a name. */
  void at(String name, Optional<Instant> due, Runnable action) {
    cancel(named.remove(name));
    if (due.isPresent()) {
      Runnable once =
          () -> {
            named.remove(name);
            action.run();
          };
      Timer timer = new Timer(due.get(), count++, once);
      pending.add(timer);
      named.put(name, timer);
    }
  }

  void cancel(@Nullable Timer timer) {
    if (timer != null) {
      pending.remove(timer);
    }
  }

  Optional<Instant> next() {
    return pending.isEmpty() ? Optional.empty() : Optional.of(pending.first().due());
  }

  void runDue() {
    Instant now = now();
    while (!pending.isEmpty() && !pending.first().due().isAfter(now)) {
      requireNonNull(pending.pollFirst()).action().run();
    }
  }
}
