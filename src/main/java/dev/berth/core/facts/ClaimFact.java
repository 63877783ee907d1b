package dev.berth.core.facts;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A GPUClaim.
 *
 * @param template whether Berth made it for one VMI
 * @param owner that VMI
 */
public record ClaimFact(
    Ref ref,
    Instant created,
    String className,
    int count,
    boolean template,
    @Nullable Ref owner,
    boolean terminating,
    Stored stored,
    ClaimStatus status,
    @Nullable WaitingCondition waiting)
    implements Fact {
  public static final String FINALIZER = "berth.dev/claim-protection";

  @Override
  public String uid() {
    return ref.uid();
  }

  public boolean isProtected() {
    return stored.finalizers().contains(FINALIZER);
  }
}
