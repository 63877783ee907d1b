package dev.berth.core.planning;

import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.topology.PodSet;
import dev.berth.core.topology.TopologyGoal;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plans for all of a gang's sets or for none. Its plan has one entry per slot, set after set. */
public record GangPlanner(Planners planners, Holder holder, List<PodSet> sets)
    implements Candidate {
  @Override
  public Result plan(Simulation on, Collection<NodeState> nodes) {
    try (Simulation simulation = on.nested()) {
      return new GangSearch(this, simulation, nodes).plan();
    }
  }

  @Override
  public Optional<String> resourceToHold() {
    return sets.stream()
        .flatMap(set -> planners.cluster().pricing().anywhere(set.demand(), 1, null).stream())
        .map(Charge::resource)
        .findFirst();
  }

  /** Sets that each require a domain of their own can only be searched for among all nodes. */
  @Override
  public @Nullable Object domainOf(NodeState node) {
    TopologyGoal goal = sets.get(0).goal();
    boolean together =
        goal.mode() == TopologyGoal.Mode.REQUIRED
            && (sets.size() == 1 || (sets.size() == 2 && sets.get(0).group() != null));
    List<String> path = planners.topology().path(node.node());
    return path == null ? null : path.subList(0, together ? goal.level() + 1 : 0);
  }

  /** One of its plans, as a GPUGang stores it. */
  public List<SlotSet> slots(Plan plan) {
    Iterator<Usage> usages = plan.usages().iterator();
    return sets.stream()
        .map(
            set ->
                set.filledWith(
                    Stream.generate(usages::next)
                        .limit(set.goal().count())
                        .map(planners::slot)
                        .toList()))
        .toList();
  }
}
