package dev.berth.core.ledger;

import dev.berth.core.dra.Occupancy;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.GpuLabels;
import dev.berth.core.model.cluster.NodeFact;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The GPUs of one node: the device plugin's units, and those among them that are shared. */
public final class NodeDevices {
  /**
   * The GPUs that a share could go to.
   *
   * @param joinable the shared GPUs with room for it
   * @param openable how many unused GPUs could be shared for it
   */
  public record Fit(List<SharedGpu> joinable, long openable) {}

  private final NodeState node;
  private final Resources reservationCost;
  private final Map<String, SharedGpu> sharedGpus = new TreeMap<>();
  private GpuLabels labels = GpuLabels.UNKNOWN;
  private int unreserved;
  private int lost;

  NodeDevices(NodeState node, Resources reservationCost) {
    this.node = node;
    this.reservationCost = reservationCost;
  }

  public GpuLabels labels() {
    return labels;
  }

  public Collection<SharedGpu> sharedGpus() {
    return Collections.unmodifiableCollection(sharedGpus.values());
  }

  public @Nullable SharedGpu sharedGpu(String id) {
    return sharedGpus.get(id);
  }

  /**
   * Whether no unit may be granted, since the kubelet could hand out a GPU that sharers or a
   * ResourceClaim still use.
   */
  public boolean blocked(String resource) {
    Occupancy dra = node.dra();
    return (lost > 0 && resource.equals(Resources.GPU)) || (dra != null && dra.blocksPlugin());
  }

  /** The kubelet does not say which GPU is unhealthy, so it may be any of the shared ones. */
  public boolean sharedMayBeUnhealthy() {
    return node.node().unhealthy().get(Resources.GPU) > 0 && !sharedGpus.isEmpty();
  }

  /** Finds GPUs for a share, beside what else its pod requests. */
  public Fit fit(Share share, Resources requests) {
    BigDecimal need = share.need(labels.mib());
    List<SharedGpu> joinable = new ArrayList<>();
    for (SharedGpu gpu : sharedGpus.values()) {
      if (gpu.joinable() && gpu.room(labels.mib()).compareTo(need) >= 0) {
        joinable.add(gpu);
      }
    }
    return new Fit(sharedMayBeUnhealthy() ? List.of() : joinable, roomForReservations(requests));
  }

  /** What the reservation pods that do not exist yet will take. */
  long awaited(String resource) {
    return unreserved == 0 ? 0 : unreserved * reservationCost.get(resource);
  }

  /** {@code mib} is zero unless DRA gives the memory of its GPUs. */
  void describe(NodeFact fact, long mib) {
    labels = mib > 0 ? GpuLabels.of(fact).withMemory(mib) : GpuLabels.of(fact);
  }

  void add(DeviceUse use, int sign) {
    for (String id : use.groups()) {
      SharedGpu gpu = sharedGpus.computeIfAbsent(id, SharedGpu::new);
      count(gpu, -1);
      gpu.add(use, sign);
      count(gpu, 1);
      if (gpu.isEmpty()) {
        sharedGpus.remove(id);
      }
    }
  }

  private void count(SharedGpu gpu, int sign) {
    unreserved += gpu.lacksReservation() ? sign : 0;
    lost += gpu.lost() ? sign : 0;
  }

  private long roomForReservations(Resources beside) {
    long room = Long.MAX_VALUE;
    for (Map.Entry<String, Long> cost : reservationCost.amounts().entrySet()) {
      String resource = cost.getKey();
      // Only a node that was written by hand, for a plan or the sandbox, lists no memory.
      if (!resource.equals(Resources.MEMORY) || node.allocatable(resource) > 0) {
        room = Math.min(room, (node.free(resource) - beside.get(resource)) / cost.getValue());
      }
    }
    Occupancy dra = node.dra();
    ClassSpec shared = dra == null ? null : dra.published().forShares();
    return Math.max(
        dra == null || shared == null ? room : Math.min(room, dra.roomFor(shared.name())), 0);
  }
}
