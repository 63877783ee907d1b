package dev.berth.core.filter;

import dev.berth.core.dra.DeviceFit;
import dev.berth.core.dra.Occupancy;
import dev.berth.core.dra.Refusal;
import dev.berth.core.filter.FilterFailure.Kind;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Pricing;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.Demand;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Whether a node has the DRA devices that a demand needs. */
final class DeviceCheck {
  private final DeviceFit fit;
  private final Pricing pricing;
  private final boolean needsDevices;

  /** {@code recurs} is as in {@link DeviceFit}. */
  DeviceCheck(Demand demand, boolean recurs, Pricing pricing) {
    fit = new DeviceFit(demand, recurs);
    this.pricing = pricing;
    needsDevices =
        !demand.devices().claims().isEmpty()
            && demand.devices().claims().stream()
                .anyMatch(claim -> claim.tie() == null && !claim.ask().requests().isEmpty());
  }

  Resources ofContainers() {
    return fit.ofContainers();
  }

  /** A ResourceClaim that another pod has ties this one to that pod's node. */
  static @Nullable FilterFailure checkTies(Demand demand, NodeFact node) {
    for (DeviceDemand.Claim claim : demand.devices().claims()) {
      String tied = claim.tie() == null ? null : claim.tie().node();
      if (tied != null && !tied.equals(node.name())) {
        return FilterFailure.of(Kind.CLAIM_ELSEWHERE);
      }
    }
    return null;
  }

  @Nullable FilterFailure check(NodeState node, List<DeviceFit.Cover> covers) {
    Occupancy dra = node.dra();
    return dra == null || blocked(dra) ? withoutDevices(dra) : failure(fit.check(dra, covers));
  }

  /** For a node on which the demand is counted already. */
  @Nullable FilterFailure checkCovered(NodeState node) {
    Occupancy dra = node.dra();
    return dra == null || blocked(dra)
        ? withoutDevices(dra)
        : failure(fit.checkPromised(dra.published()));
  }

  private boolean blocked(Occupancy dra) {
    return dra.blocksPlugin() && pricing.asksForGpus(fit.demand());
  }

  private @Nullable FilterFailure withoutDevices(@Nullable Occupancy dra) {
    return dra != null
        ? FilterFailure.of(Kind.OFFERED_TWICE)
        : needsDevices ? FilterFailure.of(Kind.NO_SUCH_DEVICE) : null;
  }

  private static @Nullable FilterFailure failure(@Nullable Refusal refusal) {
    if (refusal == null) {
      return null;
    }
    return switch (refusal.cause()) {
      case UNSUPPORTED -> new FilterFailure(Kind.SELECTOR_UNSUPPORTED, refusal.detail());
      case SELECTOR_ERROR -> new FilterFailure(Kind.SELECTOR_ERROR, refusal.detail());
      case UNEVALUATED ->
          new FilterFailure(Kind.DEVICES_PENDING, "a selector to be run on new devices");
      case STARTING ->
          new FilterFailure(
              Kind.DEVICES_PENDING, "the scheduler to allocate another pod's devices");
      case NOT_PROVIDED ->
          new FilterFailure(
              Kind.LACKS, refusal.detail() + " for a container's limit, only for ResourceClaims");
      case NO_MATCH -> FilterFailure.of(Kind.NO_SUCH_DEVICE);
      case IN_USE -> FilterFailure.of(Kind.DEVICES_IN_USE);
      case PROMISED -> FilterFailure.of(Kind.DEVICES_PROMISED);
      case OTHER_CLASS -> new FilterFailure(Kind.OTHER_CLASS, refusal.detail());
      case OUTSIDE_CLAIM -> FilterFailure.of(Kind.OUTSIDE_CLAIM);
      case OFFERED_TWICE -> FilterFailure.of(Kind.OFFERED_TWICE);
    };
  }
}
