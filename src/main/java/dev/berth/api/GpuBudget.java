package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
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
@AdditionalPrinterColumn(name = "Used/Limit", jsonPath = ".status.summary")
@AdditionalPrinterColumn(name = "Total", jsonPath = ".spec.limits.total", priority = 1)
@AdditionalPrinterColumn(name = "Used", jsonPath = ".status.used.total", priority = 1)
@AdditionalPrinterColumn(name = "Remaining", jsonPath = ".status.remaining", priority = 1)
@AdditionalPrinterColumn(
    name = "State",
    jsonPath = ".status.conditions[?(@.type==\"Ready\")].reason")
@AdditionalPrinterColumn(
    name = "Suspect",
    jsonPath = ".status.conditions[?(@.type==\"Suspect\")].reason")
@AdditionalPrinterColumn(
    name = "Overcommitted",
    jsonPath = ".status.conditions[?(@.type==\"Overcommitted\")].reason")
@AdditionalPrinterColumn(
    name = "Age",
    jsonPath = ".metadata.creationTimestamp",
    type = AdditionalPrinterColumn.Type.DATE)
@AdditionalPrinterColumn(name = "Guarantee", jsonPath = ".spec.fairShare.guarantee", priority = 1)
@AdditionalPrinterColumn(
    name = "GPU-Hours",
    jsonPath = ".status.usage.gpuHours",
    type = AdditionalPrinterColumn.Type.NUMBER,
    priority = 1)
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
  private static final String POOL =
      "class/[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?|[-a-z0-9]+([.][-a-z0-9]+)+/[-A-Za-z0-9_.]+";
  private static final String KEY = "^(total|sharedGPUs|" + POOL + ")$";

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
          @Nullable IntOrString surge,
      @JsonPropertyDescription(
              "Makes this budget and those below it share GPUs with others that have it: they borrow what is idle, and may be evicted from it.")
          @Nullable FairShare fairShare,
      @JsonPropertyDescription(
              "The GPU-hours in each period. Once they are used, only what fits a guarantee starts. Nothing is evicted for it.")
          @Nullable Allowance allowance) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @ValidationRule(
      value = "!has(self.guarantee) || self.guarantee.all(k, k.matches('^(" + POOL + ")$'))",
      fieldPath = ".guarantee",
      message =
          "each key must be class/NAME, or a resource name such as nvidia.com/gpu for nodes of no class; there is no guarantee of total")
  public record FairShare(
      @Size(max = 256)
          @JsonPropertyDescription(
              "The GPUs that it can always take back, such as 4 or 2500m, by pool: class/NAME, or a resource name for nodes of no class.")
          @Nullable Map<String, IntOrString> guarantee,
      @Min(1)
          @Max(1000)
          @JsonPropertyDescription(
              "Its part of what is left after the guarantees, against its siblings. The default is 1.")
          @Nullable Integer weight) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Allowance(
      @Required @JsonPropertyDescription("How many, such as 2000.") IntOrString gpuHours,
      @Default("Month")
          @Pattern("^(Day|Week|Month)$")
          @JsonPropertyDescription("Day, Week (from Monday) or Month, in UTC.")
          @Nullable String period) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Pool(
      @JsonPropertyDescription("The GPUs that it may have now, given what all ask for.")
          @Nullable String share,
      @JsonPropertyDescription("What runs within the guarantee.") @Nullable String guaranteed,
      @JsonPropertyDescription("What runs beyond that, and within the share.")
          @Nullable String fair,
      @JsonPropertyDescription("What runs beyond the share.") @Nullable String spare) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @ValidationRule(
      value = "timestamp(self.at) >= timestamp(oldSelf.at)",
      message = "this usage is older than the one that is stored")
  public record Usage(
      @Required
          @JsonPropertyDescription(
              "GPU-hours in the period of the allowance, or else in the month.")
          double gpuHours,
      @Required
          @JsonPropertyDescription("All past GPU-hours, halved for each fairness.halfLife since.")
          double recent,
      @Required @Size(max = 40) @JsonPropertyDescription("When they were counted, in RFC 3339.")
          String at) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @JsonClassDescription("What is used and what is left.")
  public record Status(
      @JsonPropertyDescription("The use and the limit under each key, for people.")
          @Nullable String summary,
      @JsonPropertyDescription("What counts against each limit, here and below.")
          @Nullable Map<String, String> used,
      @JsonPropertyDescription("What is left of each limit.")
          @Nullable Map<String, String> remaining,
      @JsonPropertyDescription("By pool, its share and its GPUs in each tier, here and below.")
          @Nullable Map<String, Pool> pools,
      @JsonPropertyDescription("Past use, here and below.") @Nullable Usage usage,
      @JsonPropertyDescription(
              "Ready, which is False if this budget or one above it cannot be read; Suspect, while it probably limits nothing; and Overcommitted, while its guarantee cannot be kept.")
          @Nullable List<StatusCondition> conditions) {}
}
