package dev.berth.core.filter;

import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.Spread;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One hard topology spread constraint. The scheduler sees only the pinned node as eligible, so this
 * is the only place where the constraint is enforced.
 */
final class SpreadCheck {
  private final String key;
  private final Map<String, Long> perDomain = new HashMap<>();

  /** The most matching pods that a domain may already have. */
  private final long ceiling;

  SpreadCheck(Spread spread, PodFact pod, Cluster cluster) {
    key = spread.topologyKey();
    // The scheduler counts no pods for an empty selector.
    Map<String, Long> perNode =
        spread.pods().equals(Selector.ALL)
            ? Map.of()
            : cluster.neighbours().countStaying(pod.ref().namespace(), spread.pods());
    for (NodeState account : cluster.ledger().nodes()) {
      NodeFact node = account.node();
      if (eligible(spread, pod.demand(), node)) {
        perDomain.merge(node.labels().get(key), perNode.getOrDefault(node.name(), 0L), Long::sum);
      }
    }
    boolean enoughDomains = !perDomain.isEmpty() && perDomain.size() >= spread.minDomains();
    long least = enoughDomains ? Collections.min(perDomain.values()) : 0;
    ceiling = least + spread.maxSkew() - (spread.pods().matches(pod.labels()) ? 1 : 0);
  }

  @Nullable FilterFailure check(NodeFact node) {
    String domain = node.labels().get(key);
    if (domain == null) {
      return new FilterFailure(FilterFailure.Kind.LACKS, "label " + key + " to spread over");
    }
    return perDomain.getOrDefault(domain, 0L) > ceiling
        ? new FilterFailure(FilterFailure.Kind.SPREAD, key)
        : null;
  }

  private static boolean eligible(Spread spread, Demand demand, NodeFact node) {
    return demand.podRules().spread().stream()
            .allMatch(s -> node.labels().containsKey(s.topologyKey()))
        && (!spread.honoursAffinity() || demand.nodeRules().selects(node))
        && (!spread.honoursTaints() || demand.nodeRules().tolerates(node));
  }
}
