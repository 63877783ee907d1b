package dev.berth.core.model.gang;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Stored;
import java.time.Instant;

/**
 * A GPUGang.
 *
 * @param owned whether the garbage collector will delete it with its owner
 */
public record GangFact(Ref ref, Instant created, Stored stored, boolean owned, GangRecord record)
    implements Fact.OfObject {}
