package dev.berth.core.filter;

import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.Spread;
import java.util.Collections;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One hard topology spread constraint. The scheduler sees only the pinned node as eligible, so this
 * is the only place where the constraint is enforced.
 */
final class SpreadCheck {
  private final String key;
  private final Map<String, Long> perDomain;

  /** The most matching pods that a domain may already have. */
  private final long ceiling;

  SpreadCheck(Spread spread, PodFact pod, Cluster cluster) {
    key = spread.topologyKey();
    perDomain =
        cluster
            .neighbours()
            .countPerDomain(spread, pod.demand().podRules().spread(), pod, cluster.nodes());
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
}
