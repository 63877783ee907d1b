package dev.berth.core.facts;

import org.jspecify.annotations.Nullable;

/** A GPUBudget, with the status that it shows. */
public record BudgetFact(Ref ref, BudgetSpec spec, @Nullable Report shown) implements Fact {
  @Override
  public String uid() {
    return ref.uid();
  }
}
