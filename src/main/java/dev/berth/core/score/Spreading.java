package dev.berth.core.score;

import dev.berth.core.filter.Room;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.pod.Demand;
import java.util.Comparator;
import java.util.List;

/** Takes the node with the most GPU left, and on it unused GPUs before the emptiest shared GPUs. */
final class Spreading implements Policy {
  @Override
  public Offer offer(Room room, Demand demand) {
    NodeState node = room.node();
    Share share = demand.share();
    long mib = node.gpuMib();
    List<SharedGpu> joined =
        room.joinable().stream()
            .sorted(Comparator.comparing((SharedGpu group) -> group.room(mib)).reversed())
            .limit(share == null ? 0 : Math.max(0, share.devices() - room.openable()))
            .toList();
    return new Offer(
        node,
        joined,
        new Offer.Score(0 - BestFit.devicesLeft(node, demand), (double) -node.free(Resources.CPU)));
  }
}
