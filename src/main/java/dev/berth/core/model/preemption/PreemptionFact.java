package dev.berth.core.model.preemption;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Stored;
import java.time.Instant;

/** A GPUPreemption. */
public record PreemptionFact(Ref ref, Instant created, Stored stored, PreemptionRecord record)
    implements Fact.OfObject {}
