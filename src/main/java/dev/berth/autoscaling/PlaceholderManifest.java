package dev.berth.autoscaling;

import dev.berth.api.AutoscalingNames;
import dev.berth.api.Names;
import dev.berth.config.ReservationSettings;
import dev.berth.core.commands.Placeholder;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.kube.convert.Selectors;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.IntStream;

/** The pod of a placeholder. Nothing of it ever runs. */
public record PlaceholderManifest(ReservationSettings settings) {
  /** The patch that makes autoscalers take a pod for one that the scheduler could not place. */
  public static JsonObject unschedulable(Instant now) {
    JsonObject condition =
        JsonObject.of(
            "type", "PodScheduled",
            "status", "False",
            "reason", "Unschedulable",
            "message", "This pod stands for a workload that waits for GPUs, and is never scheduled",
            "lastTransitionTime", now.truncatedTo(ChronoUnit.SECONDS).toString());
    return JsonObject.of("status", JsonObject.of("conditions", JsonArray.of(condition)));
  }

  /**
   * The names of its ResourceClaims end in {@code unique}, since those of the pod before it may not
   * have been collected yet.
   */
  public JsonObject of(Placeholder placeholder, String unique) {
    Placeholder.Spec asks = placeholder.spec();
    JsonObject labels = JsonObject.of(AutoscalingNames.PLACEHOLDER, placeholder.waiter());
    JsonObject annotations =
        JsonObject.of(
            AutoscalingNames.ASKED_AT,
            placeholder.askedAt().toString(),
            AutoscalingNames.DIGEST,
            asks.digest());
    if (!asks.apart().isEmpty()) {
      labels.put(AutoscalingNames.APART, asks.apart());
    }
    if (!placeholder.domain().isEmpty()) {
      annotations.put(AutoscalingNames.DOMAIN, placeholder.domain());
    }
    List<JsonObject> claims =
        IntStream.range(0, asks.devices().size())
            .mapToObj(
                i ->
                    JsonObject.of(
                        "name",
                        "devices-" + i,
                        "resourceClaimName",
                        placeholder.name() + "-" + i + "-" + unique))
            .toList();
    JsonObject nodeSelector = new JsonObject();
    asks.rules()
        .selector()
        .requirements()
        .forEach(each -> nodeSelector.put(each.key(), each.values().get(0)));
    JsonObject spec =
        new JsonObject()
            .put("schedulerName", AutoscalingNames.SCHEDULER)
            .put("serviceAccountName", settings.serviceAccount())
            .put("automountServiceAccountToken", false)
            .put("securityContext", settings.securityContext())
            .put("nodeSelector", nodeSelector)
            .put("affinity", affinity(placeholder))
            .put("tolerations", asks.rules().tolerations().stream().map(Selectors::toJson).toList())
            .put("resourceClaims", claims)
            .put("containers", JsonArray.of(container(asks.requests(), claims)));
    JsonObject metadata =
        JsonObject.of(
            "name",
            placeholder.name(),
            "namespace",
            settings.namespace(),
            "labels",
            labels,
            "annotations",
            annotations);
    return JsonObject.of("apiVersion", "v1", "kind", "Pod", "metadata", metadata, "spec", spec);
  }

  private JsonObject container(Resources requests, List<JsonObject> claims) {
    JsonObject amounts = new JsonObject();
    requests
        .amounts()
        .forEach((name, amount) -> amounts.put(name, Quantities.ofUnits(name, amount)));
    JsonObject resources =
        JsonObject.of(
            "requests", amounts,
            "limits", amounts,
            "claims",
                claims.stream()
                    .map(claim -> JsonObject.of("name", claim.getString("name")))
                    .toList());
    return JsonObject.of(
        "name", "placeholder",
        "image", settings.image(),
        "command", settings.command(),
        "resources", resources,
        "securityContext", settings.containerSecurityContext());
  }

  private static JsonObject affinity(Placeholder placeholder) {
    Placeholder.Spec asks = placeholder.spec();
    List<NodeTerm> terms =
        asks.rules()
            .requiring(
                placeholder.closed().isEmpty()
                    ? List.of()
                    : List.of(new Requirement(Names.HOSTNAME, "NotIn", placeholder.closed())))
            .affinity();
    JsonObject affinity = new JsonObject();
    if (!terms.isEmpty()) {
      affinity.put(
          "nodeAffinity", required(JsonObject.of("nodeSelectorTerms", Selectors.toJson(terms))));
    }
    if (!asks.together().isEmpty()) {
      affinity.put(
          "podAffinity",
          required(podTerm(AutoscalingNames.PLACEHOLDER, placeholder.waiter(), asks.together())));
    }
    if (!asks.apart().isEmpty()) {
      affinity.put(
          "podAntiAffinity",
          required(podTerm(AutoscalingNames.APART, asks.apart(), Names.HOSTNAME)));
    }
    return affinity;
  }

  private static JsonArray podTerm(String label, String value, String level) {
    return JsonArray.of(
        JsonObject.of(
            "labelSelector",
            JsonObject.of("matchLabels", JsonObject.of(label, value)),
            "topologyKey",
            level));
  }

  private static JsonObject required(Object rule) {
    return JsonObject.of("requiredDuringSchedulingIgnoredDuringExecution", rule);
  }
}
