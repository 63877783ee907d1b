package dev.berth.core.filter;

import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodTerm;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Required pod affinity and anti-affinity, in both directions, as the scheduler judges them. */
final class AffinityCheck {
  private final Cluster cluster;
  private final List<PodTerm> affinity;

  /** By topology key, the domains that have a pod which this one wants to be near. */
  private final Map<String, Set<String>> wanted = new HashMap<>();

  private final Map<String, Set<String>> forbidden = new HashMap<>();

  /** The first pod of a group that only wants its own kind may go anywhere. */
  private final boolean firstOfItsKind;

  AffinityCheck(PodFact pod, Cluster cluster) {
    this.cluster = cluster;
    Neighbours neighbours = cluster.neighbours();
    affinity = pod.demand().podRules().affinity();
    if (!affinity.isEmpty()) {
      Set<String> nodes = neighbours.nodesMatching(affinity);
      affinity.forEach(term -> collect(wanted, term, nodes));
    }
    firstOfItsKind =
        wanted.isEmpty()
            && affinity.stream()
                .allMatch(term -> neighbours.matches(term, pod.ref().namespace(), pod.labels()));
    for (PodTerm term : pod.demand().podRules().antiAffinity()) {
      collect(forbidden, term, neighbours.nodesMatching(List.of(term)));
    }
    neighbours.forEachAntiAffinityTo(pod, (term, nodes) -> collect(forbidden, term, nodes));
  }

  @Nullable FilterFailure check(NodeFact node) {
    for (PodTerm term : affinity) {
      String domain = node.labels().get(term.topologyKey());
      if (domain == null
          || !(firstOfItsKind
              || wanted.getOrDefault(term.topologyKey(), Set.of()).contains(domain))) {
        return FilterFailure.of(FilterFailure.Kind.AFFINITY);
      }
    }
    return checkApart(node);
  }

  /** Anti-affinity alone. */
  @Nullable FilterFailure checkApart(NodeFact node) {
    for (Map.Entry<String, Set<String>> domains : forbidden.entrySet()) {
      if (domains.getValue().contains(node.labels().get(domains.getKey()))) {
        return FilterFailure.of(FilterFailure.Kind.ANTI_AFFINITY);
      }
    }
    return null;
  }

  private void collect(Map<String, Set<String>> domains, PodTerm term, Set<String> nodes) {
    for (String name : nodes) {
      NodeState node = cluster.ledger().node(name);
      String domain = node == null ? null : node.node().labels().get(term.topologyKey());
      if (domain != null) {
        domains.computeIfAbsent(term.topologyKey(), unused -> new HashSet<>()).add(domain);
      }
    }
  }
}
