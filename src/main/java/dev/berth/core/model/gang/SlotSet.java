package dev.berth.core.model.gang;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.pod.Demand;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The slots of one set of like pods, in the order of their ranks.
 *
 * @param size how many pods its owner asked for
 * @param offset the index of rank 0
 * @param group the name that it shares with the set of its leader or its workers
 * @param demand what a slot has, unless it says otherwise: requests, a share and host ports
 */
public record SlotSet(
    String name,
    int size,
    Indexing indexing,
    int offset,
    @Nullable String group,
    Demand demand,
    List<Slot> slots) {
  public SlotSet {
    demand = demand.withoutRules();
    slots = List.copyOf(slots);
  }

  public SlotSet with(List<Slot> others) {
    return new SlotSet(name, size, indexing, offset, group, demand, others);
  }

  public Demand demandOf(Slot slot) {
    return requireNonNullElse(slot.own(), demand);
  }

  /** One of its slots, made to hold this. */
  public Slot holding(Slot slot, Demand other) {
    return slot.holding(other.withoutRules().equals(demand) ? null : other.withoutRules());
  }

  /** How many of its slots hold room. */
  public int live() {
    return (int) slots.stream().filter(slot -> !slot.done()).count();
  }

  /** With at least this many slots, of which the new ones hold nothing. */
  public SlotSet padded(int count) {
    return with(
        Stream.concat(
                slots.stream(),
                Collections.nCopies(Math.max(0, count - slots.size()), Slot.UNUSED).stream())
            .toList());
  }
}
