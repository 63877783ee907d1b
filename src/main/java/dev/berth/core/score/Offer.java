package dev.berth.core.score;

import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.model.Share;
import dev.berth.core.model.pod.Demand;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;

/**
 * One way to place a pod. The offer with the lowest score wins, then the lowest node name.
 *
 * @param joined the existing shared GPUs that it takes; its other devices get new shared GPUs
 */
public record Offer(NodeState node, List<SharedGpu> joined, Score score)
    implements Comparable<Offer> {

  /** Two costs. The second breaks ties in the first. */
  public record Score(double first, double second) {}

  private static final Comparator<Offer> ORDER =
      Comparator.comparingDouble((Offer offer) -> offer.score.first())
          .thenComparingDouble(offer -> offer.score.second())
          .thenComparing(offer -> offer.node.name());

  @Override
  public int compareTo(Offer other) {
    return ORDER.compare(this, other);
  }

  /** One shared GPU for each of a demand's shared devices: those joined, and new ones. */
  public List<String> groups(Demand demand, Supplier<String> newIds) {
    List<String> groups = new ArrayList<>();
    joined.forEach(group -> groups.add(group.id()));
    Share share = demand.share();
    while (share != null && groups.size() < share.devices()) {
      groups.add(newIds.get());
    }
    groups.sort(null);
    return List.copyOf(groups);
  }
}
