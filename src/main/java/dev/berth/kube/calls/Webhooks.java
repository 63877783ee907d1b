package dev.berth.kube.calls;

import dev.berth.api.Names;
import dev.berth.core.model.Key;
import dev.berth.kube.client.ApiType;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The objects that register Berth's webhook with the API server. */
public final class Webhooks {
  public static final String HOST = "berth." + Names.NAMESPACE + ".svc";
  public static final ApiType SECRET = new ApiType("", "v1", "Secret", "secrets", true);
  public static final Key SECRET_KEY = new Key(Names.NAMESPACE, "berth-webhook");
  public static final ApiType MUTATING =
      admission("MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
  public static final ApiType VALIDATING =
      admission("ValidatingWebhookConfiguration", "validatingwebhookconfigurations");
  public static final List<ApiType> CONFIGURATIONS = List.of(MUTATING, VALIDATING);
  public static final Key CONFIGURATION_KEY = new Key("", "berth");

  private static final Pattern RESOURCES = Pattern.compile("\\[[^\\[\\]]*](?=\\.exists\\(r,)");

  private Webhooks() {}

  public static ApiType admission(String kind, String plural) {
    return new ApiType("admissionregistration.k8s.io", "v1", kind, plural, false);
  }

  /** A match condition with its list of GPU resources replaced, if it has one. */
  public static String matching(String expression, List<String> resources) {
    // The settings and the CRD allow no quote in a resource's name.
    String list =
        resources.stream()
            .map(name -> "'" + name.replaceAll("[^\\w./-]", "") + "'")
            .collect(Collectors.joining(", ", "[", "]"));
    return RESOURCES.matcher(expression).replaceFirst(Matcher.quoteReplacement(list));
  }
}
