package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Ref;
import org.jspecify.annotations.Nullable;

/** A GPUBudget, with the status that it shows. */
public record BudgetFact(Ref ref, BudgetSpec spec, @Nullable Report shown)
    implements Fact.OfObject {}
