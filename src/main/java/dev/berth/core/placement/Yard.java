package dev.berth.core.placement;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.facts.Change;
import dev.berth.core.facts.Mix;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.PodFact;
import dev.berth.core.fit.Cluster;
import dev.berth.core.packing.Packer;
import dev.berth.core.packing.Policy;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** The ledger and the choice of nodes with nothing around them, for replaying a trace. */
public final class Yard {
  private final Cluster cluster;
  private final Holdings holdings;
  private final Packer packer;
  private final Chooser chooser;
  private final boolean learning;
  private int groups;

  /** A policy that is given a mix knows it in advance, and learns nothing. */
  public Yard(Rules rules, Policy policy, List<NodeFact> nodes, @Nullable Mix known) {
    cluster = Cluster.empty(rules.reservationCost());
    holdings = new Holdings(rules, cluster);
    packer = new Packer(policy, cluster);
    chooser =
        new Chooser(
            cluster,
            rules,
            packer,
            new WorkloadCharges(new Workloads(), holdings, cluster),
            () -> "g" + ++groups);
    learning = known == null;
    packer.startFrom(requireNonNullElse(known, Mix.NONE));
    nodes.forEach(node -> cluster.apply(Change.seen(node)));
  }

  /** Places a pod that has just come, or returns null if it fits nowhere. */
  public Decision.@Nullable Placed arrive(PodFact pod) {
    Decision.Placed placed = retry(pod);
    if (learning) {
      packer.learn(pod.demand(), OptionalLong.empty());
    }
    return placed;
  }

  public Decision.@Nullable Placed retry(PodFact pod) {
    Decision.Placed placed = chooser.shortcut(pod);
    if (placed != null) {
      cluster.ledger().hold(pod.uid(), holdings.assumed(pod, placed));
    }
    return placed;
  }

  public void leave(PodFact pod) {
    cluster.ledger().hold(pod.uid(), null);
  }
}
