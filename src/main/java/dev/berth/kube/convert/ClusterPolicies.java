package dev.berth.kube.convert;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.cluster.ClusterPolicyFact;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the ClusterPolicy of NVIDIA's GPU Operator. */
public final class ClusterPolicies {
  public static final ApiType TYPE =
      new ApiType("nvidia.com", "v1", "ClusterPolicy", "clusterpolicies", false);

  private static final Pattern VERSION = Pattern.compile("v?(\\d{1,4})\\.(\\d{1,2})\\b.*");

  /** From 25.10, NVIDIA's runtime takes only CDI names unless CDI is turned off. */
  private static final int CDI_BY_DEFAULT = 2510;

  private ClusterPolicies() {}

  public static ClusterPolicyFact read(GenericKubernetesResource policy) {
    ObjectMeta meta = policy.getMetadata();
    Object spec = policy.getAdditionalProperties().get("spec");
    boolean nri = Boolean.TRUE.equals(Trees.at(spec, "cdi", "nriPluginEnabled"));
    return new ClusterPolicyFact(
        Fields.text(meta.getUid()),
        Fields.time(meta.getCreationTimestamp()),
        new DeviceInjection(
            nri || usesCdi(meta, Trees.at(spec, "cdi")),
            nri,
            nri
                ? ""
                : requireNonNullElse(
                    Fields.nonEmpty(Trees.string(spec, "operator", "runtimeClass")), "nvidia")));
  }

  /** Only Helm labels the policy with a version. CDI names work in any version that has CDI on. */
  private static boolean usesCdi(ObjectMeta meta, @Nullable Object cdi) {
    Matcher version =
        VERSION.matcher(Fields.map(meta.getLabels()).getOrDefault("app.kubernetes.io/version", ""));
    boolean enabled = Boolean.TRUE.equals(Trees.at(cdi, "enabled"));
    if (!version.matches()) {
      return enabled;
    }
    return Integer.parseInt(version.group(1)) * 100 + Integer.parseInt(version.group(2))
            >= CDI_BY_DEFAULT
        ? !Boolean.FALSE.equals(Trees.at(cdi, "enabled"))
        : enabled && Boolean.TRUE.equals(Trees.at(cdi, "default"));
  }
}
