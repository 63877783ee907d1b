package dev.berth.core.preemption;

import dev.berth.core.fairness.Unit;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.preemption.Cause;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.model.preemption.PreemptionRecord.Room;
import dev.berth.core.model.preemption.PreemptionRecord.Victim;
import dev.berth.core.planning.Candidate;
import dev.berth.core.pods.PodState;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** What the scheduler keeps about one preemption. */
final class Preemption {
  static final Comparator<Preemption> OLDEST_FIRST = Comparator.comparingLong(each -> each.order);

  final String name;
  final long order;

  /** What its GPUPreemption is to say. */
  PreemptionRecord record;

  /** Whether the API server has it as Evicting, and since when this process knows that. */
  boolean confirmed;

  Instant since;

  /** What the waiter asked for when it was last tried; none until it has been. */
  List<Candidate> ways = List.of();

  /** Whether its gang has got its room or asks for none, whatever else it may wait for. */
  boolean forgotten;

  /** Whether its waiter has started, has gone, or has been told that it is given up. */
  boolean over;

  /**
   * Whether a command to end victims is in flight, how often one has left some, and when the next
   * may go.
   */
  boolean ending;

  int failures;
  Instant nextTry = Instant.MIN;

  /** The pods that are known to be ending before the watch shows it. */
  final Set<String> ended = new HashSet<>();

  /**
   * The victims that have lost their slots. A gang may get the same ranks again, which are then no
   * victims.
   */
  final Set<String> slotsTaken = new HashSet<>();

  /** By moved pod, the pod for which its room is kept. */
  final Map<Ref, PodState> successors = new HashMap<>();

  /**
   * What is in force of it: the ids that it names as victims, those that it keeps room for, and
   * what it is looked at again for.
   */
  Set<String> named = Set.of();

  List<Holder> keptFor = List.of();
  Set<String> watched = Set.of();

  Preemption(long order, PreemptionRecord record, Instant now) {
    this.order = order;
    this.record = record;
    name = record.name();
    since = now;
  }

  String waiter() {
    return record.waiter().uid();
  }

  boolean mayHaveSlots(Victim victim) {
    return victim.isGang() && !slotsTaken.contains(Unit.idOf(victim.unit().uid(), victim.slots()));
  }

  boolean planned() {
    return !record.evicting();
  }

  boolean moves() {
    return record.victims().stream().anyMatch(victim -> victim.cause() == Cause.MOVE);
  }

  /** The waiter's own room. */
  List<Room> room() {
    return record.room().stream().filter(room -> room.move() == null).toList();
  }

  SortedSet<String> nodes() {
    return room().stream().map(Room::node).collect(Collectors.toCollection(TreeSet::new));
  }

  /** Why its waiter waits. It names no other tenant. */
  WaitingCondition condition(Instant now) {
    SortedSet<String> nodes = nodes();
    String where =
        "room on "
            + (nodes.size() == 1 ? "node " + nodes.first() : nodes.size() + " nodes")
            + " is kept for it";
    if (record.victims().isEmpty()) {
      return Reason.PREEMPTING.because(
          where + ", and it starts when pods that are ending anyway have gone");
    }
    long pods = record.victims().stream().mapToLong(victim -> victim.pods().size()).sum();
    String causes =
        record.victims().stream()
            .map(victim -> victim.cause().label())
            .distinct()
            .sorted()
            .collect(Collectors.joining(", "));
    return Reason.PREEMPTING.because(
        "%s; %d %s %s (%s)"
            .formatted(
                where,
                pods,
                pods == 1 ? "pod" : "pods",
                planned() && now.isBefore(record.notBefore())
                    ? "will be evicted at "
                        + record.notBefore().plusMillis(999).truncatedTo(ChronoUnit.SECONDS)
                        + ", after fairness.minRunTime"
                    : pods == 1 ? "is being evicted" : "are being evicted",
                causes));
  }
}
