package dev.berth.core.fit;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.HostPort;
import dev.berth.core.facts.Quantities;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Share;
import dev.berth.core.fit.FilterFailure.Kind;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.sharing.GpuLabels;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Whether a node has room for a demand: every resource, host ports, and a share of its GPUs. */
final class CapacityCheck {
  private record Request(
      String resource, long amount, FilterFailure lacking, FilterFailure shortOf) {}

  private final Demand demand;
  private final NodeBackoff backoff;
  private final boolean limitsMemory;
  private final boolean usesGpu;
  private final List<Request> requests;

  CapacityCheck(Demand demand, NodeBackoff backoff, boolean limitsMemory) {
    this.demand = demand;
    this.backoff = backoff;
    this.limitsMemory = limitsMemory;
    this.usesGpu = demand.share() != null || demand.requests().get(Resources.GPU) > 0;
    // Devices come first: they are the likeliest cause, and the one that users look for.
    this.requests =
        demand.requests().amounts().keySet().stream()
            .sorted(
                Comparator.comparing((String name) -> !name.contains("/"))
                    .thenComparing(name -> name))
            .map(name -> request(name, demand.requests().get(name)))
            .toList();
  }

  FilterResult check(NodeState node) {
    if (usesGpu && node.hasLostGroup()) {
      return FilterFailure.of(Kind.LOST_GROUP);
    }
    for (Request request : requests) {
      if (node.free(request.resource()) < request.amount()) {
        return node.node().allocatable().get(request.resource()) == 0
            ? request.lacking()
            : request.shortOf();
      }
    }
    for (HostPort port : demand.hostPorts()) {
      if (node.portTaken(port)) {
        return new FilterFailure(Kind.PORT, Integer.toString(port.port()));
      }
    }
    Share share = demand.share();
    return share == null ? new Room(node, List.of(), 0) : checkShare(node, share);
  }

  /** Why a node on which the demand is counted, all but an excess, cannot honour it. */
  @Nullable FilterFailure checkCovered(NodeState node, Resources excess) {
    if (usesGpu && node.hasLostGroup()) {
      return FilterFailure.of(Kind.LOST_GROUP);
    }
    if (usesGpu && node.free(Resources.GPU) < 0) {
      return new FilterFailure(Kind.OVERDRAWN, Resources.GPU);
    }
    return requests.stream()
        .filter(request -> node.free(request.resource()) < excess.get(request.resource()))
        .map(request -> new FilterFailure(Kind.OVERDRAWN, request.resource()))
        .findFirst()
        .orElse(null);
  }

  /**
   * The room that is left if these amounts stay free. Until they are, no sharer may prolong a
   * group.
   */
  FilterResult leaving(Room room, Resources kept) {
    if (kept.amounts().isEmpty()) {
      return room;
    }
    NodeState node = room.node();
    boolean takesKept =
        requests.stream()
            .anyMatch(
                request ->
                    node.free(request.resource()) - kept.get(request.resource())
                        < request.amount());
    Share share = demand.share();
    if (takesKept || share == null) {
      return takesKept ? FilterFailure.of(Kind.KEPT) : room;
    }
    long spare = node.free(Resources.GPU) - kept.get(Resources.GPU);
    return spare < 0 || room.joinable().size() + spare < share.devices()
        ? FilterFailure.of(Kind.KEPT)
        : new Room(node, room.joinable(), Math.min(room.openable(), spare));
  }

  private FilterResult checkShare(NodeState node, Share share) {
    GpuLabels gpus = node.gpus();
    if (node.node().allocatable().get(Resources.GPU) == 0) {
      return new FilterFailure(Kind.LACKS, Resources.GPU);
    }
    if (gpus.obstacle() != null) {
      return new FilterFailure(Kind.UNSHAREABLE, gpus.obstacle().phrase());
    }
    if (!gpus.memoryKnown() && (share.byMemory() || limitsMemory)) {
      return new FilterFailure(Kind.LACKS, "usable label " + GpuLabels.MEMORY_LABEL);
    }
    BigDecimal need = share.need(gpus.mib());
    if (need.compareTo(BigDecimal.valueOf(gpus.mib())) > 0) {
      return noShare(share);
    }
    // The kubelet does not say which GPU is unhealthy, so it may be that of any group.
    if (node.node().unhealthy().get(Resources.GPU) > 0 && !node.groups().isEmpty()) {
      return node.free(Resources.GPU) < share.devices()
          ? FilterFailure.of(Kind.UNHEALTHY_GPU)
          : room(node, share, List.of());
    }
    if (node.free(Resources.GPU) < 0) {
      return noShare(share);
    }
    List<SharedGpu> joinable = new ArrayList<>();
    for (SharedGpu group : node.groups()) {
      if (group.joinable() && group.room(gpus.mib()).compareTo(need) >= 0) {
        joinable.add(group);
      }
    }
    return room(node, share, joinable);
  }

  private FilterResult room(NodeState node, Share share, List<SharedGpu> joinable) {
    int missing = share.devices() - joinable.size();
    long openable = node.roomForGroups(demand.requests());
    if (openable < missing) {
      return node.free(Resources.GPU) < missing
          ? noShare(share)
          : FilterFailure.of(Kind.NO_RESERVATION_ROOM);
    }
    FilterFailure barred = barOnNewGroups(node);
    if (barred == null) {
      return new Room(node, joinable, openable);
    }
    return missing > 0 ? barred : new Room(node, joinable, 0);
  }

  private @Nullable FilterFailure barOnNewGroups(NodeState node) {
    String failure = backoff.reservationFailure(node.name());
    if (failure != null) {
      return new FilterFailure(Kind.RESERVATION_FAILED, failure);
    }
    return backoff.scalingUp() ? FilterFailure.of(Kind.SCALING) : null;
  }

  private static FilterFailure noShare(Share share) {
    String gpus = share.devices() == 1 ? "no GPU" : "fewer than " + share.devices() + " GPUs";
    return new FilterFailure(Kind.NO_SHARE, gpus + " with " + share.asked());
  }

  private static Request request(String resource, long amount) {
    if (resource.equals(Resources.PODS)) {
      return new Request(
          resource, amount, FilterFailure.of(Kind.FULL), FilterFailure.of(Kind.FULL));
    }
    return new Request(
        resource,
        amount,
        new FilterFailure(Kind.LACKS, resource),
        new FilterFailure(Kind.SHORT, Quantities.ofUnits(resource, amount) + " " + resource));
  }
}
