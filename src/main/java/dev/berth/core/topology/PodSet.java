package dev.berth.core.topology;

import dev.berth.core.model.Holder;
import dev.berth.core.model.gang.Indexing;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One set of a gang, as it is to be placed.
 *
 * @param size how many pods its owner asks for
 * @param sample a pod that stands for all of them
 * @param goal how many slots to find, and how close together
 * @param group the name that it shares with the set of its leader or its workers
 * @param least how many slots it can start with
 * @param ranks the ranks that need slots, with the most needed first
 * @param pods by rank, those of its pods that exist and are gated
 * @param claims the templates of the claims that each pod gets for itself
 */
public record PodSet(
    String name,
    int size,
    Indexing indexing,
    int offset,
    PodFact sample,
    TopologyGoal goal,
    @Nullable String group,
    int least,
    List<Integer> ranks,
    Map<Integer, PodFact> pods,
    List<VolumeClaimFact> claims) {
  public PodSet withGoal(TopologyGoal other, @Nullable String otherGroup) {
    return new PodSet(
        name, size, indexing, offset, sample, other, otherGroup, least, ranks, pods, claims);
  }

  /** With slots for this many of the ranks that it needs most. */
  public PodSet withCount(int count) {
    return withGoal(goal.withCount(count), group);
  }

  PodSet startingWith(int fewest) {
    return new PodSet(
        name,
        size,
        indexing,
        offset,
        sample,
        goal,
        group,
        Math.min(goal.count(), goal.roundedUp(fewest)),
        ranks,
        pods,
        claims);
  }

  /** With slots for just these ranks. */
  public PodSet forRanks(List<Integer> others, Map<Integer, PodFact> theirPods) {
    return new PodSet(
        name,
        size,
        indexing,
        offset,
        sample,
        goal.withCount(others.size()),
        group,
        others.size(),
        others,
        theirPods,
        claims);
  }

  /** The same set, with the id and priority by which holds are judged. */
  public PodSet askedBy(Holder gang) {
    return new PodSet(
        name,
        size,
        indexing,
        offset,
        sample.as(gang, sample.demand()),
        goal,
        group,
        least,
        ranks,
        pods,
        claims);
  }

  public Demand demand() {
    return sample.demand();
  }

  /** The ranks that a plan has slots for, in its order. */
  public List<Integer> planned() {
    return ranks.stream().limit(goal.count()).sorted().toList();
  }

  /** Whether a host that suits the sample may yet not suit one of the pods. */
  public boolean differsByRank() {
    return !claims.isEmpty()
        || !demand().volumeClaims().isEmpty()
        || pods.values().stream()
            .map(PodFact::demand)
            .anyMatch(
                own ->
                    !own.volumeClaims().isEmpty() || !own.nodeRules().equals(demand().nodeRules()));
  }

  /** With these slots for its {@link #planned} ranks. */
  public SlotSet filledWith(List<Slot> slots) {
    List<Slot> all = new ArrayList<>(Collections.nCopies(size, Slot.UNUSED));
    List<Integer> planned = planned();
    IntStream.range(0, slots.size()).forEach(i -> all.set(planned.get(i), slots.get(i)));
    return new SlotSet(name, size, indexing, offset, group, demand(), all);
  }
}
