package dev.berth.core.placement;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Resources;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.NodeState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Chooses the nodes to keep for one waiter: those of the domain that lacks the fewest GPUs. */
record HoldSearch(Ledger ledger, HoldCandidate.Search search) {
  /**
   * What to keep on each node; nothing if the waiter would not fit even if all running work ended.
   *
   * @param open the nodes that may be kept, as they would then be
   * @param held the nodes of its hold so far, which it leaves only for better ones
   */
  Map<String, Resources> best(List<NodeState> open, List<String> held) {
    Set<String> names = Set.copyOf(held);
    List<NodeState> own = open.stream().filter(node -> names.contains(node.name())).toList();
    Map<String, Resources> best = own.isEmpty() ? Map.of() : search.filter(own);
    Map<Object, List<NodeState>> domains = new LinkedHashMap<>();
    for (NodeState node :
        open.stream()
            .sorted(Comparator.comparingLong(this::busy).thenComparing(NodeState::name))
            .toList()) {
      Object domain = search.domain(node);
      if (domain != null) {
        domains.computeIfAbsent(domain, unused -> new ArrayList<>()).add(node);
      }
    }
    for (List<NodeState> domain : domains.values()) {
      Map<String, Resources> needs = leastBusy(domain);
      if (!needs.isEmpty() && (best.isEmpty() || lack(needs) < lack(best))) {
        best = needs;
      }
    }
    return best;
  }

  /** The fit among the fewest of a domain's nodes, which are sorted by how busy they are. */
  private Map<String, Resources> leastBusy(List<NodeState> domain) {
    Map<String, Resources> needs = search.filter(domain);
    int tooFew = 0;
    int enough = domain.size();
    while (!needs.isEmpty() && enough - tooFew > 1) {
      int middle = (tooFew + enough) / 2;
      Map<String, Resources> found = search.filter(domain.subList(0, middle));
      if (found.isEmpty()) {
        tooFew = middle;
      } else {
        enough = middle;
        needs = found;
      }
    }
    return needs;
  }

  private long busy(NodeState vacated) {
    return vacated.free(search.resource()) - free(vacated.name());
  }

  private long lack(Map<String, Resources> needs) {
    return needs.entrySet().stream()
        .mapToLong(
            need -> Math.max(0, need.getValue().get(search.resource()) - free(need.getKey())))
        .sum();
  }

  private long free(String node) {
    return requireNonNull(ledger.node(node)).free(search.resource());
  }
}
