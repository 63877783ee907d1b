package dev.berth.core.model.gang;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Stored;

/**
 * A GPUGang.
 *
 * @param owned whether the garbage collector will delete it with its owner
 */
public record GangFact(Ref ref, Stored stored, boolean owned, GangRecord record)
    implements Fact.OfObject {}
