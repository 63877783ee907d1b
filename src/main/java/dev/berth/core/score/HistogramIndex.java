package dev.berth.core.score;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.DemandHistogram;
import dev.berth.core.model.cluster.NodeTerm;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A histogram, laid out to say quickly what part of a node's idle GPUs it could not use. */
final class HistogramIndex {
  private final List<DemandHistogram.Entry> entries;
  private final Cluster cluster;
  private final double total;
  private final boolean anyTied;

  /** The shapes that one kind of node can take, by GPU size and then by CPU. */
  private final Map<BitSet, Usable> byKind = new HashMap<>();

  private final Map<String, Usable> byNode = new HashMap<>();

  /** The shapes with one size of GPU request. {@code upTo[i]} is the weight of the first i. */
  private static final class Size {
    final int cards;
    final int milli;
    private final long[] cpus;
    private final double[] upTo;

    Size(List<DemandHistogram.Entry> like, double total) {
      cards = like.get(0).shape().cards();
      milli = like.get(0).shape().milli();
      cpus = like.stream().mapToLong(each -> each.shape().cpu()).toArray();
      upTo = new double[cpus.length + 1];
      for (int i = 0; i < cpus.length; i++) {
        upTo[i + 1] = upTo[i] + like.get(i).weight() / total;
      }
    }

    double weightWithin(long cpu) {
      int count = 0;
      while (count < cpus.length && cpus[count] <= cpu) {
        count++;
      }
      return upTo[count];
    }
  }

  /** What one kind of node can take. */
  static final class Usable {
    /** Which of the entries. */
    final BitSet takes;

    private final List<Size> sizes;

    private Usable(BitSet takes, List<Size> sizes) {
      this.takes = takes;
      this.sizes = sizes;
    }

    /** The idle thousandths that a pod drawn from the histogram could not use, on average. */
    double fragmentation(FreeGpus cards) {
      long idle = cards.idle();
      double usable = 0;
      for (Size size : sizes) {
        int roomy = cards.whole;
        long reachable = (long) cards.whole * FreeGpus.WHOLE;
        for (int i = cards.parts.length - 1; i >= 0 && cards.parts[i] >= size.milli; i--) {
          roomy++;
          reachable += cards.parts[i];
        }
        usable += roomy < size.cards ? 0 : size.weightWithin(cards.cpu) * (double) reachable;
      }
      return (double) idle - usable;
    }
  }

  HistogramIndex(List<DemandHistogram.Entry> entries, Cluster cluster) {
    this.entries = entries;
    this.cluster = cluster;
    total = HistogramLearner.total(entries);
    anyTied = entries.stream().anyMatch(each -> each.shape().tied());
  }

  boolean anyTied() {
    return anyTied;
  }

  Usable on(NodeState node) {
    return byNode.computeIfAbsent(
        anyTied ? node.name() : "",
        name -> {
          BitSet takes = new BitSet();
          IntStream.range(0, entries.size())
              .filter(i -> accepts(entries.get(i), node))
              .forEach(takes::set);
          return byKind.computeIfAbsent(takes, this::layOut);
        });
  }

  /** A large pod is also tied to the nodes that are large enough. */
  private boolean accepts(DemandHistogram.Entry entry, NodeState node) {
    DemandHistogram.Shape shape = entry.shape();
    String className = shape.className();
    Resources room = node.node().allocatable();
    return shape.cards() <= room.get(Resources.GPU)
        && (shape.cards() < 2
            || (shape.cpu() <= room.get(Resources.CPU)
                && entry.memory() <= (double) room.get(Resources.MEMORY)))
        && NodeTerm.anyMatch(shape.where(), node.node())
        && (className == null
            || cluster.classes().on(node.name(), Resources.GPU).contains(className));
  }

  private Usable layOut(BitSet takes) {
    Map<List<Integer>, List<DemandHistogram.Entry>> bySize = new LinkedHashMap<>();
    takes.stream()
        .mapToObj(entries::get)
        .filter(each -> each.shape().cards() > 0)
        .sorted(Comparator.comparingLong(each -> each.shape().cpu()))
        .forEach(
            each ->
                bySize
                    .computeIfAbsent(
                        List.of(each.shape().cards(), each.shape().milli()),
                        size -> new ArrayList<>())
                    .add(each));
    List<Size> sizes = bySize.values().stream().map(like -> new Size(like, total)).toList();
    return new Usable(takes, sizes);
  }
}
