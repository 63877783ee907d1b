package dev.berth.core.model.gang;

import dev.berth.core.model.Owner;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a GPUGang says.
 *
 * @param owner null for plain pods
 * @param released whether any of its pods has been let go since it got its slots
 * @param domain the narrowest domain that all its slots are in
 * @param sets none until it has been placed
 * @param hold the nodes whose freed GPUs are kept for it while it waits
 * @param start null while it has no slots, and if an older Berth placed it
 */
public record GangRecord(
    @Nullable Owner owner,
    int size,
    boolean released,
    String domain,
    @Nullable WaitingCondition condition,
    List<SlotSet> sets,
    List<String> hold,
    @Nullable Start start) {
  /** When a gang got its slots, and how it stood then. Its later pods change none of this. */
  public record Start(Instant at, int priority, boolean preemptible, @Nullable Duration runTime) {}

  public static final String RELEASED = "Released";
  public static final String PARTLY_RELEASED = "PartlyReleased";

  public String phase() {
    if (sets.isEmpty() || !released) {
      return sets.isEmpty() ? "Pending" : "Placed";
    }
    return Reason.RELEASE_REFUSED.isOf(condition) ? PARTLY_RELEASED : RELEASED;
  }
}
