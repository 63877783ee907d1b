package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;

/** Says that the CRD of GPUBudgets is missing, so that no namespace's limits are known. */
public record BudgetsMissing() implements Fact {
  @Override
  public String uid() {
    return "budgets-missing";
  }
}
