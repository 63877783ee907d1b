package dev.berth.core.pods;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import dev.berth.core.queue.Timers;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the charge and the room of a replica that has ended, as a ledger entry, for its owner's
 * next pod. A new process does not know of them.
 */
public final class Successors {
  private static final String KEPT =
      "it would fit, but what a pod of a Deployment or StatefulSet has freed is kept for that pod's successor, for up to ";

  private final Cluster cluster;
  private final Timers timers;
  private final Duration keepFor;
  private final Map<Replicas.Kept, Replicas> entries = new LinkedHashMap<>();
  private Instant nextEnd = Instant.MAX;

  Successors(Cluster cluster, Timers timers, Duration keepFor) {
    this.cluster = cluster;
    this.timers = timers;
    this.keepFor = keepFor;
  }

  /** Whether a waiter has been told that it waits for a successor. */
  public static boolean explains(@Nullable WaitingCondition condition) {
    return condition != null
        && Reason.HELD_FOR_OTHER.isOf(condition)
        && condition.message().startsWith(KEPT);
  }

  boolean keeps() {
    return !keepFor.isZero();
  }

  public int size() {
    return entries.size();
  }

  /** Says so, if only what is kept stands in a waiter's way. */
  public Blocked explain(Candidate waiter, Blocked blocked, Collection<NodeState> nodes) {
    if (entries.isEmpty()) {
      return blocked;
    }
    try (Simulation simulation = new Simulation(cluster)) {
      entries.keySet().forEach(kept -> simulation.remove(kept.usage().id()));
      return waiter.plan(simulation, nodes) instanceof Plan
          ? new Blocked(
              Reason.HELD_FOR_OTHER.because(KEPT + keepFor.toSeconds() + " s"), blocked.retryOn())
          : blocked;
    }
  }

  /**
   * Takes over what a pod has just freed.
   *
   * @param withRoom false if the pod still has its room, on a node that is down
   * @param until null unless the pod was itself given what was kept, and could not be released
   */
  void keep(Replicas owner, Usage freed, boolean withRoom, @Nullable Instant until) {
    Instant end = requireNonNullElse(until, timers.now().plus(keepFor));
    // The devices of a shared ResourceClaim stay with its other pods.
    if (!end.isAfter(timers.now()) || freed.devices().shared()) {
      return;
    }
    String id = "kept/" + freed.id() + "/" + end;
    // As a sharer that is leaving, it keeps nobody's reservation pod and lets nobody join an empty
    // GPU.
    DeviceUse share =
        freed.deviceUse() instanceof DeviceUse.Uses uses
            ? new DeviceUse.Uses(uses.groups(), uses.share(), true, true)
            : null;
    Replicas.Kept kept =
        new Replicas.Kept(
            withRoom
                ? new Usage(
                    id,
                    freed.holder(),
                    freed.node(),
                    freed.resources(),
                    freed.ports(),
                    share,
                    freed.charges(),
                    freed.devices().forSuccessor())
                : Usage.onBudgets(id, freed.holder(), freed.charges()),
            end);
    owner.kept.add(kept);
    entries.put(kept, owner);
    cluster.ledger().put(kept.usage());
    endAt(end);
  }

  void drop(Replicas.Kept kept) {
    requireNonNull(entries.remove(kept)).kept.remove(kept);
    cluster.ledger().replace(kept.usage().id(), null);
  }

  /** Drops what has been kept for long enough, and returns whose it was. */
  List<Replicas> expire() {
    if (timers.now().isBefore(nextEnd)) {
      return List.of();
    }
    List<Replicas> owners = new ArrayList<>();
    nextEnd = Instant.MAX;
    List.copyOf(entries.keySet())
        .forEach(
            kept -> {
              if (timers.now().isBefore(kept.until())) {
                endAt(kept.until());
              } else {
                owners.add(requireNonNull(entries.get(kept)));
                drop(kept);
              }
            });
    return owners;
  }

  private void endAt(Instant end) {
    if (end.isBefore(nextEnd)) {
      nextEnd = end;
      timers.at("successors", end, () -> {});
    }
  }
}
