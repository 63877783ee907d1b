package dev.berth.core.planning;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Resources;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the nodes to hold for one candidate: those of the domain that lacks the fewest GPUs now.
 *
 * @param vacated the same cluster, with the room of all GPU pods free
 * @param resource the GPUs that it waits for
 */
public record HoldSearch(
    Cluster cluster, Simulation vacated, Candidate candidate, String resource) {
  /**
   * Its plan on those nodes; null if it would not fit even if all GPU pods ended.
   *
   * @param allowed the nodes that may be held
   * @param held the nodes of its hold so far, which it leaves only for better ones
   */
  public @Nullable Plan best(Predicate<NodeState> allowed, Set<String> held) {
    List<NodeState> open = vacated.cluster().nodes().stream().filter(allowed).toList();
    List<NodeState> own = open.stream().filter(node -> held.contains(node.name())).toList();
    Plan best = own.isEmpty() ? null : plan(own);
    Map<Object, List<NodeState>> domains = new LinkedHashMap<>();
    for (NodeState node :
        open.stream()
            .sorted(Comparator.comparingLong(this::busy).thenComparing(NodeState::name))
            .toList()) {
      Object domain = candidate.domainOf(node);
      if (domain != null) {
        domains.computeIfAbsent(domain, unused -> new ArrayList<>()).add(node);
      }
    }
    for (List<NodeState> domain : domains.values()) {
      Plan plan = onLeastBusy(domain);
      best = plan != null && (best == null || lacking(plan) < lacking(best)) ? plan : best;
    }
    return best;
  }

  /** What a plan takes from each node, with a reservation pod for each of its shared GPUs. */
  public Map<String, Resources> needs(Plan plan) {
    Map<String, Resources> needs = new HashMap<>();
    Set<String> shared = new HashSet<>();
    for (Usage usage : plan.usages()) {
      int added = (int) usage.groups().stream().filter(shared::add).count();
      Resources reservations = cluster.ledger().reservationCost().times(added);
      needs.merge(
          requireNonNull(usage.node()), usage.resources().plus(reservations), Resources::plus);
    }
    return needs;
  }

  /** The plan on the fewest of a domain's nodes, which are sorted by how busy they are. */
  private @Nullable Plan onLeastBusy(List<NodeState> domain) {
    Plan plan = plan(domain);
    int tooFew = 0;
    int enough = domain.size();
    while (plan != null && enough - tooFew > 1) {
      int middle = (tooFew + enough) / 2;
      Plan found = plan(domain.subList(0, middle));
      if (found == null) {
        tooFew = middle;
      } else {
        enough = middle;
        plan = found;
      }
    }
    return plan;
  }

  private @Nullable Plan plan(List<NodeState> nodes) {
    return candidate.plan(vacated, nodes) instanceof Plan plan && plan.only().node() != null
        ? plan
        : null;
  }

  private long busy(NodeState emptied) {
    return emptied.free(resource) - free(emptied.name());
  }

  private long lacking(Plan plan) {
    return needs(plan).entrySet().stream()
        .mapToLong(need -> Math.max(0, need.getValue().get(resource) - free(need.getKey())))
        .sum();
  }

  private long free(String node) {
    return requireNonNull(cluster.node(node)).free(resource);
  }
}
