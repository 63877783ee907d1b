package dev.berth.core.fairness;

import dev.berth.core.model.Holder;
import dev.berth.core.model.pod.Demand;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What holds GPUs, and gets a tier as a whole: a pod, a claim, a gang, or some slots that an
 * elastic gang has above its minimum.
 *
 * @param gpus thousandths of a GPU by pool
 * @param asks what it would ask for if it were evicted, as {@link Pools#ask} gives it, and how
 *     often
 * @param entries the ids of its ledger entries
 * @param slots those slots above a gang's minimum, as set/rank; else none
 */
public record Unit(
    Holder holder,
    State state,
    Instant released,
    Map<String, Long> gpus,
    Map<Demand, Long> asks,
    List<String> entries,
    List<String> slots) {
  public enum State {
    RUNNING,
    /** It is being deleted, and its room will go to its successor. */
    TERMINATING,
    /** It is a waiter for which room is kept. */
    AWAITED
  }

  /** A waiter that counts as running, since room is kept for it. */
  public static Unit awaited(Holder waiter, Map<String, Long> gpus) {
    return new Unit(waiter, State.AWAITED, Instant.MAX, gpus, Map.of(), List.of(), List.of());
  }

  public static String idOf(String uid, List<String> slots) {
    return slots.isEmpty() ? uid : uid + "/" + slots.get(0);
  }

  public static String idOfAwaited(String waiter) {
    return "awaited/" + waiter;
  }

  public String id() {
    return state == State.AWAITED ? idOfAwaited(holder.uid()) : idOf(holder.uid(), slots);
  }

  /** When it said that it would be done. */
  public Optional<Instant> end() {
    return Optional.ofNullable(state == State.AWAITED ? null : holder.policy().runTime())
        .map(released::plus);
  }
}
