package dev.berth.placement;

import dev.berth.bus.Address;
import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.commands.Command;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.stream.Stream;

/** Sends the scheduler's commands to their verticles, in the order in which they were given. */
final class CommandRouter {
  /** How long commands wait for the placeholders before them to be deleted. */
  private static final Duration DELETE_TAKES = Duration.ofSeconds(2);

  private record Held(List<Command> commands, Future<?> until) {}

  private final Bus bus;

  /** By the reason of the Event that each counts. */
  private final Map<String, Counter> counters;

  private final Queue<Held> held = new ArrayDeque<>();

  /** Whether reservation has had its first batch of this term. */
  private boolean rostersSent;

  CommandRouter(Bus bus, MeterRegistry meters) {
    this.bus = bus;
    counters =
        Map.of(
            Command.Announce.BACKFILLED,
            Counter.builder("berth.backfills")
                .description(
                    "Pods and gangs that started on held GPUs, since they will end in time")
                .register(meters),
            Command.Announce.ABANDONED,
            Counter.builder("berth.preemptions.abandoned")
                .description("Preemptions that were given up")
                .register(meters),
            Command.Announce.PLACEHOLDER_BOUND,
            Counter.builder("berth.placeholders.bound")
                .description("Placeholders that something has bound to a node")
                .register(meters));
  }

  /** Drops what an earlier term has left. */
  void restart() {
    held.clear();
    rostersSent = false;
  }

  void route(List<Command> commands) {
    List<Command.ForAutoscaling> forNodes = only(Command.ForAutoscaling.class, commands);
    Future<?> written =
        forNodes.isEmpty()
            ? Future.succeededFuture()
            : bus.ask(Addresses.AUTOSCALING, forNodes, DELETE_TAKES);
    if (forNodes.stream().anyMatch(Command.ForAutoscaling::precedesRelease)) {
      held.add(new Held(commands, written.onComplete(done -> sendHeld())));
    } else {
      held.add(new Held(commands, Future.succeededFuture()));
    }
    sendHeld();
  }

  private void sendHeld() {
    while (!held.isEmpty() && held.element().until().isComplete()) {
      send(held.remove().commands());
    }
  }

  private void send(List<Command> commands) {
    List<Command.ForReservation> forGroups = only(Command.ForReservation.class, commands);
    if (!rostersSent || !forGroups.isEmpty()) {
      bus.send(Addresses.RESERVATION, forGroups);
    }
    rostersSent = true;
    send(Addresses.BINDING, only(Command.ForBinding.class, commands));
    send(Addresses.UNGATING, only(Command.ForUngating.class, commands));
    send(Addresses.DECISIONS, commands);
    only(Command.MatchResources.class, commands)
        .forEach(match -> bus.send(Addresses.GPU_RESOURCES, match.resources()));
    send(Addresses.EVICTION, only(Command.Evict.class, commands));
    send(Addresses.PREEMPTION, only(Command.ForPreemption.class, commands));
    send(Addresses.STATUS, only(Command.ForStatus.class, commands));
    for (Command.Announce event : only(Command.Announce.class, commands)) {
      Stream.ofNullable(counters.get(event.reason())).forEach(Counter::increment);
    }
  }

  private <C> void send(Address<List<C>> address, List<C> commands) {
    if (!commands.isEmpty()) {
      bus.send(address, commands);
    }
  }

  private static <C> List<C> only(Class<C> type, List<Command> commands) {
    return commands.stream().filter(type::isInstance).map(type::cast).toList();
  }
}
