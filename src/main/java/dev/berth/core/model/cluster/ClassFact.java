package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Stored;
import org.jspecify.annotations.Nullable;

/** A GPUClass, with the status that it shows. */
public record ClassFact(Ref ref, ClassSpec spec, Stored stored, @Nullable Report shown)
    implements Fact.OfObject {
  public static final String FINALIZER = "berth.dev/class-protection";
}
