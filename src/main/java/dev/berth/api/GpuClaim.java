package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.crd.generator.annotation.SelectableField;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Categories;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Kind;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The GPUClaim resource. Its CRD is generated from this type. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Kind("GPUClaim")
@Plural("gpuclaims")
@ShortNames("gclaim")
@Categories("berth")
@JsonClassDescription("Whole GPUs held on one node for a VM or a pod, also while nothing runs.")
@ValidationRule(value = "has(self.spec)", message = "spec is required")
@AdditionalPrinterColumn(name = "Class", jsonPath = ".spec.className")
@AdditionalPrinterColumn(
    name = "Count",
    jsonPath = ".spec.count",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(name = "Phase", jsonPath = ".status.phase")
@AdditionalPrinterColumn(name = "Node", jsonPath = ".status.nodeName")
@AdditionalPrinterColumn(name = "VMI", jsonPath = ".status.attachedTo.vmi")
@AdditionalPrinterColumn(name = "Pod", jsonPath = ".status.attachedTo.pod")
@AdditionalPrinterColumn(
    name = "Idle",
    jsonPath = ".status.idleSince",
    type = AdditionalPrinterColumn.Type.DATE)
@AdditionalPrinterColumn(
    name = "Waiting",
    jsonPath = ".status.conditions[?(@.type==\"Waiting\")].reason")
@AdditionalPrinterColumn(
    name = "Age",
    jsonPath = ".metadata.creationTimestamp",
    type = AdditionalPrinterColumn.Type.DATE)
@AdditionalPrinterColumn(
    name = "Message",
    jsonPath = ".status.conditions[?(@.type==\"Waiting\")].message",
    priority = 1)
public final class GpuClaim extends CustomResource<GpuClaim.Spec, GpuClaim.Status>
    implements Namespaced {
  /** The type of the condition that says why a claim waits. */
  public static final String WAITING = "Waiting";

  private static final long serialVersionUID = 1L;

  @JsonIgnoreProperties(ignoreUnknown = true)
  @ValidationRule(
      value = "self == oldSelf",
      message = "a claim's spec cannot change; make a new claim")
  @JsonClassDescription("What to hold. It cannot change.")
  public record Spec(
      @Required
          @Size(min = 1, max = 63)
          @Pattern("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")
          @JsonPropertyDescription("The GPUClass to hold GPUs of.")
          String className,
      @Required @Min(1) @JsonPropertyDescription("How many GPUs, all on one node.") int count) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @JsonClassDescription("Where it is held, or why it is not.")
  public record Status(
      @JsonPropertyDescription(
              "Pending, Bound (held and idle), Attached (held and in use) or Lost (charged, with no node).")
          @Nullable String phase,
      @SelectableField @JsonPropertyDescription("Where it is held, or was until it was lost.")
          @Nullable String nodeName,
      @JsonPropertyDescription("When it was placed there, in RFC 3339.") @Nullable String boundAt,
      @JsonPropertyDescription("Since when it has been held with no user, in RFC 3339.")
          @Nullable String idleSince,
      @JsonPropertyDescription("Its user.") @Nullable AttachedTo attachedTo,
      @JsonPropertyDescription("Since when its node has had fewer GPUs than are held on it.")
          @Nullable String shortSince,
      @JsonPropertyDescription(
              "Nodes that it avoids, because the scheduler refused its user there.")
          @Nullable List<RejectedNode> rejectedNodes,
      @JsonPropertyDescription("The term of the leader of Berth that decided this.")
          @Nullable Integer term,
      @JsonPropertyDescription("Waiting, while it waits.")
          @Nullable List<StatusCondition> conditions) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record AttachedTo(
      @JsonPropertyDescription("The name of the VirtualMachineInstance.") @Nullable String vmi,
      @JsonPropertyDescription("Or that of the pod.") @Nullable String pod,
      @JsonPropertyDescription("The user's uid.") @Nullable String uid) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record RejectedNode(
      @Required @JsonPropertyDescription("The node.") String nodeName,
      @JsonPropertyDescription("The scheduler's message.") @Nullable String reason,
      @Required @JsonPropertyDescription("When the node may be used again, in RFC 3339.")
          String until) {}
}
