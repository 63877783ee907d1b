package dev.berth.core.placement;

import dev.berth.core.facts.Change;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.PodSeen;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.NodeAccount;
import dev.berth.core.packing.Policy;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Berth's decisions, as a state machine with no I/O and no threads. Facts and outcomes go in,
 * {@link #work} decides, and {@link #drain} hands out what is to be done.
 */
public final class Placer {
  /** The least time between two recounts of the numbers in the waiters' messages. */
  private static final Duration REFRESH = Duration.ofSeconds(2);

  /** Each recount may rewrite every waiter, so many waiters are recounted less often. */
  private static final Duration REFRESH_PER_WAITER = Duration.ofMillis(20);

  private final List<Command> commands = new ArrayList<>();
  private final Parts parts;
  private final Pods pods;
  private boolean refreshArmed;
  private long refreshedAt;

  public Placer(Rules rules, Policy policy, InstantSource clock, Supplier<String> groupIds) {
    parts = Parts.of(rules, policy, clock, groupIds, commands::add);
    pods = new Pods(parts);
  }

  public Ledger ledger() {
    return parts.cluster().ledger();
  }

  public void apply(Change change) {
    if (change.fact() instanceof PodSeen pod) {
      if (change.gone()) {
        pods.gone(pod);
      } else {
        pods.seen(pod);
      }
    } else if (change.fact() instanceof NodeFact node) {
      applyNode(change, node.name());
    } else {
      parts.cluster().apply(change);
    }
  }

  public void apply(Outcome outcome) {
    if (outcome instanceof Outcome.OfAttempt ofAttempt) {
      pods.attempts().apply(ofAttempt);
    } else if (outcome instanceof Outcome.GroupRetired retired) {
      pods.attempts().retired(retired.group());
    }
  }

  /**
   * Does what is due, and tries at most {@code steps} waiters. Returns whether more may be left.
   */
  public boolean work(int steps) {
    parts.timers().runDue();
    Waiters waiters = pods.waiters();
    boolean more = true;
    for (int step = 0; more && step < steps; step++) {
      // A placement can let an older pod in, by opening a group or meeting its affinity.
      waiters.wake();
      more = waiters.serveNext();
    }
    armRefresh();
    return more;
  }

  /** The commands since the last call, each after the rosters that it rests on. */
  public List<Command> drain() {
    List<Command> drained = new ArrayList<>();
    parts.rosters().drain().forEach(roster -> drained.add(new Command.RosterChanged(roster)));
    drained.addAll(commands);
    commands.clear();
    return drained;
  }

  /** When {@link #work} next has something to do, if nothing else happens. */
  public Optional<Instant> nextDeadline() {
    return parts.timers().next();
  }

  public Summary summary() {
    return new Summary(parts.notices().countByReason(), pods.attempts().size());
  }

  private void applyNode(Change change, String name) {
    NodeFact before = node(name);
    parts.cluster().apply(change);
    NodeFact after = node(name);
    if (before != null && (after == null || before.differsInHealth(after))) {
      parts.avoidance().forgive(name);
    }
  }

  private @Nullable NodeFact node(String name) {
    NodeAccount account = ledger().node(name);
    return account == null ? null : account.node();
  }

  private void armRefresh() {
    Changes changes = parts.cluster().changes();
    int waiting = pods.waiters().size();
    if (refreshArmed || waiting == 0 || changes.now() == refreshedAt) {
      return;
    }
    refreshArmed = true;
    Duration delay = Collections.max(List.of(REFRESH, REFRESH_PER_WAITER.multipliedBy(waiting)));
    parts
        .timers()
        .after(
            delay,
            () -> {
              refreshArmed = false;
              refreshedAt = changes.now();
              pods.waiters().refresh();
            });
  }
}
