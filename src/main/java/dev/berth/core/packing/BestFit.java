package dev.berth.core.packing;

import dev.berth.core.facts.Demand;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Share;
import dev.berth.core.fit.Room;
import dev.berth.core.ledger.Group;
import dev.berth.core.ledger.NodeAccount;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;

/** Takes the fullest groups that fit, opens as few as it can, and then takes the fullest node. */
public final class BestFit implements Policy {
  @Override
  public Offer offer(Room room, Demand demand) {
    NodeAccount node = room.node();
    Share share = demand.share();
    if (share == null) {
      return new Offer(node, List.of(), new Offer.Score(0, 0, freeDevices(node, demand)));
    }
    long mib = node.gpus().mib();
    List<Group> joined =
        room.joinable().stream()
            .sorted(Comparator.comparing(group -> group.room(mib)))
            .limit(share.devices())
            .toList();
    BigDecimal left = BigDecimal.ZERO;
    for (Group group : joined) {
      left = left.add(group.room(mib)).subtract(share.need(mib));
    }
    int opened = share.devices() - joined.size();
    return new Offer(
        node,
        joined,
        new Offer.Score(opened, left.doubleValue() / mib, (double) node.free(Resources.GPU)));
  }

  /** What the node has left of the extended resources that the pod asks for. */
  private static double freeDevices(NodeAccount node, Demand demand) {
    double free = 0;
    for (String resource : demand.requests().amounts().keySet()) {
      free += resource.contains("/") ? (double) node.free(resource) : 0;
    }
    return free;
  }
}
