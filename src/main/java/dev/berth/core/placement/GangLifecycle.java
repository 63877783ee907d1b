package dev.berth.core.placement;

import dev.berth.core.facts.GangKind;
import dev.berth.core.facts.GangRecord;
import dev.berth.core.facts.Owner;
import dev.berth.core.facts.OwnerFact;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Works out what each change to a gang makes due: its end, its placing or its upkeep. */
final class GangLifecycle {
  /** A gang in the queue. It stands in a line of its own, and shows for itself why it waits. */
  private record Turn(Rank rank, Supplier<Set<Changes.Topic>> pass) implements Waiter {
    @Override
    public Object line() {
      return rank.id();
    }

    @Override
    public Decision.@Nullable Waits attempt(@Nullable Collection<NodeState> only) {
      Set<Changes.Topic> awaits = pass.get();
      return awaits.isEmpty() ? null : new Decision.Waits(new WaitingCondition("", ""), awaits);
    }

    @Override
    public void tell(WaitingCondition condition) {}
  }

  private final Parts parts;
  private final Gangs gangs;
  private final GangWrites writes;
  private final PendingGangs placing;
  private final PlacedGangs upkeep;
  private final SlotReservations reservations;
  private boolean restored;

  GangLifecycle(Parts parts, Attempts attempts) {
    this.parts = parts;
    gangs = parts.gangs();
    writes = new GangWrites(parts);
    placing = new PendingGangs(parts);
    reservations = new SlotReservations(parts, attempts);
    upkeep = new PlacedGangs(parts, attempts, reservations);
  }

  GangWrites writes() {
    return writes;
  }

  SlotReservations reservations() {
    return reservations;
  }

  /** Puts the stored slots into the ledger, before anything is judged by it. */
  void restoreOnce() {
    if (!restored) {
      restored = true;
      gangs.all().forEach(this::restore);
    }
  }

  /** Queues one pass for each gang that has changed. */
  void queueWork() {
    for (Gang gang : gangs.takeChanged()) {
      writes.review(gang);
      String ended = ended(gang);
      if (ended != null || (!gang.placed() && gang.waiting().isEmpty())) {
        end(gang, ended);
      } else {
        parts.waiters().put(new Turn(gang.rank(), () -> pass(gang)));
      }
    }
  }

  /** Takes each GPUGang as it is stored. */
  void follow() {
    for (Gang gang : gangs.takeChanged()) {
      List<SlotSet> stored = gang.stored == null ? List.of() : gang.stored.record().sets();
      if (!stored.equals(gang.slots.sets())) {
        gangs.assign(gang, stored);
      }
      gangs.dropIfUnused(gang);
    }
  }

  /** Only at the start is a GPUGang believed. From then on it follows what is decided here. */
  private void restore(Gang gang) {
    if (gang.stored != null) {
      GangRecord record = gang.stored.record();
      gang.recorded = true;
      gang.size = record.size();
      gang.released = record.released();
      gangs.assign(gang, record.sets());
      gang.domain = record.domain();
      gang.condition = record.condition();
      if (!record.hold().isEmpty()) {

        parts.holds().restore(new StarvingGang(parts, gang), record.hold());
      }
    }
  }

  private Set<Changes.Topic> pass(Gang gang) {
    writes.review(gang);
    return gang.placed() ? upkeep.pass(gang) : placing.pass(gang);
  }

  /** Why a gang needs no slots, if it needs none. */
  private @Nullable String ended(Gang gang) {
    Owner named = gang.owner;
    OwnerFact owner = gangs.owner(gang);
    boolean endsWithPods = named == null || named.kind().equals(GangKind.LEADER_WORKER_SET.noun());
    if (endsWithPods && gang.pods.isEmpty()) {
      return "it has no pods";
    }
    if (owner != null) {
      return owner.ended() == null ? null : owner.phrase() + " " + owner.ended();
    }
    // An owner that cannot be read may still exist. If it does not, the GPUGang is collected.
    boolean mayExist =
        !gang.ownerGone && gang.placed() && gang.stored != null && gang.stored.owned();
    return named == null || mayExist ? null : named.kind() + " " + named.name() + " is gone";
  }

  private void end(Gang gang, @Nullable String why) {
    parts.waiters().remove(gang.id());
    parts.holds().forget(gang.id());
    if (gang.placed()) {
      gangs.assign(gang, List.of());
    }
    if (why != null && !gang.waiting().isEmpty()) {
      gangs.tell(gang, Reason.OWNER_NOT_READY.because("its gang is not placed, since " + why));
    }
    gang.recorded = false;

    gang.brieflyWaitingSince = null;
  }
}
