package dev.berth.core.model.pod;

import dev.berth.core.model.Ref;
import org.jspecify.annotations.Nullable;

/**
 * Whose GPUs a pod runs on, if not its own: those of claims, or a gang's slot. It is read from
 * labels and owner references, which a tenant can edit, so it is fixed when the pod is released.
 *
 * @param use the claims that it names itself
 * @param vmi the VMI that it is a launcher of
 */
public record Membership(ClaimUse use, @Nullable Ref vmi, @Nullable GangMarks gang) {
  public static final Membership NONE = new Membership(ClaimUse.NONE, null, null);
}
