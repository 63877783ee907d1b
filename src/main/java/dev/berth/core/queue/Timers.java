package dev.berth.core.queue;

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
public final class Timers {
  /** A pending action. */
  public record Timer(Instant due, long order, Runnable action) {}

  private final InstantSource clock;
  private final NavigableSet<Timer> pending =
      new TreeSet<>(Comparator.comparing(Timer::due).thenComparingLong(Timer::order));
  private final Map<String, Timer> named = new HashMap<>();
  private long count;

  public Timers(InstantSource clock) {
    this.clock = clock;
  }

  /**
   * How long to leave something alone after this many failures in a row: 1 s, doubling, up to a
   * minute.
   */
  public static Duration backoff(int failures) {
    return Duration.ofSeconds(Math.min(1L << Math.min(failures - 1, 6), 60));
  }

  public Instant now() {
    return clock.instant();
  }

  public Timer after(Duration delay, Runnable action) {
    Timer timer = new Timer(now().plus(delay), count++, action);
    pending.add(timer);
    return timer;
  }

  /** Sets or moves the one timer of a name. */
  public void at(String name, Instant due, Runnable action) {
    at(name, Optional.of(due), action);
  }

  /** The same; with no time, it cancels that timer. */
  public void at(String name, Optional<Instant> due, Runnable action) {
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

  public void cancel(@Nullable Timer timer) {
    if (timer != null) {
      pending.remove(timer);
    }
  }

  public Optional<Instant> next() {
    return pending.isEmpty() ? Optional.empty() : Optional.of(pending.first().due());
  }

  public void runDue() {
    Instant now = now();
    while (!pending.isEmpty() && !pending.first().due().isAfter(now)) {
      requireNonNull(pending.pollFirst()).action().run();
    }
  }
}
