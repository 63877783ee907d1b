package dev.berth.core.gangs;

import dev.berth.core.facts.Indexing;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Slot;
import dev.berth.core.facts.SlotSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One set of a gang, as it is to be placed.
 *
 * @param size how many pods its owner asks for
 * @param sample a pod that stands for all of them
 * @param goal how many slots to find, and how close together
 * @param group the name that it shares with the set of its leader or its workers
 */
public record PodSet(
    String name,
    int size,
    Indexing indexing,
    int offset,
    PodFact sample,
    TopologyGoal goal,
    @Nullable String group) {
  public PodSet wanting(TopologyGoal other, @Nullable String otherGroup) {
    return new PodSet(name, size, indexing, offset, sample, other, otherGroup);
  }

  /** The same set, asked for by a waiter of this id and priority. */
  public PodSet askedBy(String waiter, int priority) {
    return new PodSet(
        name, size, indexing, offset, sample.as(waiter, priority, sample.demand()), goal, group);
  }

  public SlotSet filledWith(List<Slot> slots) {
    return new SlotSet(name, size, indexing, offset, group, sample.demand(), slots);
  }
}
