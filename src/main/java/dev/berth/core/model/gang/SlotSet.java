package dev.berth.core.model.gang;

import dev.berth.core.model.pod.Demand;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The slots of one set of like pods, in the order of their ranks.
 *
 * @param size how many pods its owner asked for; it has fewer slots if some had finished by then
 * @param offset the index of rank 0
 * @param group the name that it shares with the set of its leader or its workers
 * @param demand what each slot has: requests, a share and host ports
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

  /** Whether a slot has all that a pod with this demand takes. */
  public boolean covers(Demand other) {
    return other.requests().minus(demand.requests()).amounts().isEmpty() && sharesAs(other);
  }

  /** Whether a pod has the slot's share, and no host port that the slot lacks. */
  public boolean sharesAs(Demand other) {
    return Objects.equals(other.share(), demand.share())
        && demand.hostPorts().containsAll(other.hostPorts());
  }
}
