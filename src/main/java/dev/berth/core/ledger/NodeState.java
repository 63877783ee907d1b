package dev.berth.core.ledger;

import static java.util.Objects.requireNonNull;

import dev.berth.core.dra.Occupancy;
import dev.berth.core.dra.Published;
import dev.berth.core.model.HostPort;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.device.HeldDevices;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The ledger's entries on one node, and their sums. It outlives its Node while it has entries. */
public final class NodeState {
  public static final Comparator<NodeState> BY_NAME = Comparator.comparing(NodeState::name);

  private final String name;
  private final NodeDevices devices;
  private final Map<String, Usage> usages = new LinkedHashMap<>();
  private final Map<String, Long> used = new HashMap<>();
  private final Map<String, Long> lasting = new HashMap<>();
  private final List<HostPort> ports = new ArrayList<>();
  private @Nullable NodeFact node;
  private @Nullable Published published;
  private @Nullable Occupancy occupancy;

  NodeState(String name, Resources reservationCost) {
    this.name = name;
    devices = new NodeDevices(this, reservationCost);
  }

  public String name() {
    return name;
  }

  /** The Node. It exists for every state that the ledger hands out. */
  public NodeFact node() {
    return requireNonNull(node, name);
  }

  public NodeDevices devices() {
    return devices;
  }

  /** The memory of each GPU, or a nominal size where the node does not say. */
  public long gpuMib() {
    return devices.labels().mib();
  }

  /** Oldest first. */
  public Collection<Usage> usages() {
    return Collections.unmodifiableCollection(usages.values());
  }

  /** Its DRA devices; null if it has none. */
  public @Nullable Published published() {
    return published;
  }

  /** What is taken of those. */
  public @Nullable Occupancy dra() {
    if (occupancy == null && published != null) {
      List<Occupancy.Holding> holdings = new ArrayList<>();
      for (Usage usage : usages.values()) {
        if (usage.mayHoldDevices()) {
          holdings.add(
              new Occupancy.Holding(
                  usage.id(),
                  usage.resources(),
                  usage.devices(),
                  usage.deviceUse() instanceof DeviceUse.Reserves));
        }
      }
      if (devices.awaited(Resources.GPU) > 0) {
        holdings.add(
            new Occupancy.Holding(
                "",
                Resources.of(Resources.GPU, devices.awaited(Resources.GPU)),
                HeldDevices.NONE,
                true));
      }
      occupancy = new Occupancy(published, holdings);
    }
    return occupancy;
  }

  /** Whether a resource is a count of its DRA devices. */
  public boolean fromDra(String resource) {
    return published != null && resource.indexOf('/') > 0 && published.serves(resource);
  }

  /** Whether that is so of a resource name under which GPUs count. */
  public boolean hasDraGpus(String resource) {
    return published != null && published.hasGpus(resource);
  }

  public long allocatable(String resource) {
    return fromDra(resource)
        ? requireNonNull(published).allocatable(resource)
        : node().allocatable().get(resource);
  }

  /** What is in use, counting a reservation pod for each shared GPU that has none. */
  public long used(String resource) {
    return fromDra(resource)
        ? allocatable(resource) - free(resource)
        : used.getOrDefault(resource, 0L) + devices.awaited(resource);
  }

  /** What is left. Negative when others have filled the node past its allocatable. */
  public long free(String resource) {
    return fromDra(resource)
        ? requireNonNull(dra()).free(resource)
        : allocatable(resource) - used(resource);
  }

  /** What would still be in use if all GPU pods ended. */
  Resources lasting() {
    return new Resources(lasting);
  }

  public boolean portTaken(HostPort port) {
    return ports.stream().anyMatch(port::clashesWith);
  }

  boolean isUnused() {
    return node == null && usages.isEmpty();
  }

  void describe(@Nullable NodeFact fact) {
    node = fact;
    publish(fact == null ? null : published);
  }

  void publish(@Nullable Published now) {
    published = now;
    occupancy = null;
    if (node != null) {
      devices.describe(node, now == null ? 0 : now.sharedMib());
    }
  }

  void add(Usage usage, int sign) {
    if (occupancy != null && usage.mayHoldDevices()) {
      occupancy = null;
    }
    Map<String, Long> amounts = usage.resources().amounts();
    amounts.forEach((resource, amount) -> Sums.add(used, resource, sign * amount));
    if (usage.lasting()) {
      amounts.forEach((resource, amount) -> Sums.add(lasting, resource, sign * amount));
    }
    if (sign > 0) {
      usages.put(usage.id(), usage);
      ports.addAll(usage.ports());
    } else {
      usages.remove(usage.id(), usage);
      usage.ports().forEach(ports::remove);
    }
    if (usage.deviceUse() != null) {
      devices.add(usage.deviceUse(), sign);
    }
  }
}
