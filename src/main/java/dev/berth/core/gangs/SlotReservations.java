package dev.berth.core.gangs;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.pods.Reservations;
import java.util.HashMap;
import java.util.Map;

/** Reserves the shared GPUs of a gang's slots, which may have no pods yet. */
public final class SlotReservations {
  private record Asked(Gang gang, Slots.State state) {}

  private final GangCache gangs;
  private final Reservations reservations;
  private final Outbox outbox;
  private final Map<Long, Asked> inFlight = new HashMap<>();

  SlotReservations(GangCache gangs, Reservations reservations, Outbox outbox) {
    this.gangs = gangs;
    this.reservations = reservations;
    this.outbox = outbox;
  }

  /** Returns whether a slot has all its GPUs, and asks for them if nobody has. */
  boolean ensure(Gang gang, Slots.State state) {
    Slot slot = state.slot;
    if (!slot.groups().isEmpty() && !state.asked) {
      state.asked = true;
      inFlight.put(state.attempt, new Asked(gang, state));
      slot.groups().forEach(group -> reservations.open(slot.node(), group));
      outbox.send(
          new Command.Reserve(
              state.attempt, slot.node(), slot.groups(), true, reservations.draOn(slot.node())));
    }
    return slot.groups().isEmpty() || state.reserved;
  }

  /** Whether a slot has a shared GPU that will take no sharer. */
  boolean lost(Slots.State state) {
    return state.slot.groups().stream().anyMatch(id -> reservations.closed(state.slot.node(), id));
  }

  /** Returns whether the outcome was about a slot. */
  public boolean apply(Outcome.OfAttempt outcome) {
    Asked asked = inFlight.remove(outcome.attempt());
    if (asked == null) {
      return false;
    }
    Slots.State state = asked.state();
    state.reserved = outcome instanceof Outcome.Prepared;
    // A slot that has been given up cancels its reserve, which says nothing about the node.
    if (!state.reserved && asked.gang().slots.on(state.slot.node()).contains(state)) {
      if (outcome instanceof Outcome.NotReserved failure) {
        reservations.failed(state.slot.node(), failure.group(), failure.cause());
      } else {
        reservations.failed(state.slot.node(), state.slot.groups().get(0), "an internal error");
      }
    }
    gangs.touch(asked.gang());
    return true;
  }
}
