package dev.berth.core.score;

import dev.berth.core.filter.Room;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.pod.Demand;
import java.util.Comparator;
import java.util.List;

/**
 * Opens as few shared GPUs as it can, and takes the node with the least left over and its fullest
 * shared GPUs.
 */
public final class BestFit implements Policy {
  /** The published baseline weighs CPU and GPUs equally, as parts of a node of this size. */
  private static final double NODE_CPU = 128_000;

  private static final double NODE_GPU = 8 * FreeGpus.WHOLE;

  @Override
  public Offer offer(Room room, Demand demand) {
    NodeState node = room.node();
    Share share = demand.share();
    long mib = node.gpuMib();
    List<SharedGpu> joined =
        room.joinable().stream()
            .sorted(Comparator.comparing(group -> group.room(mib)))
            .limit(share == null ? 0 : share.devices())
            .toList();
    double cpu = (double) (node.free(Resources.CPU) - demand.requests().get(Resources.CPU));
    double left = (cpu / NODE_CPU + devicesLeft(node, demand) / NODE_GPU) / 2;
    int opened = share == null ? 0 : share.devices() - joined.size();
    return new Offer(node, joined, new Offer.Score(opened, Math.ceil(left * 100) + 0.0));
  }

  /** In thousandths: the node's GPUs after the pod, or the other devices that it asks for. */
  static double devicesLeft(NodeState node, Demand demand) {
    Share share = demand.share();
    Resources requests = demand.requests();
    if (share != null || requests.get(Resources.GPU) > 0 || !requests.hasDevices()) {
      long taken =
          share != null
              ? share.charge(node.gpuMib())
              : requests.get(Resources.GPU) * FreeGpus.WHOLE;
      return (double) (FreeGpus.of(node).idle() - taken);
    }
    return requests.amounts().keySet().stream()
        .filter(resource -> resource.contains("/"))
        .mapToDouble(
            resource -> (double) (node.free(resource) - requests.get(resource)) * FreeGpus.WHOLE)
        .sum();
  }
}
