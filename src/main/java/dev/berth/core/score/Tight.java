package dev.berth.core.score;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.DemandHistogram;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Berth's own policy. A node's cost is the GPU that it is likely to waste, as a sum of estimates in
 * the same unit. They come from the histogram that has been learnt, and from the cluster's size.
 */
final class Tight extends Descent {
  /** A gap on a shared GPU is lost for good, while the other estimates can still come right. */
  private static final double GAP_WEIGHT = 20;

  /**
   * The shares that would fill a newly shared GPU may never come, which matters more the fewer GPUs
   * there are. Each shared GPU counts as this much waste, divided by the cluster's GPUs.
   */
  private static final double OPENING = 3 * FreeGpus.WHOLE;

  private @Nullable HistogramIndex demands;
  private final Map<BitSet, Double> scarcities = new HashMap<>();
  private List<DemandHistogram.Entry> histogram = List.of();

  /**
   * By entry of the histogram, what its pods would take of the nodes that they accept, in a full
   * cluster.
   */
  private double[] pressures = new double[0];

  private GapWaste gapWaste = new GapWaste(List.of());
  private double perSharedGpu;

  private double cpuPerMilli;
  private double memoryPerMilli;

  @Override
  public boolean learns() {
    return true;
  }

  @Override
  public void prepare(List<DemandHistogram.Entry> entries, Cluster cluster) {
    if (!entries.equals(histogram)) {
      gapWaste = new GapWaste(entries);
    }
    histogram = entries;
    double all =
        (double)
            cluster.ledger().nodes().stream()
                .mapToLong(node -> node.allocatable(Resources.GPU))
                .sum();
    perSharedGpu = OPENING / Math.max(1, all);
    HistogramIndex laidOut = new HistogramIndex(entries, cluster);
    demands = laidOut;
    double gpu = sum(each -> (double) each.shape().gpuMilli());
    cpuPerMilli = gpu == 0 ? 0 : sum(each -> (double) each.shape().cpu()) / gpu;
    memoryPerMilli = gpu == 0 ? 0 : sum(DemandHistogram.Entry::memory) / gpu;

    scarcities.clear();
    pressures = new double[entries.size()];
    if (laidOut.anyTied() && gpu > 0) {
      double[] reach = new double[entries.size()];
      for (NodeState node : cluster.ledger().nodes()) {
        long gpus = node.allocatable(Resources.GPU);
        laidOut.on(node).takes.stream().forEach(i -> reach[i] += (double) gpus);
      }
      for (int i = 0; i < reach.length; i++) {
        DemandHistogram.Entry entry = entries.get(i);
        boolean scarce = reach[i] > 0 && reach[i] < all;
        pressures[i] =
            scarce ? entry.weight() * (double) entry.shape().gpuMilli() / gpu * all / reach[i] : 0;
      }
    }
  }

  @Override
  public double cost(NodeState node, FreeGpus cards) {
    HistogramIndex.Usable usable = requireNonNull(demands).on(node);
    double idle = (double) cards.idle();
    double gaps = 0;
    for (int part : cards.parts) {
      gaps += gapWaste.of(part) + perSharedGpu;
    }
    double stranded =
        Math.max(
            0,
            idle - Math.min(serves(cards.cpu, cpuPerMilli), serves(cards.memory, memoryPerMilli)));
    // An idle GPU that only some pods can do without is worth keeping for them.
    double wanted = idle * scarcities.computeIfAbsent(usable.takes, this::scarcity);
    // The larger the stranded part, the less likely that a light pod makes up for it.
    stranded += idle == 0 ? 0 : stranded * stranded / idle;
    return usable.fragmentation(cards) + GAP_WEIGHT * gaps + stranded - wanted;
  }

  /**
   * Of equal nodes the fullest is taken, and for a pod without GPUs that with most CPU per idle
   * GPU.
   */
  @Override
  public Offer.Score score(double rise, FreeGpus before, FreeGpus after) {
    double idle = (double) before.idle();
    return new Offer.Score(
        rise, after.idle() < before.idle() ? idle : idle / (double) Math.max(1, after.cpu));
  }

  private static double serves(long free, double perMilli) {
    return perMilli == 0 ? Double.MAX_VALUE : (double) Math.max(0, free) / perMilli;
  }

  private double scarcity(BitSet takes) {
    return Math.min(1, takes.stream().mapToDouble(i -> pressures[i]).sum());
  }

  /** Over the pods that use GPUs. */
  private double sum(ToDoubleFunction<DemandHistogram.Entry> amount) {
    return histogram.stream()
        .filter(each -> each.shape().cards() > 0)
        .mapToDouble(each -> each.weight() * amount.applyAsDouble(each))
        .sum();
  }
}
