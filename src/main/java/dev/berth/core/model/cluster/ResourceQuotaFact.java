package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.Selector;
import java.util.Map;

/**
 * A ResourceQuota.
 *
 * @param scopes the pods that it counts, by their {@link PodFact#quotaScopes}
 * @param hard the most that those pods may request together, in the scheduler's units
 */
public record ResourceQuotaFact(String uid, Key key, Selector scopes, Map<String, Long> hard)
    implements Fact {}
