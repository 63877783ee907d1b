package dev.berth.core.planning;

import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.FilterFailure.Kind;
import dev.berth.core.filter.FilterFailures;
import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Why each node turned a pod down. */
final class NoNodeFits implements Blocker {
  private final FilterFailures failures = new FilterFailures();
  private boolean roomOutOfReach;
  private final Set<Blocker> overBudget = new HashSet<>();
  private @Nullable WaitingCondition condition;

  void add(FilterFailure failure) {
    failures.add(failure);
  }

  /** Counts a node that has room, and on which the pod would cost more than it may. */
  void addOverBudget(Blocker blocker) {
    add(FilterFailure.of(Kind.OVER_BUDGET));
    overBudget.add(blocker);
  }

  /** Notes that the pod would fit a node that its own selector or affinity excludes. */
  void addRoomOutOfReach() {
    roomOutOfReach = true;
  }

  /** Ends the counting. */
  Blocked blocked() {
    Set<Changes.Topic> retryOn = EnumSet.of(Changes.Topic.CLASSES);
    retryOn.addAll(failures.cures());
    return new Blocked(this, retryOn);
  }

  @Override
  public WaitingCondition condition() {
    if (condition == null) {
      int nodes = failures.nodes();
      String counts =
          lead()
              + "0 of "
              + nodes
              + " nodes fit: "
              + (nodes == 0 ? "the cluster has no nodes" : failures.phrase());
      condition =
          overBudget.stream()
              .map(Blocker::condition)
              .min(Comparator.comparing(WaitingCondition::message))
              .map(budget -> budget.saying(budget.message() + "; " + counts))
              .orElse(reason().because(counts));
    }
    return condition;
  }

  /** The nodes that a pod rules out itself are often most, and are not why it waits. */
  private String lead() {
    int outside = failures.nodes(Kind.NOT_SELECTED, Kind.OTHER_CLASS);
    int full =
        failures.nodes(
            Kind.SHORT, Kind.DEVICES_IN_USE, Kind.NO_SHARE, Kind.FULL, Kind.NO_RESERVATION_ROOM);
    if (outside == 0 || full == 0 || outside + full < failures.nodes()) {
      return "";
    }
    return full == 1
        ? "the one node that it selects is full; "
        : "the " + full + " nodes that it selects are full; ";
  }

  private Reason reason() {
    Optional<Reason> ofDevices = failures.deviceReason();
    if (ofDevices.isPresent()) {
      return ofDevices.get();
    }
    if (failures.has(Kind.HELD, Kind.KEPT)) {
      return Reason.HELD_FOR_OTHER;
    }
    if (roomOutOfReach
        || failures.has(
            Kind.VOLUME,
            Kind.NO_VOLUME,
            Kind.ATTACH_LIMIT,
            Kind.AFFINITY,
            Kind.ANTI_AFFINITY,
            Kind.SPREAD)) {
      return Reason.NODE_AFFINITY;
    }
    return failures.has(Kind.REFUSED, Kind.RESERVATION_FAILED)
        ? Reason.NODE_REJECTED
        : Reason.CAPACITY;
  }
}
