package dev.berth.core.ledger;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.HostPort;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.Resources;
import dev.berth.core.sharing.GpuLabels;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The sums of one node. An account outlives its Node for as long as something is held on it. */
public final class NodeState {
  private final String name;
  private final Resources reservationCost;
  private final Map<String, Long> used = new HashMap<>();
  private final Map<String, Long> lasting = new HashMap<>();
  private final List<HostPort> ports = new ArrayList<>();
  private final Map<String, SharedGpu> groups = new TreeMap<>();
  private @Nullable NodeFact node;
  private GpuLabels gpus = GpuLabels.UNKNOWN;
  private int usages;
  private int unreservedGroups;
  private int lostGroups;

  NodeState(String name, Resources reservationCost) {
    this.name = name;
    this.reservationCost = reservationCost;
  }

  public String name() {
    return name;
  }

  /** The node. Only an account that the ledger lists among its nodes has one. */
  public NodeFact node() {
    return requireNonNull(node, name);
  }

  public GpuLabels gpus() {
    return gpus;
  }

  /** What is held, counting a reservation pod for each group that has none. */
  public long used(String resource) {
    long held = used.getOrDefault(resource, 0L);
    return unreservedGroups == 0 ? held : held + unreservedGroups * reservationCost.get(resource);
  }

  /** What is left. Negative when others have filled the node past its allocatable. */
  public long free(String resource) {
    return node().allocatable().get(resource) - used(resource);
  }

  /** What would still be held if all running GPU work ended. */
  public Resources lasting() {
    return new Resources(lasting);
  }

  public boolean portTaken(HostPort port) {
    return ports.stream().anyMatch(port::clashesWith);
  }

  public Collection<SharedGpu> groups() {
    return Collections.unmodifiableCollection(groups.values());
  }

  public @Nullable SharedGpu group(String id) {
    return groups.get(id);
  }

  /** Whether the kubelet could hand out a GPU that sharers still use. */
  public boolean hasLostGroup() {
    return lostGroups > 0;
  }

  /** How many more groups there is room for, beside a pod with these requests. */
  public long roomForGroups(Resources beside) {
    long room = Long.MAX_VALUE;
    for (Map.Entry<String, Long> cost : reservationCost.amounts().entrySet()) {
      // Only a node that was written by hand, for a plan or the sandbox, lists no memory.
      if (!cost.getKey().equals(Resources.MEMORY)
          || node().allocatable().get(Resources.MEMORY) > 0) {
        room = Math.min(room, (free(cost.getKey()) - beside.get(cost.getKey())) / cost.getValue());
      }
    }
    return Math.max(room, 0);
  }

  boolean isUnused() {
    return node == null && usages == 0;
  }

  void describe(@Nullable NodeFact node) {
    this.node = node;
    if (node != null) {
      gpus = GpuLabels.of(node);
    }
  }

  void add(Usage usage, int sign) {
    usages += sign;
    usage
        .resources()
        .amounts()
        .forEach((resource, amount) -> Sums.add(used, resource, sign * amount));
    if (usage.lasting()) {
      usage
          .resources()
          .amounts()
          .forEach((resource, amount) -> Sums.add(lasting, resource, sign * amount));
    }
    if (sign > 0) {
      ports.addAll(usage.ports());
    } else {
      usage.ports().forEach(ports::remove);
    }
    DeviceUse deviceUse = usage.deviceUse();
    if (deviceUse != null) {
      deviceUse
          .groups()
          .forEach(id -> add(groups.computeIfAbsent(id, SharedGpu::new), deviceUse, sign));
    }
  }

  private void add(SharedGpu group, DeviceUse deviceUse, int sign) {
    tally(group, -1);
    group.add(deviceUse, sign);
    tally(group, 1);
    if (group.isEmpty()) {
      groups.remove(group.id());
    }
  }

  private void tally(SharedGpu group, int sign) {
    unreservedGroups += group.lacksReservation() ? sign : 0;
    lostGroups += group.lost() ? sign : 0;
  }
}
