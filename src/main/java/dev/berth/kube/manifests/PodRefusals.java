package dev.berth.kube.manifests;

import static dev.berth.kube.json.Trees.at;

import dev.berth.config.Settings;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.core.sharing.ShareRequest;
import dev.berth.kube.convert.PodSharing;
import dev.berth.kube.convert.RunPolicies;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.Pod;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Why a new pod is refused, as far as the pod alone says. */
public final class PodRefusals {
  public static final String BYPASSES_BUDGET =
      "this namespace has a GPU budget, which a GPU pod with spec.nodeName would bypass; use a nodeSelector";

  private PodRefusals() {}

  /** By Berth's webhook. */
  public static Optional<String> ofWebhook(Pod pod, ClaimUse use, Settings settings) {
    ShareRequest request = PodSharing.request(pod);
    return Optional.ofNullable(
            request instanceof ShareRequest.Invalid invalid
                ? invalid.problem()
                : problem(
                    pod,
                    request instanceof ShareRequest.Valid valid ? valid.share() : null,
                    use,
                    settings))
        .or(() -> RunPolicies.problem(pod));
  }

  /** By the API server, for the amounts of extended resources. Other faults are bad input. */
  static Optional<String> ofApiServer(Document document, Pod pod) {
    if (pod.getSpec() == null || Fields.list(pod.getSpec().getContainers()).isEmpty()) {
      throw document.error("has no containers");
    }
    List<String> problems = new ArrayList<>();
    for (Object container :
        Stream.of("initContainers", "containers")
            .flatMap(list -> Trees.items(at(document.json(), "spec", list)).stream())
            .toList()) {
      Map<String, BigDecimal> requests = amounts(document, container, "requests");
      Map<String, BigDecimal> limits = amounts(document, container, "limits");
      Stream.concat(limits.entrySet().stream(), requests.entrySet().stream())
          .filter(each -> each.getKey().contains("/") && !each.getKey().contains("kubernetes.io/"))
          .forEach(
              each -> {
                String resource = each.getKey();
                if (each.getValue().stripTrailingZeros().scale() > 0) {
                  problems.add(
                      "%s: %s must be a whole number%s"
                          .formatted(
                              resource,
                              each.getValue().stripTrailingZeros().toPlainString(),
                              resource.equals(Resources.GPU)
                                  ? "; ask for part of a GPU with the annotation gpu-fraction"
                                  : ""));
                } else if (!limits.containsKey(resource)
                    || limits.get(resource).compareTo(each.getValue()) != 0) {
                  problems.add("a request for " + resource + " needs a limit of the same amount");
                }
              });
    }
    return problems.stream().findFirst();
  }

  private static Map<String, BigDecimal> amounts(Document document, Object container, String part) {
    Map<String, BigDecimal> amounts = new TreeMap<>();
    Trees.fields(at(container, "resources", part))
        .forEach(
            (resource, amount) ->
                amounts.put(
                    String.valueOf(resource),
                    Quantities.parse(String.valueOf(amount))
                        .filter(value -> value.signum() >= 0)
                        .orElseThrow(
                            () ->
                                document.error(
                                    "%s of %s is \"%.40s\", which is not a quantity"
                                        .formatted(part, resource, amount)))));
    return amounts;
  }

  private static @Nullable String problem(
      Pod pod, @Nullable Share share, ClaimUse use, Settings settings) {
    if (share != null && !settings.sharing().enabled()) {
      return "GPU sharing is turned off in this cluster (sharing.enabled); ask for whole GPUs";
    }
    BigDecimal least = settings.sharing().minFraction();
    if (share != null && !share.byMemory() && share.fraction().compareTo(least) < 0) {
      return "a share of %s is less than this cluster's least, %s (sharing.minFraction)"
          .formatted(share.asked(), least.toPlainString());
    }
    if (use.isEmpty() || use.invalid() != null) {
      return use.invalid();
    }
    if (share != null) {
      return "a claim holds whole GPUs, so a pod that names one cannot ask for a share";
    }
    return Fields.nonEmpty(pod.getSpec().getNodeName()) != null
        ? "a pod that names claims goes to their node, so it cannot set spec.nodeName"
        : null;
  }
}
