package dev.berth.core.facts;

/** Says that the CRD of GPUBudgets is missing, so that no namespace's limits are known. */
public record BudgetsMissing() implements Fact {
  @Override
  public String uid() {
    return "budgets-missing";
  }
}
