package dev.berth.core.placement;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Slot;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.fit.Cluster;
import dev.berth.core.gangs.GangPlanner;
import dev.berth.core.gangs.PodSet;
import dev.berth.core.gangs.PodSets;
import dev.berth.core.gangs.Site;
import dev.berth.core.gangs.TopologyGoal;
import dev.berth.core.ledger.NodeState;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A gang that needs GPUs. */
record StarvingGang(Parts parts, Gang gang) implements HoldCandidate {
  @Override
  public Waiter.Rank rank() {
    return gang.rank();
  }

  @Override
  public Object line() {
    return gang.id();
  }

  @Override
  public @Nullable Search search(Cluster vacated) {
    return search(parts.site(gang).on(vacated));
  }

  @Nullable Search search(Site site) {
    if (gang.staying().isEmpty() || !(parts.shapeOf(gang) instanceof PodSets.Reading.Whole whole)) {
      return null;
    }
    List<PodSet> sets =
        whole.sets().stream().map(set -> set.askedBy(gang.id(), rank().priority())).toList();
    Optional<String> resource =
        sets.stream()
            .flatMap(set -> site.price().apply(set.sample().demand(), "").stream())
            .map(Charge::resource)
            .findFirst();
    // Sets that are bound to domains of their own can only be searched for everywhere.
    TopologyGoal goal = sets.get(0).goal();
    boolean together =
        goal.mode() == TopologyGoal.Mode.REQUIRED
            && (sets.size() == 1 || (sets.size() == 2 && sets.get(0).group() != null));
    return resource.isEmpty()
        ? null
        : new Search() {
          @Override
          public String resource() {
            return resource.get();
          }

          @Override
          public @Nullable Object domain(NodeState node) {
            List<String> path = site.path(node.name());
            return path == null ? null : path.subList(0, together ? goal.level() + 1 : 0);
          }

          @Override
          public Map<String, Resources> filter(List<NodeState> nodes) {
            return GangPlanner.plan(site, sets, nodes, List.of())
                    instanceof GangPlanner.Plan.Made made
                ? needs(made.sets())
                : Map.of();
          }
        };
  }

  @Override
  public void holds(List<String> nodes) {

    parts.gangs().touch(gang);
  }

  private Map<String, Resources> needs(List<SlotSet> sets) {
    Map<String, Resources> needs = new HashMap<>();
    Set<String> groups = new HashSet<>();
    for (SlotSet set : sets) {
      for (Slot slot : set.slots()) {
        int opened = (int) slot.groups().stream().filter(groups::add).count();
        needs.merge(
            slot.node(),
            set.demand().requests().plus(parts.rules().reservationCost().times(opened)),
            Resources::plus);
      }
    }
    return needs;
  }
}
