package dev.berth.core.filter;

import dev.berth.core.dra.DeviceFit;
import dev.berth.core.filter.FilterFailure.Kind;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.Taint;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All checks for one pod, on the cluster as it is now. A pin cannot be taken back, so they pass
 * only a node that the scheduler will accept.
 */
public final class NodeFilter {
  private final PodFact pod;
  private final Holder holder;
  private final Cluster cluster;
  private final Volumes.Reach volumes;
  private final CapacityCheck capacity;
  private final @Nullable ClassSpec gpuClass;

  // Built on first use: most waiting pods never get past capacity.
  private @Nullable AffinityCheck affinity;
  private List<SpreadCheck> spread = List.of();

  public NodeFilter(PodFact pod, Cluster cluster) {
    this(pod, cluster, cluster.volumes().reach(pod));
  }

  /** With these volumes in place of the pod's own. */
  public NodeFilter(PodFact pod, Cluster cluster, Volumes.Reach volumes) {
    this.pod = pod;
    holder = pod.holder();
    this.cluster = cluster;
    this.volumes = volumes;
    String className = pod.demand().className();
    this.gpuClass = className == null ? null : cluster.classes().spec(className);
    this.capacity =
        new CapacityCheck(pod.demand(), cluster, cluster.limitsMemory(), pod.gang() != null);
  }

  /** The checks that depend on the pod's own labels come last, so that most refusals do not. */
  public FilterResult check(NodeState node) {
    FilterFailure failure = checkNode(node.node());
    if (failure != null) {
      return failure;
    }
    FilterResult verdict = capacity.check(node);
    if (verdict instanceof FilterFailure) {
      return verdict;
    }
    if (cluster.backoff().refused(node.name(), pod.controller())) {
      return FilterFailure.of(Kind.REFUSED);
    }
    failure = checkNeighbours(node.node());
    return failure != null ? failure : leavingWhatIsKept((Room) verdict);
  }

  private FilterResult leavingWhatIsKept(Room room) {
    NodeState node = room.node();
    HeldCapacity held = cluster.held();
    if (held.isEmpty()) {
      return room;
    }
    Share share = pod.demand().share();
    Room left =
        share == null ? room : new Room(node, held.joinable(holder, room, share), room.openable());
    Resources kept = held.keptAgainst(holder, node);
    if ((share != null && left.joinable().size() + left.openable() < share.devices())
        || capacity.leaving(left, kept) instanceof FilterFailure) {
      return FilterFailure.of(Kind.KEPT);
    }
    return capacity.leaving(left, kept.plus(held.heldAgainst(holder, node.name())));
  }

  /** The checks that depend on nothing but the node and {@link Demand#ofNodeAlone}. */
  public FilterResult checkAlone(NodeState node) {
    FilterFailure failure = checkChoice(node.node());
    failure = failure != null ? failure : checkHealth(node.node());
    return failure != null ? failure : capacity.check(node);
  }

  /** What this pod must leave free on a node for others that wait. */
  public Resources heldOn(NodeState node) {
    return cluster.held().against(holder, node);
  }

  /** The part of that which not even a claim that is charged already may take. */
  public Resources keptOn(NodeState node) {
    return cluster.held().keptAgainst(holder, node);
  }

  /**
   * Checks a node on which a gang's slot already has room for the pod. Affinity and spread were
   * judged for the gang as a whole, and need not hold for each part of it.
   *
   * @param excess what the pod asks for beyond its slot
   */
  public @Nullable FilterFailure checkSlot(NodeState node, Resources excess) {
    FilterFailure failure = checkNode(node.node());
    if (failure == null) {
      failure = capacity.checkCovered(node, excess);
    }
    if (failure == null && cluster.backoff().refused(node.name(), pod.controller())) {
      failure = FilterFailure.of(Kind.REFUSED);
    }
    return failure != null ? failure : new AffinityCheck(pod, cluster).checkApart(node.node());
  }

  /**
   * Checks a node for other requests than the pod's own, as when claims stand in for its GPUs.
   *
   * @param covers those claims, by class
   * @param mustBeHealthy false where the pod is to go to its node even if that is cordoned
   */
  public @Nullable FilterFailure checkFor(
      NodeState node, Resources requests, List<DeviceFit.Cover> covers, boolean mustBeHealthy) {
    FilterFailure failure =
        mustBeHealthy ? checkNode(node.node()) : DeviceCheck.checkTies(pod.demand(), node.node());
    if (failure == null
        && pod.vmi() != null
        && covers.stream().anyMatch(cover -> node.fromDra(cover.gpuClass().resource()))) {
      failure = new FilterFailure(Kind.LACKS, "device plugin, which a VM needs");
    }
    failure =
        failure != null
            ? failure
            : new DeviceCheck(pod.demand(), true, cluster.pricing()).check(node, covers);
    if (failure != null) {
      return failure;
    }
    FilterResult verdict =
        new CapacityCheck(
                pod.demand().with(DeviceDemand.NONE).requesting(requests), cluster, false, false)
            .checkCounts(node);
    return verdict instanceof FilterFailure lack ? lack : checkNeighbours(node.node());
  }

  /** Whether a node has room, whatever else rules it out. */
  public boolean hasRoom(NodeState node) {
    return capacity.check(node) instanceof Room;
  }

  /** Whether a node would have room, if only the pod could go there. */
  public boolean hasRoomOutOfReach(NodeState node) {
    return checkHealth(node.node()) == null && hasRoom(node);
  }

  /** Whether a node chosen earlier, on which the pod already counts, is still a safe pin. */
  public boolean stillSuits(NodeState node) {
    return checkNode(node.node()) == null && capacity.checkCovered(node, Resources.NONE) == null;
  }

  /** The checks of the node itself and of the pod's volumes, whatever is free. */
  public @Nullable FilterFailure checkNode(NodeFact node) {
    FilterFailure failure = checkChoice(node);
    failure = failure != null ? failure : volumes.check(node);
    return failure != null ? failure : checkHealth(node);
  }

  private @Nullable FilterFailure checkChoice(NodeFact node) {
    if (!pod.demand().nodeRules().selects(node)) {
      return FilterFailure.of(Kind.NOT_SELECTED);
    }
    return gpuClass != null && !cluster.classes().matches(gpuClass, node.name())
        ? new FilterFailure(Kind.OTHER_CLASS, gpuClass.name())
        : DeviceCheck.checkTies(pod.demand(), node);
  }

  /** Whether the node is ready, and the pod tolerates its taints and any cordon. */
  public @Nullable FilterFailure checkHealth(NodeFact node) {
    NodeRules rules = pod.demand().nodeRules();
    if (!node.ready()) {
      return FilterFailure.of(Kind.NOT_READY);
    }
    if (node.cordoned()
        && (node.scaling().beingRemoved() || !Taint.CORDON.toleratedBy(rules.tolerations()))) {
      return FilterFailure.of(Kind.CORDONED);
    }
    return rules.tolerates(node) ? null : FilterFailure.of(Kind.TAINTED);
  }

  /** The rules that pods have about each other, as they stood at the first check. */
  public @Nullable FilterFailure checkNeighbours(NodeFact node) {
    if (affinity == null) {
      spread =
          pod.demand().podRules().spread().stream()
              .map(s -> new SpreadCheck(s, pod, cluster))
              .toList();
      affinity = new AffinityCheck(pod, cluster);
    }
    FilterFailure failure = affinity.check(node);
    for (int i = 0; failure == null && i < spread.size(); i++) {
      failure = spread.get(i).check(node);
    }
    return failure;
  }
}
