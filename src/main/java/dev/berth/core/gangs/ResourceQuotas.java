package dev.berth.core.gangs;

import dev.berth.core.model.Change;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Selector;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.cluster.ResourceQuotaFact;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The ResourceQuotas, and whether they let a gang's missing pods be created. */
final class ResourceQuotas {
  private final Map<String, Map<String, ResourceQuotaFact>> byNamespace = new HashMap<>();

  void apply(Change change, ResourceQuotaFact quota) {
    Map<String, ResourceQuotaFact> own =
        byNamespace.computeIfAbsent(quota.key().namespace(), unused -> new TreeMap<>());
    change.applyTo(own, quota.key().name(), quota);
    if (own.isEmpty()) {
      byNamespace.remove(quota.key().namespace());
    }
  }

  /**
   * Why a gang may have no slots: it lacks pods, and a quota could not hold them all.
   *
   * @param whole what all its pods request
   * @param others the gangs whose slots use up the same quotas
   */
  @Nullable WaitingCondition refuse(
      Gang gang, Supplier<Resources> whole, Supplier<List<Gang>> others) {
    Map<String, ResourceQuotaFact> quotas = byNamespace.get(gang.key.namespace());
    if (quotas == null) {
      return null;
    }
    Resources own = whole.get();
    if (gang.staying().size() >= own.get(Resources.PODS)) {
      return null;
    }
    for (ResourceQuotaFact quota : quotas.values()) {
      if (counts(quota, gang)) {
        Resources taken =
            others.get().stream()
                .filter(other -> counts(quota, other))
                .map(other -> other.slots.requests())
                .reduce(Resources.NONE, Resources::plus);
        for (Map.Entry<String, Long> hard : new TreeMap<>(quota.hard()).entrySet()) {
          String resource = hard.getKey();
          if (own.get(resource) > 0 && own.get(resource) + taken.get(resource) > hard.getValue()) {
            return tooSmall(quota, resource, own.get(resource), taken.get(resource));
          }
        }
      }
    }
    return null;
  }

  private static boolean counts(ResourceQuotaFact quota, Gang gang) {
    return quota.scopes().equals(Selector.ALL)
        || (!gang.pods.isEmpty()
            && gang.pods.stream()
                .allMatch(pod -> quota.scopes().matches(pod.fact().quotaScopes())));
  }

  private static WaitingCondition tooSmall(
      ResourceQuotaFact quota, String resource, long needed, long taken) {
    return Reason.GANG_INCOMPLETE.because(
        "the gang needs %s %s, and ResourceQuota %s allows %s%s; it keeps no slots for pods that cannot be created"
            .formatted(
                Quantities.ofUnits(resource, needed),
                resource,
                quota.key().name(),
                Quantities.ofUnits(resource, quota.hard().getOrDefault(resource, 0L)),
                taken == 0
                    ? ""
                    : ", of which other gangs need " + Quantities.ofUnits(resource, taken)));
  }
}
