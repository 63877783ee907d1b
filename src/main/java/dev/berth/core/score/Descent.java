package dev.berth.core.score;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Room;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.pod.Demand;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** A policy that gives each state of a node a cost, and places a pod where that rises least. */
abstract class Descent implements Policy {
  private static final Policy FOR_OTHER_DEVICES = new BestFit();

  /** Costs closer than this are equal, whatever the order in which their terms were added. */
  private static final double GRAIN = 1e4;

  /** What a node would waste, in thousandths of a GPU. */
  abstract double cost(NodeState node, FreeGpus cards);

  /** How a rise in cost ranks. */
  abstract Offer.Score score(double rise, FreeGpus before, FreeGpus after);

  @Override
  public Offer offer(Room room, Demand demand) {
    NodeState node = room.node();
    Share share = demand.share();
    Resources requests = demand.requests();
    int whole = (int) Math.min(requests.get(Resources.GPU), Integer.MAX_VALUE);
    if (share == null && whole == 0 && requests.hasDevices()) {
      return FOR_OTHER_DEVICES.offer(room, demand);
    }
    FreeGpus before = FreeGpus.of(node);
    double cost = cost(node, before);
    if (share == null) {
      FreeGpus after = before.after(requests, FreeGpus.WHOLE, new int[0], whole);
      return new Offer(node, List.of(), score(rise(node, cost, after), before, after));
    }
    long mib = node.gpuMib();
    int milli = FreeGpus.milli(share, mib);
    List<SharedGpu> groups = new ArrayList<>(room.joinable());
    groups.sort(Comparator.comparingInt(group -> group.milliLeft(mib)));
    // Each window of consecutive GPUs in that order is tried, with unused GPUs coming last.
    Offer best = null;
    for (int first = 0; first <= groups.size(); first++) {
      List<SharedGpu> joined =
          groups.subList(first, Math.min(groups.size(), first + share.devices()));
      int opened = share.devices() - joined.size();
      if (opened <= room.openable()) {
        int[] rooms = joined.stream().mapToInt(group -> group.milliLeft(mib)).toArray();
        FreeGpus after = before.after(requests, milli, rooms, opened);
        Offer offer = new Offer(node, joined, score(rise(node, cost, after), before, after));
        best = best == null || offer.compareTo(best) < 0 ? offer : best;
      }
    }
    return requireNonNull(best);
  }

  private double rise(NodeState node, double cost, FreeGpus after) {
    // Adding zero turns a negative zero into the other.
    return Math.rint((cost(node, after) - cost) * GRAIN) / GRAIN + 0.0;
  }
}
