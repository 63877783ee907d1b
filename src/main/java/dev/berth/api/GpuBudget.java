package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Categories;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Kind;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The GPUBudget resource. Its CRD is generated from this type. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Kind("GPUBudget")
@Plural("gpubudgets")
@ShortNames("gbudget")
@Categories("berth")
@JsonClassDescription(
    "Limits on the GPUs of the namespace of this name, and of all budgets below it.")
@AdditionalPrinterColumn(name = "Parent", jsonPath = ".spec.parent")
@AdditionalPrinterColumn(name = "Total", jsonPath = ".spec.limits.total")
@AdditionalPrinterColumn(name = "Used", jsonPath = ".status.used.total")
@AdditionalPrinterColumn(name = "Remaining", jsonPath = ".status.remaining")
@AdditionalPrinterColumn(
    name = "State",
    jsonPath = ".status.conditions[?(@.type==\"Ready\")].reason")
@AdditionalPrinterColumn(
    name = "Suspect",
    jsonPath = ".status.conditions[?(@.type==\"Suspect\")].reason")
@AdditionalPrinterColumn(
    name = "Age",
    jsonPath = ".metadata.creationTimestamp",
    type = AdditionalPrinterColumn.Type.DATE)
@AdditionalPrinterColumn(
    name = "vGPU",
    jsonPath = ".spec.vgpu",
    type = AdditionalPrinterColumn.Type.BOOLEAN,
    priority = 1)
@AdditionalPrinterColumn(
    name = "Message",
    jsonPath = ".status.conditions[?(@.type==\"Ready\")].message",
    priority = 1)
public final class GpuBudget extends CustomResource<GpuBudget.Spec, GpuBudget.Status> {
  private static final long serialVersionUID = 1L;
  private static final String KEY =
      "^(total|sharedGPUs|class/[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?|[-a-z0-9]+([.][-a-z0-9]+)+/[-A-Za-z0-9_.]+)$";

  @JsonIgnoreProperties(ignoreUnknown = true)
  @ValidationRule(
      value = "!has(self.limits) || self.limits.all(k, k.matches('" + KEY + "'))",
      fieldPath = ".limits",
      message =
          "each key must be total, class/NAME, sharedGPUs or a resource name such as nvidia.com/gpu")
  @JsonClassDescription("The limits, and the budget above.")
  public record Spec(
      @Size(max = 253) @JsonPropertyDescription("The budget above this one. Its limits apply too.")
          @Nullable String parent,
      @Size(max = 256)
          @JsonPropertyDescription(
              "Quantities of GPUs, such as 4 or 2500m, under total, sharedGPUs, class/NAME or a resource name. No key means no limit.")
          @Nullable Map<String, IntOrString> limits,
      @Default("false")
          @JsonPropertyDescription(
              "Whether vGPU classes may be used. Every parent must allow it too.")
          @Nullable Boolean vgpu,
      @JsonPropertyDescription(
              "GPUs above each limit, such as 1 or 500m, that only the extra pods of a Deployment's rolling update may use. The default is 0.")
          @Nullable IntOrString surge) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @JsonClassDescription("What is used and what is left.")
  public record Status(
      @JsonPropertyDescription("What counts against each limit, here and below.")
          @Nullable Map<String, String> used,
      @JsonPropertyDescription("What is left of each limit.")
          @Nullable Map<String, String> remaining,
      @JsonPropertyDescription(
              "Ready, which is False if this budget or one above it cannot be read; and Suspect, while it probably limits nothing.")
          @Nullable List<StatusCondition> conditions) {}
}
