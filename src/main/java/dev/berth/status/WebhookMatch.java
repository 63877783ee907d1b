package dev.berth.status;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.Call;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhook;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.stream.Collectors;

/** Keeps the webhook's match condition true to the GPU resources, which classes can add to. */
final class WebhookMatch {
  private static final String SHIPPED_RESOURCES = "['nvidia.com/gpu']";
  private static final String PATH =
      "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/";

  private final String configuration;
  private final String webhook;
  private final String condition;
  private final String expression;

  /** Reads the shipped manifest, so that the expression has one source. It blocks. */
  WebhookMatch() {
    MutatingWebhookConfiguration shipped;
    try (InputStream in = WebhookMatch.class.getResourceAsStream("/k8s/webhook.yaml")) {
      List<HasMetadata> objects = new KubernetesSerialization().unmarshal(requireNonNull(in));
      shipped =
          objects.stream()
              .filter(MutatingWebhookConfiguration.class::isInstance)
              .map(MutatingWebhookConfiguration.class::cast)
              .findFirst()
              .orElseThrow();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    MutatingWebhook pods = shipped.getWebhooks().get(0);
    configuration = shipped.getMetadata().getName();
    webhook = pods.getName();
    condition = pods.getMatchConditions().get(0).getName();
    expression = pods.getMatchConditions().get(0).getExpression();
  }

  /** The settings and the CRD allow no quote in a resource's name. */
  Call call(List<String> resources) {
    String list =
        resources.stream()
            .map(name -> "'" + name.replaceAll("[^\\w./-]", "") + "'")
            .collect(Collectors.joining(", ", "[", "]"));
    JsonObject match =
        JsonObject.of("name", condition, "expression", expression.replace(SHIPPED_RESOURCES, list));
    return Call.strategicPatch(
        PATH + configuration,
        JsonObject.of(
            "webhooks",
            JsonArray.of(JsonObject.of("name", webhook, "matchConditions", JsonArray.of(match)))));
  }
}
