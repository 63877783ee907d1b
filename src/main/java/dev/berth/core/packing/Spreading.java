package dev.berth.core.packing;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Share;
import dev.berth.core.fit.Room;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import java.util.Comparator;
import java.util.List;

/** Takes the node with the most GPU left, and on it unused GPUs before the emptiest groups. */
public final class Spreading implements Policy {
  @Override
  public Offer offer(Room room, Demand demand) {
    NodeState node = room.node();
    Share share = demand.share();
    long mib = node.gpus().mib();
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
