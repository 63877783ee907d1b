package dev.berth.core.ledger;

import dev.berth.core.model.cluster.BudgetSpec;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A namespace's budget and each of its parents, nearest first.
 *
 * @param fault why nothing can be granted under it, if the chain cannot be read
 */
public record BudgetChain(String namespace, List<BudgetAccount> budgets, @Nullable Fault fault) {
  /** What is wrong with a chain. The reason is that of the budget's {@code Ready} condition. */
  public record Fault(String reason, String message) {}

  /** Allows everything. */
  public static final BudgetChain UNLIMITED =
      new BudgetChain(
          "", List.of(new BudgetAccount(new BudgetSpec("", null, Map.of(), true))), null);

  /** Whether the namespace may use vGPU classes. */
  public boolean entitled() {
    return !budgets.isEmpty()
        && fault == null
        && budgets.stream().allMatch(budget -> budget.spec().vgpu());
  }

  /** Whether the namespace has no budget. */
  public boolean isEmpty() {
    return budgets.isEmpty() && fault == null;
  }
}
