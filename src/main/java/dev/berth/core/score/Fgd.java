package dev.berth.core.score;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.cluster.DemandHistogram;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Fragmentation gradient descent, as Weng et al. published it at USENIX ATC 2023. */
public final class Fgd extends Descent {
  /** The commonest shapes that make up this part of all pods are the typical ones. */
  private static final double TYPICAL = 0.95;

  private @Nullable HistogramIndex typical;

  @Override
  public boolean learns() {
    return true;
  }

  @Override
  public void prepare(List<DemandHistogram.Entry> histogram, Cluster cluster) {
    double wanted = TYPICAL * HistogramLearner.total(histogram);
    List<DemandHistogram.Entry> commonest = new ArrayList<>();
    for (DemandHistogram.Entry entry :
        histogram.stream().sorted(Comparator.comparingDouble(each -> -each.weight())).toList()) {
      if (wanted > 0) {
        commonest.add(entry);
        wanted -= entry.weight();
      }
    }
    typical = new HistogramIndex(commonest, cluster);
  }

  @Override
  public double cost(NodeState node, FreeGpus cards) {
    return requireNonNull(typical).on(node).fragmentation(cards);
  }

  /** The paper's score is a whole number, and its many ties are part of its result. */
  @Override
  public Offer.Score score(double rise, FreeGpus before, FreeGpus after) {
    return new Offer.Score(100 - Math.floor(100 / (1 + Math.exp(rise / FreeGpus.WHOLE))), 0);
  }
}
