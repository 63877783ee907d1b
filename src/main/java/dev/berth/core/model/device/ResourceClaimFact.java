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
 */
public record ResourceClaimFact(
    String uid, Key key, DeviceAsk ask, @Nullable List<Allocated> allocation, boolean terminating)
    implements Fact {
  /**
   * One device that it has taken. One for admin access is left out.
   *
   * @param consumed null if it has the whole device
   */
  public record Allocated(Device.Id device, @Nullable Map<String, BigDecimal> consumed) {}
}
