package dev.berth.core.ledger;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.HostPort;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Share;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one holder takes from a node and from its tenant. The ledger adds holdings up, and does not
 * care whether the holder is a pod or a decision that the API server has yet to show.
 *
 * @param node where it takes room, or null while it only counts against its tenant
 */
public record Usage(
    @Nullable String node,
    Resources resources,
    List<HostPort> ports,
    @Nullable DeviceUse deviceUse,
    String tenant,
    List<Charge> charges) {

  public static Usage onNode(String node, Resources resources) {
    return new Usage(node, resources, List.of(), null, "", List.of());
  }

  public static Usage ofTenant(String tenant, List<Charge> charges) {
    return new Usage(null, Resources.NONE, List.of(), null, tenant, charges);
  }

  /** What a pod that has not been released yet will hold. */
  public static Usage ahead(
      Demand demand,
      @Nullable String node,
      List<String> groups,
      String tenant,
      List<Charge> charges) {
    Share share = demand.share();
    DeviceUse deviceUse = share == null ? null : new DeviceUse.Uses(groups, share, true, false);
    return new Usage(node, demand.requests(), demand.hostPorts(), deviceUse, tenant, charges);
  }

  /** Whether waiting for GPU work to end will not free it: it is a claim's, or has no GPU. */
  boolean lasting() {
    return deviceUse == null && (!resources.hasDevices() || resources.get(Resources.PODS) == 0);
  }

  public Usage with(Resources otherResources, List<Charge> otherCharges) {
    return new Usage(node, otherResources, ports, deviceUse, tenant, otherCharges);
  }
}
