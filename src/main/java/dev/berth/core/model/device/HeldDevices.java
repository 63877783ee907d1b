package dev.berth.core.model.device;

import dev.berth.core.model.Resources;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A ledger entry's part in the DRA devices of its node.
 *
 * @param counted the part of the entry's resources that stands for its claims
 * @param ofInit as in {@link DeviceDemand}
 * @param recurs whether its devices are owed again when its pod ends, as a gang's are
 * @param starting whether the scheduler is about to allocate them
 * @param shared whether other pods may have some of its claims too
 */
public record HeldDevices(
    List<DeviceDemand.Claim> claims,
    Resources counted,
    Resources ofInit,
    boolean recurs,
    boolean starting,
    boolean shared,
    @Nullable OfClass ofClass) {
  public static final HeldDevices NONE =
      new HeldDevices(List.of(), Resources.NONE, Resources.NONE, false, false, false, null);

  /**
   * What a GPUClaim keeps.
   *
   * @param user the uid of the pod whose devices count towards it
   */
  public record OfClass(String name, long count, @Nullable String user) {}

  public static HeldDevices of(OfClass kept, Resources counted) {
    return new HeldDevices(List.of(), counted, Resources.NONE, true, false, false, kept);
  }

  /** The same requests, owed to a pod that has yet to be made. */
  public HeldDevices forSuccessor() {
    return claims.isEmpty()
        ? NONE
        : new HeldDevices(
            claims.stream().map(DeviceDemand.Claim::untied).toList(),
            counted,
            ofInit,
            false,
            false,
            false,
            null);
  }
}
