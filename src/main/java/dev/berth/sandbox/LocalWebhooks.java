package dev.berth.sandbox;

import dev.berth.kube.calls.Webhooks;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MatchCondition;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.ValidatingWebhookConfiguration;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.WebhookClientConfig;
import java.util.List;
import java.util.Objects;

/** Points the shipped webhook configurations at a Berth on loopback, in place of its Service. */
record LocalWebhooks(int port, String caBundle, List<String> gpuResources) {

  static boolean isWebhook(HasMetadata object) {
    return object instanceof MutatingWebhookConfiguration
        || object instanceof ValidatingWebhookConfiguration;
  }

  /** Edits a webhook configuration in place, and leaves any other object alone. */
  void redirect(HasMetadata object) {
    if (object instanceof MutatingWebhookConfiguration mutating) {
      mutating.getWebhooks().forEach(w -> redirect(w.getClientConfig(), w.getMatchConditions()));
    } else if (object instanceof ValidatingWebhookConfiguration validating) {
      validating.getWebhooks().forEach(w -> redirect(w.getClientConfig(), w.getMatchConditions()));
    }
  }

  private void redirect(WebhookClientConfig target, List<MatchCondition> conditions) {
    target.setUrl(Ports.url(port) + Objects.requireNonNullElse(target.getService().getPath(), ""));
    target.setService(null);
    target.setCaBundle(caBundle);
    for (MatchCondition condition : conditions) {
      condition.setExpression(Webhooks.matching(condition.getExpression(), gpuResources));
    }
  }
}
