package dev.berth.core.commands;

import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The commands that have been given and not yet handed to the verticles. */
public final class Outbox {
  private static final Duration REPEAT_AFTER = Duration.ofSeconds(10);

  private final Timers timers;
  private final Conditions conditions;
  private final List<Command> commands = new ArrayList<>();
  private final Set<String> sentLately = new HashSet<>();

  public Outbox(Timers timers) {
    this.timers = timers;
    conditions = new Conditions(commands::add, timers::now);
  }

  public Conditions conditions() {
    return conditions;
  }

  public void send(Command command) {
    commands.add(command);
  }

  /** Records a Warning Event. */
  public void warn(Ref subject, WaitingCondition why) {
    warn(subject, why.reason(), why.message());
  }

  public void warn(Ref subject, String reason, String message) {
    send(new Command.Announce(subject, reason, message));
  }

  /**
   * Says so if a waiter's new ledger entries are on GPUs that are held for another, since it will
   * have ended in time.
   */
  public void announceBackfill(Cluster cluster, Holder waiter, Ref subject) {
    if (waiter.policy().runTime() != null) {
      cluster
          .held()
          .backfilled(waiter, cluster.ledger().usagesOf(waiter), cluster::node)
          .ifPresent(
              start ->
                  send(
                      new Command.Announce(
                          subject,
                          Command.Announce.BACKFILLED,
                          "It starts on GPUs that are held for a larger workload, since its berth.dev/run-time ends before that is expected to start, at "
                              + start.truncatedTo(ChronoUnit.SECONDS)
                              + ". It may be evicted if it runs longer than it has declared")));
    }
  }

  /**
   * Sends a command that has no outcome, unless one with this id was sent lately. After a pause,
   * {@code review} decides whether it is still wanted.
   */
  public void sendPaced(String id, Command command, Runnable review) {
    if (sentLately.add(id)) {
      send(command);
      timers.after(
          REPEAT_AFTER,
          () -> {
            sentLately.remove(id);
            review.run();
          });
    }
  }

  public List<Command> drain() {
    List<Command> drained = List.copyOf(commands);
    commands.clear();
    return drained;
  }
}
