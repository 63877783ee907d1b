package dev.berth.core.gangs;

import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.ScaleUpNote;
import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Change;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Reason;
import dev.berth.core.model.cluster.ResourceQuotaFact;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import dev.berth.core.queue.Holds;
import dev.berth.core.queue.QueueOrder;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.Task;
import dev.berth.core.queue.Timers;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Works out what each change to a gang makes due: its end, a search for its slots, or the care of
 * those it has.
 */
public final class GangLifecycle {

  private final SchedulingQueue queue;
  private final GangCache gangs;
  private final GangWrites writes;
  private final Holds holds;
  private final ResourceQuotas quotas = new ResourceQuotas();
  private final PendingGangs pending;
  private final PlacedGangs placed;
  private final SlotGrowth growth;
  private final SlotReservations reservations;
  private final GangScaleUps scaleUps;
  private boolean restored;

  public GangLifecycle(
      SchedulerConfig config,
      Planners planners,
      Pods pods,
      SchedulingQueue queue,
      Timers timers,
      Outbox outbox) {
    this.queue = queue;
    holds = queue.holds();
    gangs = new GangCache(planners, pods, timers, outbox);
    writes = new GangWrites(gangs, holds, timers, outbox);
    pending = new PendingGangs(planners, gangs, quotas, queue, pods.successors(), outbox);
    reservations = new SlotReservations(gangs, pods.reservations(), outbox);
    GangRefusals refusals = new GangRefusals(config.refusedAfter(), gangs, timers, outbox);
    placed =
        new PlacedGangs(
            planners,
            gangs,
            quotas,
            reservations,
            refusals,
            new FreshStart(config.refusedAfter(), gangs, timers),
            pods,
            outbox);
    growth = new SlotGrowth(planners, gangs, quotas, queue, outbox);
    scaleUps = new GangScaleUps(planners, gangs, writes, outbox.conditions());
    pods.addOwner(gangs);
  }

  public GangCache cache() {
    return gangs;
  }

  public void apply(Change change, ResourceQuotaFact quota) {
    quotas.apply(change, quota);
    gangs.in(quota.key().namespace()).forEach(gangs::touch);
  }

  /** Ends the back-off of a gang's write, and has it looked at again. Returns its pods. */
  public List<PodState> retry(Gang gang) {
    gang.lastWrite = Instant.EPOCH;
    gangs.touch(gang);
    return List.copyOf(gang.pods);
  }

  public GangScaleUps scaleUps() {
    return scaleUps;
  }

  public GangWrites writes() {
    return writes;
  }

  public SlotReservations reservations() {
    return reservations;
  }

  /** Puts the stored slots into the ledger, before anything is judged by it. */
  public void restoreOnce() {
    if (!restored) {
      restored = true;
      gangs.all().forEach(this::restore);
    }
  }

  /** Queues one pass for each gang that has changed. */
  public void queueWork() {
    for (Gang gang : gangs.takeChanged()) {
      writes.review(gang);
      scaleUps.changed();
      String ended = ended(gang);
      if (ended != null || (!gang.placed() && gang.waiting().isEmpty())) {
        end(gang, ended);
      } else {
        queue.put(
            new GangWaiter(
                gang.place(),
                gang,
                gang.holder(),
                GangWaiter.PLANNING + gang.pods.size(),
                () -> pass(gang),
                gangs,
                queue.preemptor()));
      }
    }
  }

  /** Takes each GPUGang as it is stored. */
  public void follow() {
    for (Gang gang : gangs.takeChanged()) {
      List<SlotSet> stored = gang.stored == null ? List.of() : gang.stored.record().sets();
      if (gang.stored != null && gang.stored.record().start() != null) {
        gang.start = gang.stored.record().start();
      }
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
      gang.start = record.start();
      gangs.assign(gang, record.sets());
      gang.domain = record.domain();
      gang.condition = record.condition();
      gang.note = ScaleUpNote.of(record.condition());
      if (!record.hold().isEmpty()) {

        holds.restore(new GangHold(gangs, gang), record.hold());
      }
    }
  }

  private Set<Changes.Topic> pass(Gang gang) {
    writes.review(gang);
    if (!gang.evicting.isEmpty() && !gang.waiting().isEmpty()) {
      gangs.tell(
          gang,
          Reason.SLOT_IN_USE.because(
              "pods of its gang are being evicted, and no other starts until they have ended"));
    }
    if (!gang.evicting.isEmpty() || gangs.mustPause(gang)) {
      queue.remove(gang.growthId());
      return Set.of();
    }
    gangs.setOutgrown(gang, gang.outgrown && gang.placed());
    gang.unplaced = List.of();
    Set<Changes.Topic> retryOn = gang.placed() ? placed.pass(gang) : pending.pass(gang);
    if (gang.outgrown) {
      queue.put(
          new Task(QueueOrder.ofGrowth(gang.holder(), gang.growthId()), () -> growth.pass(gang))
              .asking(() -> growth.candidate(gang)));
    } else {
      queue.remove(gang.growthId());
      gang.noSlot = null;
    }
    return retryOn;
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
    queue.remove(gang.id());
    queue.remove(gang.growthId());
    holds.forget(gang.id());
    queue.preemptor().forget(gang.id());
    if (gang.placed()) {
      gangs.assign(gang, List.of());
    }
    if (why != null && !gang.waiting().isEmpty()) {
      gangs.tell(gang, Reason.OWNER_NOT_READY.because("its gang is not placed, since " + why));
    }
    gang.unplaced = List.of();
    gang.recorded = false;

    gang.brieflyWaitingSince = null;
  }
}
