package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.generator.annotation.Default;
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

/** The GPUClass resource. Its CRD is generated from this type. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Kind("GPUClass")
@Plural("gpuclasses")
@ShortNames("gcls")
@Categories("berth")
@JsonClassDescription("A kind of GPU that tenants can claim and that budgets can limit.")
@ValidationRule(value = "has(self.spec)", message = "spec is required")
@ValidationRule(
    value = "self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')",
    message = "the name must be a DNS label")
@AdditionalPrinterColumn(name = "Model", jsonPath = ".spec.model")
@AdditionalPrinterColumn(name = "Mode", jsonPath = ".spec.mode")
@AdditionalPrinterColumn(name = "Resource", jsonPath = ".spec.source.devicePlugin.resourceName")
@AdditionalPrinterColumn(
    name = "Device-Class",
    jsonPath = ".spec.source.dra.deviceClassName",
    priority = 1)
@AdditionalPrinterColumn(
    name = "Free",
    jsonPath = ".status.free",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "Max-Per-Node",
    jsonPath = ".status.maxFreePerNode",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "Problem",
    jsonPath = ".status.conditions[?(@.status==\"True\")].type")
@AdditionalPrinterColumn(
    name = "Age",
    jsonPath = ".metadata.creationTimestamp",
    type = AdditionalPrinterColumn.Type.DATE)
public final class GpuClass extends CustomResource<GpuClass.Spec, GpuClass.Status> {
  private static final long serialVersionUID = 1L;

  @JsonIgnoreProperties(ignoreUnknown = true)
  @ValidationRule(
      value = "has(self.profile) == (self.mode == 'vgpu')",
      message = "profile is required in vgpu mode, and forbidden in any other")
  @ValidationRule(value = "self.mode == oldSelf.mode", message = "mode cannot change")
  @ValidationRule(
      value =
          "!has(self.memory) || (type(self.memory) == int ? self.memory > 0 : isQuantity(self.memory))",
      message = "memory must be a quantity, such as 80Gi")
  @ValidationRule(
      value =
          "!has(self.unitSize) || (type(self.unitSize) == int ? self.unitSize == 1 : self.unitSize.matches('^(1|1000m|[1-9][0-9]{0,2}m|0[.](00[1-9]|0[1-9][0-9]?|[1-9][0-9]{0,2}))$'))",
      message = "unitSize must be whole thousandths from 1m to 1, such as 142m")
  @JsonClassDescription("What the GPUs are, and which nodes have them.")
  public record Spec(
      @Required @Size(min = 1, max = 63) @JsonPropertyDescription("Who makes the GPU.")
          String vendor,
      @Required @Size(min = 1, max = 63) @JsonPropertyDescription("Its model.") String model,
      @Required
          @Pattern("^(passthrough|vgpu)$")
          @JsonPropertyDescription("passthrough for whole GPUs, or vgpu. It cannot change.")
          String mode,
      @Size(min = 1, max = 63) @JsonPropertyDescription("The vGPU profile, in vgpu mode.")
          @Nullable String profile,
      @Required @JsonPropertyDescription("How nodes offer these GPUs.") Source source,
      @Size(max = 256) @JsonPropertyDescription("A name to show to people.")
          @Nullable String displayName,
      @JsonPropertyDescription("The memory of one GPU, such as 80Gi.") @Nullable IntOrString memory,
      @JsonPropertyDescription("The labels that its nodes have. Empty selects all nodes.")
          @Nullable Map<String, String> nodeSelector,
      @Default("Move")
          @Pattern("^(Move|Stay)$")
          @JsonPropertyDescription("Whether idle claims Move off a cordoned node, or Stay.")
          @Nullable String onCordon,
      @Size(max = 32)
          @JsonPropertyDescription(
              "The taints that its nodes may have. Its claims' pods are given these.")
          @Nullable List<Tolerance> tolerations,
      @Min(1)
          @JsonPropertyDescription(
              "The most GPUs that one VM or pod may claim. Unset: 1 in vgpu mode, else no limit.")
          @Nullable Integer maxCount,
      @JsonPropertyDescription(
              "How much of a GPU one unit is, from 1m to 1, the default: 142m for a seventh, 250m for one of four replicas. Round down.")
          @Nullable IntOrString unitSize) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @ValidationRule(
      value = "has(self.devicePlugin) || has(self.dra)",
      message = "source needs devicePlugin, dra or both")
  public record Source(
      @JsonPropertyDescription("GPUs that a device plugin offers.")
          @Nullable DevicePlugin devicePlugin,
      @JsonPropertyDescription(
              "GPUs that a DRA driver offers. The setting gpuDrivers must list it.")
          @Nullable Dra dra) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Dra(
      @Required @Size(min = 1, max = 253) @JsonPropertyDescription("The DeviceClass of its GPUs.")
          String deviceClassName,
      @Size(min = 1, max = 10240)
          @JsonPropertyDescription("CEL that narrows the DeviceClass, as in a ResourceClaim.")
          @Nullable String selector) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record DevicePlugin(
      @Required
          @Size(max = 317)
          @Pattern(
              "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$")
          @JsonPropertyDescription("The extended resource, as domain/name.")
          String resourceName) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @ValidationRule(
      value =
          "has(self.operator) && self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key) && self.key != ''",
      message = "Exists takes no value, and Equal needs a key")
  @ValidationRule(
      value = "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')",
      message = "tolerationSeconds needs the effect NoExecute")
  public record Tolerance(
      @Size(max = 317) @JsonPropertyDescription("The taint's key. Empty, with Exists, matches any.")
          @Nullable String key,
      @Size(max = 6)
          @Pattern("^(Equal|Exists)$")
          @JsonPropertyDescription("Equal, the default, or Exists.")
          @Nullable String operator,
      @Size(max = 63) @JsonPropertyDescription("The taint's value, with Equal.")
          @Nullable String value,
      @Size(max = 16)
          @Pattern("^(NoSchedule|PreferNoSchedule|NoExecute)?$")
          @JsonPropertyDescription("The taint's effect. Empty matches any.")
          @Nullable String effect,
      @JsonPropertyDescription("How long a pod stays after a NoExecute taint appears.")
          @Nullable Long tolerationSeconds) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @JsonClassDescription("What is free, and what is wrong.")
  public record Status(
      @JsonPropertyDescription("The GPUs that nothing holds, on all nodes that serve the class.")
          @Nullable Long free,
      @JsonPropertyDescription("The most of those on one node, and so the largest claim that fits.")
          @Nullable Long maxFreePerNode,
      @JsonPropertyDescription(
              "LostCapacity, ResourceNameConflict, ResourceNameNotPermitted and, with DRA, OfferedTwice.")
          @Nullable List<StatusCondition> conditions) {}
}
