package dev.berth.core.claims;

import dev.berth.core.filter.Simulation;
import dev.berth.core.filter.Volumes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Result;
import dev.berth.core.pods.Prepaid;
import java.util.Collection;
import java.util.List;

/**
 * Plans for a gated pod whose claims all exist and are attached to its user. The claims go to the
 * plan's node with it.
 *
 * @param siblings what the user's other pods use, before its claims are taken off
 */
record ClaimPodPlanner(
    PodFact pod,
    List<Claim> claims,
    Collection<Usage> siblings,
    Volumes.Reach volumes,
    ClaimNodePicker picker,
    Prepaid prepaid)
    implements Candidate {
  @Override
  public Holder holder() {
    return pod.holder();
  }

  @Override
  public Result plan(Simulation on, Collection<NodeState> nodes) {
    return new ClaimPodSearch(this, on, nodes).plan();
  }

  @Override
  public List<Charge> cost(Simulation vacated) {
    return ClaimPlanner.cost(claims, vacated, holder(), this::reaches);
  }

  /** Whether some node could take the claims and be reached by the pod. */
  boolean couldMove() {
    return picker.pick(claims, claims, picker.cluster().nodes(), this::reaches).isPresent();
  }

  boolean reaches(NodeState node) {
    return pod.demand().nodeRules().selects(node.node()) && volumes.check(node.node()) == null;
  }
}
