package dev.berth.core.fit;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.HostPort;
import dev.berth.core.facts.Quantities;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Share;
import dev.berth.core.fit.Misfit.Kind;
import dev.berth.core.ledger.Group;
import dev.berth.core.ledger.NodeAccount;
import dev.berth.core.sharing.SharedGpus;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Whether a node has room for a demand: every resource, host ports, and a share of its GPUs. */
final class CapacityCheck {
  private record Request(String resource, long amount, Misfit lacking, Misfit shortOf) {}

  private final Demand demand;
  private final Bars bars;
  private final boolean limitsMemory;
  private final boolean usesGpu;
  private final List<Request> requests;

  CapacityCheck(Demand demand, Bars bars, boolean limitsMemory) {
    this.demand = demand;
    this.bars = bars;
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

  Verdict check(NodeAccount node) {
    if (usesGpu && node.hasLostGroup()) {
      return Misfit.of(Kind.LOST_GROUP);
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
        return new Misfit(Kind.PORT, Integer.toString(port.port()));
      }
    }
    Share share = demand.share();
    return share == null ? new Room(node, List.of(), 0) : checkShare(node, share);
  }

  /** Why a node on which the demand is counted, all but an excess, cannot honour it. */
  @Nullable Misfit checkCovered(NodeAccount node, Resources excess) {
    if (usesGpu && node.hasLostGroup()) {
      return Misfit.of(Kind.LOST_GROUP);
    }
    if (usesGpu && node.free(Resources.GPU) < 0) {
      return new Misfit(Kind.OVERDRAWN, Resources.GPU);
    }
    return requests.stream()
        .filter(request -> node.free(request.resource()) < excess.get(request.resource()))
        .map(request -> new Misfit(Kind.OVERDRAWN, request.resource()))
        .findFirst()
        .orElse(null);
  }

  /**
   * The room that is left if these amounts stay free. Until they are, no sharer may prolong a
   * group.
   */
  Verdict leaving(Room room, Resources kept) {
    if (kept.amounts().isEmpty()) {
      return room;
    }
    NodeAccount node = room.node();
    boolean takesKept =
        requests.stream()
            .anyMatch(
                request ->
                    node.free(request.resource()) - kept.get(request.resource())
                        < request.amount());
    Share share = demand.share();
    if (takesKept || share == null) {
      return takesKept ? Misfit.of(Kind.KEPT) : room;
    }
    long spare = node.free(Resources.GPU) - kept.get(Resources.GPU);
    return spare < 0 || room.joinable().size() + spare < share.devices()
        ? Misfit.of(Kind.KEPT)
        : new Room(node, room.joinable(), Math.min(room.openable(), spare));
  }

  private Verdict checkShare(NodeAccount node, Share share) {
    SharedGpus gpus = node.gpus();
    if (node.node().allocatable().get(Resources.GPU) == 0) {
      return new Misfit(Kind.LACKS, Resources.GPU);
    }
    if (gpus.obstacle() != null) {
      return new Misfit(Kind.UNSHAREABLE, gpus.obstacle().phrase());
    }
    if (!gpus.memoryKnown() && (share.byMemory() || limitsMemory)) {
      return new Misfit(Kind.LACKS, "usable label " + SharedGpus.MEMORY_LABEL);
    }
    BigDecimal need = share.need(gpus.mib());
    if (need.compareTo(BigDecimal.valueOf(gpus.mib())) > 0) {
      return noShare(share);
    }
    // The kubelet does not say which GPU is unhealthy, so it may be that of any group.
    if (node.node().unhealthy().get(Resources.GPU) > 0 && !node.groups().isEmpty()) {
      return node.free(Resources.GPU) < share.devices()
          ? Misfit.of(Kind.UNHEALTHY_GPU)
          : room(node, share, List.of());
    }
    if (node.free(Resources.GPU) < 0) {
      return noShare(share);
    }
    List<Group> joinable = new ArrayList<>();
    for (Group group : node.groups()) {
      if (group.joinable() && group.room(gpus.mib()).compareTo(need) >= 0) {
        joinable.add(group);
      }
    }
    return room(node, share, joinable);
  }

  private Verdict room(NodeAccount node, Share share, List<Group> joinable) {
    int missing = share.devices() - joinable.size();
    long openable = node.roomForGroups(demand.requests());
    if (openable < missing) {
      return node.free(Resources.GPU) < missing
          ? noShare(share)
          : Misfit.of(Kind.NO_RESERVATION_ROOM);
    }
    Misfit barred = barOnNewGroups(node);
    if (barred == null) {
      return new Room(node, joinable, openable);
    }
    return missing > 0 ? barred : new Room(node, joinable, 0);
  }

  private @Nullable Misfit barOnNewGroups(NodeAccount node) {
    String failure = bars.reservationFailure(node.name());
    if (failure != null) {
      return new Misfit(Kind.RESERVATION_FAILED, failure);
    }
    return bars.scalingUp() ? Misfit.of(Kind.SCALING) : null;
  }

  private static Misfit noShare(Share share) {
    String gpus = share.devices() == 1 ? "no GPU" : "fewer than " + share.devices() + " GPUs";
    return new Misfit(Kind.NO_SHARE, gpus + " with " + share.asked());
  }

  private static Request request(String resource, long amount) {
    if (resource.equals(Resources.PODS)) {
      return new Request(resource, amount, Misfit.of(Kind.FULL), Misfit.of(Kind.FULL));
    }
    return new Request(
        resource,
        amount,
        new Misfit(Kind.LACKS, resource),
        new Misfit(Kind.SHORT, Quantities.ofUnits(resource, amount) + " " + resource));
  }
}
