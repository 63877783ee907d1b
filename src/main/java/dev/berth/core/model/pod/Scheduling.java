package dev.berth.core.model.pod;

import dev.berth.core.model.Charge;
import dev.berth.core.model.RunPolicy;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How far a pod has come on its way to a node.
 *
 * @param gated whether it has Berth's gate
 * @param node the node that it is bound to
 * @param release what Berth recorded when it let the pod go
 * @param unscheduled whether its {@code PodScheduled} condition is there and not true
 * @param refusal the scheduler's message, while it finds no node and has nominated none
 * @param policy as its manifest has it
 */
public record Scheduling(
    String scheduler,
    boolean gated,
    List<String> otherGates,
    @Nullable String node,
    @Nullable Release release,
    boolean unscheduled,
    @Nullable String refusal,
    RunPolicy policy) {
  public static final String DEFAULT_SCHEDULER = "default-scheduler";
  public static final String KAI = "kai-scheduler";

  /**
   * Berth's decision as stored on a pod.
   *
   * @param node null for a pod of another scheduler
   * @param at null if an older Berth released it
   * @param fixed whether it was let in as a pod that is never evicted
   */
  public record Release(
      @Nullable String node, List<Charge> charges, @Nullable Instant at, boolean fixed) {}

  Scheduling with(@Nullable Release other, RunPolicy otherPolicy) {
    return new Scheduling(
        scheduler, gated, otherGates, node, other, unscheduled, refusal, otherPolicy);
  }

  /** Whether Berth chooses the node. */
  public boolean isNative() {
    return scheduler.equals(DEFAULT_SCHEDULER);
  }

  /** The node that Berth pinned the pod to. */
  public @Nullable String pin() {
    return release == null ? null : release.node();
  }

  /** The node on which the pod counts, bound or not. */
  public @Nullable String countsOn() {
    return node != null ? node : pin();
  }
}
