package dev.berth.core.ledger;

import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.HostPort;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.device.HeldDevices;
import dev.berth.core.model.pod.Demand;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One entry of the ledger: what a holder takes from a node and from its tenant's budgets.
 *
 * @param id unique in the ledger. A pod's entry has the pod's uid.
 * @param node null while it only counts against budgets
 */
public record Usage(
    String id,
    Holder holder,
    @Nullable String node,
    Resources resources,
    List<HostPort> ports,
    @Nullable DeviceUse deviceUse,
    List<Charge> charges,
    HeldDevices devices) {
  /** With no DRA devices. */
  public Usage(
      String id,
      Holder holder,
      @Nullable String node,
      Resources resources,
      List<HostPort> ports,
      @Nullable DeviceUse deviceUse,
      List<Charge> charges) {
    this(id, holder, node, resources, ports, deviceUse, charges, HeldDevices.NONE);
  }

  public static Usage onNode(String id, Holder holder, String node, Resources resources) {
    return new Usage(id, holder, node, resources, List.of(), null, List.of());
  }

  public static Usage onBudgets(String id, Holder holder, List<Charge> charges) {
    return new Usage(id, holder, null, Resources.NONE, List.of(), null, charges);
  }

  /** What a pod with this demand will use once it is released. */
  public static Usage planned(
      String id,
      Holder holder,
      Demand demand,
      @Nullable String node,
      List<String> groups,
      List<Charge> charges) {
    Share share = demand.share();
    DeviceUse use = share == null ? null : new DeviceUse.Uses(groups, share, true, false);
    return new Usage(
        id,
        holder,
        node,
        demand.requests(),
        demand.hostPorts(),
        use,
        charges,
        demand.devices().planned());
  }

  /** The ids of the shared GPUs that it is on. */
  public List<String> groups() {
    return deviceUse == null ? List.of() : deviceUse.groups();
  }

  /** Whether waiting for GPU pods to end will not free it: it is a claim's, or has no GPU. */
  boolean lasting() {
    return deviceUse == null && (!resources.hasDevices() || resources.get(Resources.PODS) == 0);
  }

  public Usage with(Resources otherResources, List<Charge> otherCharges) {
    return new Usage(id, holder, node, otherResources, ports, deviceUse, otherCharges, devices);
  }

  public Usage holding(HeldDevices other) {
    return new Usage(id, holder, node, resources, ports, deviceUse, charges, other);
  }

  /** Whether it could have a part in DRA devices. */
  boolean mayHoldDevices() {
    return deviceUse != null || resources.hasDevices() || !devices.claims().isEmpty();
  }
}
