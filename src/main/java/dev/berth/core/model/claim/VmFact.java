package dev.berth.core.model.claim;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.ClaimUse;
import java.util.List;

/**
 * A KubeVirt VirtualMachine.
 *
 * @param rejections the nodes that its next template claims avoid
 */
public record VmFact(Ref ref, ClaimUse use, String runStrategy, List<Rejection> rejections)
    implements Fact.OfObject {

  /** Whether a VMI that is deleted before it ran is made again. */
  public boolean replacesDeletedVmi() {
    return runStrategy.equals("Always") || runStrategy.equals("Once");
  }

  /** Whether a VMI that fails, as it does when its pod is deleted, is made again. */
  public boolean replacesFailedVmi() {
    return runStrategy.equals("Always") || runStrategy.equals("RerunOnFailure");
  }
}
