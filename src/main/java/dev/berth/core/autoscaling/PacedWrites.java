package dev.berth.core.autoscaling;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Command;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sends each object's write once, and again only after the watch has had time to show it, or after
 * a back-off.
 */
final class PacedWrites {
  private static final Duration WATCH_TAKES = Duration.ofSeconds(5);

  private static final class Write {
    Command.ForAutoscaling command;
    int inFlight;
    Instant next = Instant.MAX;
    int failures;
    @Nullable String failure;

    Write(Command.ForAutoscaling command) {
      this.command = command;
    }
  }

  private final Timers timers;
  private final Consumer<Command> out;
  private final Map<String, Write> writes = new HashMap<>();

  PacedWrites(Timers timers, Consumer<Command> out) {
    this.timers = timers;
    this.out = out;
  }

  void send(String name, Command.ForAutoscaling command) {
    Write write = writes.get(name);
    if (write == null || !write.command.equals(command) || !timers.now().isBefore(write.next)) {
      write = writes.computeIfAbsent(name, unused -> new Write(command));
      write.command = command;
      write.inFlight++;
      write.next = Instant.MAX;
      out.accept(command);
    }
  }

  void ended(String name, @Nullable String failure) {
    Write write = requireNonNull(writes.get(name));
    write.failure = failure;
    write.failures = failure == null ? 0 : write.failures + 1;
    if (--write.inFlight == 0) {
      write.next =
          timers.now().plus(failure == null ? WATCH_TAKES : Timers.backoff(write.failures));
    }
  }

  /** Forgets the writes that were due again and have not been sent again. */
  void sweep() {
    writes.values().removeIf(write -> !timers.now().isBefore(write.next));
  }

  /** The latest command for each object that the watch may have yet to show. */
  Map<String, Command.ForAutoscaling> recent() {
    return writes.entrySet().stream()
        .collect(Collectors.toMap(Map.Entry::getKey, each -> each.getValue().command));
  }

  boolean anyInFlight(Class<? extends Command> kind) {
    return writes.values().stream()
        .anyMatch(write -> write.inFlight > 0 && kind.isInstance(write.command));
  }

  Optional<String> failure(String name) {
    return Optional.ofNullable(writes.get(name)).map(write -> write.failure);
  }

  long failing() {
    return writes.values().stream().filter(write -> write.failure != null).count();
  }

  Stream<Instant> deadlines() {
    return writes.values().stream().filter(write -> write.inFlight == 0).map(write -> write.next);
  }
}
