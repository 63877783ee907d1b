package dev.berth.core.model.device;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A ResourceClaim.
 *
 * @param allocation null until it is allocated
 * @param pods the uids of the pods that it is reserved for
 * @param endsWithPods whether Kubernetes frees its devices once those pods have ended
 * @param extended whether the scheduler made it for a pod's extended resources
 */
public record ResourceClaimFact(
    String uid,
    Key key,
    DeviceAsk ask,
    @Nullable List<Allocated> allocation,
    List<String> pods,
    boolean endsWithPods,
    boolean extended,
    boolean terminating)
    implements Fact {
  /**
   * One device that it has taken. One for admin access is left out.
   *
   * @param consumed null if it has the whole device
   */
  public record Allocated(Device.Id device, @Nullable Map<String, BigDecimal> consumed) {}
}
