package dev.berth.core.report;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a GPUQuota tells a namespace. It names no other tenant. Amounts are in GPUs.
 *
 * @param problem why nothing can be granted, if its budgets cannot be read
 * @param limits its own, and under other keys those of the budgets above it
 * @param gpuHours in this period; null if it has no GPUBudget to count them on
 * @param waiting how many wait, of which {@code waiters} has the first
 */
public record TenantView(
    @Nullable String problem,
    double used,
    List<Overview.Limit> limits,
    List<Overview.Share> shares,
    @Nullable Double gpuHours,
    @Nullable Double allowance,
    int waiting,
    List<Waiter> waiters) {
  /** The name of every GPUQuota. */
  public static final String NAME = "berth";

  public static final int MAX_WAITERS = 20;

  /**
   * A pod, a claim or a gang.
   *
   * @param position among the waiters of all tenants that compete with it, from 1
   * @param expectedStart empty if it is not known
   */
  public record Waiter(
      String kind, String name, int position, String reason, String tier, String expectedStart) {}

  /** A GPUQuota, as the API server has it. */
  public record Stored(String uid, Key key, TenantView view) implements Fact {}

  public Optional<Waiter> waiter(String kind, String name) {
    return waiters.stream()
        .filter(each -> each.kind().equals(kind) && each.name().equals(name))
        .findFirst();
  }
}
