package dev.berth.core.preemption;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.gangs.Gang;
import dev.berth.core.gangs.GangUnits;
import dev.berth.core.model.Holder;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.model.preemption.PreemptionRecord.Room;
import dev.berth.core.pods.PodState;
import dev.berth.core.queue.SchedulingQueue;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The ways in which a preemption changes and ends, each with all that follows for its object, its
 * room and its waiter.
 */
record Records(
    PreemptionCache cache,
    PreemptionWrites writes,
    SchedulingQueue queue,
    GangUnits gangs,
    Outbox outbox) {
  void set(Preemption preemption, PreemptionRecord record) {
    set(preemption, record, null);
  }

  /** Its waiters are tried again, and told. */
  void set(Preemption preemption, PreemptionRecord record, Command.@Nullable Grounds grounds) {
    preemption.record = record;
    writes.want(preemption.name, record, grounds);
    publish(preemption);
  }

  void publish(Preemption preemption) {
    List<Holder> before = preemption.keptFor;
    cache.publish(preemption);
    Stream.concat(before.stream(), preemption.keptFor.stream())
        .map(Holder::uid)
        .distinct()
        .forEach(queue::retryHolder);
  }

  void drop(Preemption preemption) {

    List<Holder> before = preemption.keptFor;
    cache.remove(preemption);
    writes.want(preemption.name, null, null);
    before.forEach(holder -> queue.retryHolder(holder.uid()));
    queue.retryHolder(preemption.waiter());
  }

  /** Records on the waiter why the preemption is given up. */
  void announceAbandoned(Preemption preemption, String why) {
    Ref waiter = preemption.record.waiter();
    Gang gang = waiter.kind() == ObjectKind.GANG ? gangs.gangs().get(waiter.key()) : null;
    Ref subject =
        gang == null
            ? waiter
            : Optional.ofNullable(gang.storedRef())
                .or(() -> gang.waiting().stream().findFirst().map(PodState::ref))
                .orElse(waiter);
    outbox.warn(
        subject,
        Command.Announce.ABANDONED,
        "The preemption for it is given up, since " + why + ". Berth will plan again");
  }

  /** The record with other room for its waiter. */
  static PreemptionRecord withRoom(PreemptionRecord record, List<Room> room) {
    return record.with(
        Stream.concat(room.stream(), record.room().stream().filter(other -> other.move() != null))
            .toList(),
        record.victims(),
        record.evicting());
  }
}
