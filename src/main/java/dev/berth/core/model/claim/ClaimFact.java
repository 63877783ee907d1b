package dev.berth.core.model.claim;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Stored;
import dev.berth.core.model.WaitingCondition;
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
    implements Fact.OfObject {
  public static final String FINALIZER = "berth.dev/claim-protection";

  public boolean isProtected() {
    return stored.finalizers().contains(FINALIZER);
  }
}
