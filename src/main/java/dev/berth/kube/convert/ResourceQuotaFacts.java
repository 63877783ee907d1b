package dev.berth.kube.convert;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Key;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.ResourceQuotaFact;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import io.fabric8.kubernetes.api.model.ResourceQuotaSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads what a ResourceQuota says about pods. */
public final class ResourceQuotaFacts {
  public static final ApiType TYPE = new ApiType("", "v1", "ResourceQuota", "resourcequotas", true);

  private ResourceQuotaFacts() {}

  /** A pod's limits are at least its requests, so a quota on limits bounds the requests too. */
  public static ResourceQuotaFact read(ResourceQuota quota) {
    ResourceQuotaSpec spec = requireNonNullElse(quota.getSpec(), new ResourceQuotaSpec());
    Map<String, Long> hard = new HashMap<>();
    Fields.map(spec.getHard())
        .forEach(
            (key, amount) -> {
              String resource = key.replaceFirst("^(requests\\.|limits\\.|count/(?=pods$))", "");
              Quantities.parse(String.valueOf(amount))
                  .ifPresent(
                      value -> hard.merge(resource, Quantities.units(resource, value), Math::min));
            });
    List<Requirement> scopes = new ArrayList<>();
    Fields.list(spec.getScopes())
        .forEach(scope -> scopes.add(new Requirement(scope, "Exists", List.of())));
    if (spec.getScopeSelector() != null) {
      Fields.list(spec.getScopeSelector().getMatchExpressions())
          .forEach(
              each ->
                  scopes.add(
                      Selectors.requirement(
                          each.getScopeName(), each.getOperator(), each.getValues())));
    }
    ObjectMeta meta = quota.getMetadata();
    return new ResourceQuotaFact(
        Fields.text(meta.getUid()),
        new Key(Fields.text(meta.getNamespace()), meta.getName()),
        new Selector(List.copyOf(scopes)),
        Map.copyOf(hard));
  }

  /** The scopes that a pod is in, as labels for a quota's selector. */
  static Map<String, String> scopes(Pod pod) {
    PodSpec spec = pod.getSpec();
    Resources requests = PodRequests.of(pod);
    String lifetime = spec.getActiveDeadlineSeconds() == null ? "NotTerminating" : "Terminating";
    String effort =
        requests.get(Resources.CPU) + requests.get(Resources.MEMORY) == 0
            ? "BestEffort"
            : "NotBestEffort";
    String priority = Fields.nonEmpty(spec.getPriorityClassName());
    return priority == null
        ? Map.of(lifetime, "", effort, "")
        : Map.of(lifetime, "", effort, "", "PriorityClass", priority.intern());
  }
}
