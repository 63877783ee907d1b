package dev.berth.core.topology;

import dev.berth.core.model.Holder;
import dev.berth.core.model.gang.Indexing;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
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
  public PodSet withGoal(TopologyGoal other, @Nullable String otherGroup) {
    return new PodSet(name, size, indexing, offset, sample, other, otherGroup);
  }

  /** The same set, with the id and priority by which holds are judged. */
  public PodSet askedBy(Holder gang) {
    return new PodSet(name, size, indexing, offset, sample.as(gang, sample.demand()), goal, group);
  }

  public Demand demand() {
    return sample.demand();
  }

  public SlotSet filledWith(List<Slot> slots) {
    return new SlotSet(name, size, indexing, offset, group, demand(), slots);
  }
}
