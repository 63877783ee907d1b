package dev.berth.core.filter;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.FilterFailure.Kind;
import dev.berth.core.ledger.Classes;
import dev.berth.core.ledger.NodeDevices;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.model.Charge;
import dev.berth.core.model.HostPort;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.GpuLabels;
import dev.berth.core.model.pod.Demand;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Whether a node has room for a demand: every resource, host ports, and a share of its GPUs. */
final class CapacityCheck {
  private record Request(
      String resource, long amount, FilterFailure lacking, FilterFailure shortOf) {}

  private final Demand demand;
  private final DeviceCheck devices;
  private final NodeBackoff backoff;
  private final Classes classes;
  private final boolean limitsMemory;
  private final boolean usesGpu;
  private final List<Request> requests;

  CapacityCheck(Demand demand, Cluster cluster, boolean limitsMemory, boolean inGang) {
    this.demand = demand;
    devices = new DeviceCheck(demand, inGang, cluster.pricing());
    Resources own = devices.ofContainers();
    backoff = cluster.backoff();
    classes = cluster.classes();
    this.limitsMemory = limitsMemory;
    this.usesGpu = demand.share() != null || demand.requests().get(Resources.GPU) > 0;
    // Devices come first: they are the likeliest cause, and the one that users look for.
    this.requests =
        own.amounts().keySet().stream()
            .sorted(
                Comparator.comparing((String name) -> !name.contains("/"))
                    .thenComparing(name -> name))
            .map(name -> request(name, own.get(name)))
            .toList();
  }

  FilterResult check(NodeState node) {
    FilterFailure failure = devices.check(node, List.of());
    return failure != null ? failure : checkCounts(node);
  }

  /** All but the DRA devices. */
  FilterResult checkCounts(NodeState node) {
    if (usesGpu && node.devices().blocked(Resources.GPU)) {
      return FilterFailure.of(Kind.LOST_SHARED_GPU);
    }
    for (Request request : requests) {
      if (!node.fromDra(request.resource()) && node.free(request.resource()) < request.amount()) {
        return node.allocatable(request.resource()) == 0 ? request.lacking() : request.shortOf();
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
    FilterFailure failure = devices.checkCovered(node);
    if (failure != null) {
      return failure;
    }
    if (usesGpu && node.devices().blocked(Resources.GPU)) {
      return FilterFailure.of(Kind.LOST_SHARED_GPU);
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
   * The room that is left if these amounts stay free. Until they are, no pod may join a shared GPU,
   * which would keep it in use.
   */
  FilterResult leaving(Room room, Resources held) {
    if (held.amounts().isEmpty()) {
      return room;
    }
    NodeState node = room.node();
    // A count does not say which DRA devices the other waiter needs, so all are left to it.
    boolean takesDra =
        node.published() != null
            && held.amounts().keySet().stream().anyMatch(node::fromDra)
            && (demand.share() != null || demand.requests().hasDevices());
    boolean takesHeld =
        takesDra
            || requests.stream()
                .anyMatch(
                    request ->
                        node.free(request.resource()) - held.get(request.resource())
                            < request.amount());
    Share share = demand.share();
    if (takesHeld || share == null) {
      return takesHeld ? FilterFailure.of(Kind.HELD) : room;
    }
    long spare = node.free(Resources.GPU) - held.get(Resources.GPU);
    return spare < 0 || room.joinable().size() + spare < share.devices()
        ? FilterFailure.of(Kind.HELD)
        : new Room(node, room.joinable(), Math.min(room.openable(), spare));
  }

  private FilterResult checkShare(NodeState node, Share share) {
    GpuLabels gpus = node.devices().labels();
    if (node.allocatable(Resources.GPU) == 0) {
      return new FilterFailure(Kind.LACKS, Resources.GPU);
    }
    if (gpus.obstacle() != null) {
      return new FilterFailure(Kind.UNSHAREABLE, gpus.obstacle().phrase());
    }
    if (node.fromDra(Resources.GPU)) {
      ClassSpec shared = requireNonNull(node.published()).forShares();
      if (shared == null) {
        return new FilterFailure(Kind.UNSHAREABLE, GpuLabels.Obstacle.NO_DRA_CLASS.phrase());
      }
      if (demand.className() != null && !demand.className().equals(shared.name())) {
        return new FilterFailure(Kind.OTHER_CLASS, demand.className());
      }
    } else if (classes.unitSize(node.name(), Resources.GPU) < Charge.WHOLE) {
      return new FilterFailure(Kind.UNSHAREABLE, GpuLabels.Obstacle.PARTS.phrase());
    }
    if (!gpus.memoryKnown() && (share.byMemory() || limitsMemory)) {
      return new FilterFailure(Kind.LACKS, "usable label " + GpuLabels.MEMORY_LABEL);
    }
    boolean unhealthy = node.devices().sharedMayBeUnhealthy();
    if (share.need(gpus.mib()).compareTo(BigDecimal.valueOf(gpus.mib())) > 0) {
      return noShare(share);
    }
    if (node.free(Resources.GPU) < (unhealthy ? share.devices() : 0)) {
      return unhealthy ? FilterFailure.of(Kind.UNHEALTHY_GPU) : noShare(share);
    }
    NodeDevices.Fit fit = node.devices().fit(share, demand.requests());
    List<SharedGpu> joinable = fit.joinable();
    int missing = share.devices() - joinable.size();
    long openable = fit.openable();
    if (openable < missing) {
      return node.free(Resources.GPU) < missing || node.fromDra(Resources.GPU)
          ? noShare(share)
          : FilterFailure.of(Kind.NO_RESERVATION_ROOM);
    }
    FilterFailure backedOff = backoffFor(node);
    if (backedOff == null) {
      return new Room(node, joinable, openable);
    }
    return missing > 0 ? backedOff : new Room(node, joinable, 0);
  }

  private @Nullable FilterFailure backoffFor(NodeState node) {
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
