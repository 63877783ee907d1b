package dev.berth.core.facts;

import org.jspecify.annotations.Nullable;

/** A GPUClass, with the status that it shows. */
public record ClassFact(Ref ref, ClassSpec spec, Stored stored, @Nullable Report shown)
    implements Fact {
  public static final String FINALIZER = "berth.dev/class-protection";

  @Override
  public String uid() {
    return ref.uid();
  }
}
