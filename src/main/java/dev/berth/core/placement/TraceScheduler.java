package dev.berth.core.placement;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.facts.Change;
import dev.berth.core.facts.DemandHistogram;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.PodFact;
import dev.berth.core.fit.Cluster;
import dev.berth.core.packing.Packer;
import dev.berth.core.packing.Policy;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** The ledger and the choice of nodes with nothing around them, for replaying a trace. */
public final class TraceScheduler {
  private final Cluster cluster;
  private final PodUsages usages;
  private final Packer packer;
  private final PodPlanner podPlanner;
  private final boolean learning;
  private int groups;

  /** A policy that is given a mix knows it in advance, and learns nothing. */
  public TraceScheduler(
      SchedulerConfig rules, Policy policy, List<NodeFact> nodes, @Nullable DemandHistogram known) {
    cluster = Cluster.empty(rules.reservationCost());
    usages = new PodUsages(rules, cluster);
    packer = new Packer(policy, cluster);
    podPlanner =
        new PodPlanner(
            cluster,
            rules,
            packer,
            new WorkloadCharges(new Workloads(), usages, cluster),
            () -> "g" + ++groups);
    learning = known == null;
    packer.startFrom(requireNonNullElse(known, DemandHistogram.NONE));
    nodes.forEach(node -> cluster.apply(Change.seen(node)));
  }

  /** Places a pod that has just come, or returns null if it fits nowhere. */
  public @Nullable Placement arrive(PodFact pod) {
    Placement placed = retry(pod);
    if (learning) {
      packer.learn(pod.demand(), OptionalLong.empty());
    }
    return placed;
  }

  public @Nullable Placement retry(PodFact pod) {
    Placement placed = podPlanner.shortcut(pod);
    if (placed != null) {
      cluster.ledger().hold(pod.uid(), usages.assumed(pod, placed));
    }
    return placed;
  }

  public void leave(PodFact pod) {
    cluster.ledger().hold(pod.uid(), null);
  }
}
