package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;
import io.fabric8.kubernetes.api.model.Namespaced;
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

/** The GPUGang resource. Its CRD is generated from this type. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Kind("GPUGang")
@Plural("gpugangs")
@ShortNames("gang")
@Categories("berth")
@JsonClassDescription("Pods that Berth places together. Berth makes and deletes it.")
@AdditionalPrinterColumn(name = "Owner", jsonPath = ".spec.owner.kind")
@AdditionalPrinterColumn(name = "Phase", jsonPath = ".status.phase")
@AdditionalPrinterColumn(
    name = "Size",
    jsonPath = ".spec.size",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(name = "Domain", jsonPath = ".status.domain")
@AdditionalPrinterColumn(name = "Reason", jsonPath = ".status.reason")
@AdditionalPrinterColumn(
    name = "Age",
    jsonPath = ".metadata.creationTimestamp",
    type = AdditionalPrinterColumn.Type.DATE)
@AdditionalPrinterColumn(name = "Message", jsonPath = ".status.message", priority = 1)
public final class GpuGang extends CustomResource<GpuGang.Spec, GpuGang.Status>
    implements Namespaced {
  private static final long serialVersionUID = 1L;

  @JsonIgnoreProperties(ignoreUnknown = true)
  @JsonClassDescription("Which pods it is.")
  public record Spec(
      @JsonPropertyDescription("What makes them. Plain pods have none.") @Nullable GangOwner owner,
      @JsonPropertyDescription("How many they are; 0 if that cannot be told.")
          @Nullable Integer size) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record GangOwner(
      @Required String apiVersion,
      @Required String kind,
      @Required String name,
      @Required String uid) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @JsonClassDescription("Where its slots are, or why it has none.")
  public record Status(
      @JsonPropertyDescription(
              "Pending, Placed (it has slots), Released (pods have gone to them) or PartlyReleased (the release of one is refused).")
          @Nullable String phase,
      @JsonPropertyDescription("The narrowest domain that has all its slots.")
          @Nullable String domain,
      @JsonPropertyDescription("Why it, or a pod of it, waits, as one word.")
          @Nullable String reason,
      @JsonPropertyDescription("The same, for people.") @Nullable String message,
      @JsonPropertyDescription("The nodes whose freed GPUs are kept for it while it waits.")
          @Nullable List<String> hold,
      @JsonPropertyDescription("Its sets of like pods.") @Nullable List<PodSet> podSets,
      @JsonPropertyDescription("When it got its slots, in RFC 3339. Its run time counts from then.")
          @Nullable String placedAt,
      @JsonPropertyDescription("The highest priority of its pods, then.")
          @Nullable Integer priority,
      @JsonPropertyDescription("Whether it may be evicted, as its oldest pod said then.")
          @Nullable Boolean preemptible,
      @JsonPropertyDescription("The run time that its oldest pod declared then.")
          @Nullable String runTime) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record PodSet(
      @Required String name,
      @Required @JsonPropertyDescription("How many pods its owner asked for.") int count,
      @JsonPropertyDescription("The label with each pod's index.") @Nullable String podIndexLabel,
      @JsonPropertyDescription("The label with the index of each pod's job.")
          @Nullable String subGroupIndexLabel,
      @JsonPropertyDescription("How many jobs there are.") @Nullable Integer subGroupCount,
      @JsonPropertyDescription("The index of rank 0.") @Nullable Integer indexOffset,
      @JsonPropertyDescription("The name that a leader and its workers share.")
          @Nullable String podSetGroupName,
      @JsonPropertyDescription("What each slot holds.") @Nullable Map<String, String> requests,
      @JsonPropertyDescription("Each slot's share of GPUs.") @Nullable GpuShare share,
      @JsonPropertyDescription("Each slot's host ports.") @Nullable List<Port> hostPorts,
      @JsonPropertyDescription("Each slot's DRA devices.") @Nullable Devices devices,
      @Required @JsonPropertyDescription("Its slots.") TopologyAssignment topologyAssignment) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record GpuShare(
      @Required String fraction, @Required long memoryMiB, @Required int devices) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Port(@Required String hostIP, @Required String protocol, @Required int hostPort) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record TopologyAssignment(
      @Required @JsonPropertyDescription("The hostname label.") List<String> levels,
      @Required @JsonPropertyDescription("Ranks fill these in order.") List<Domain> domains) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Domain(
      @Required @JsonPropertyDescription("The host's hostname label.") List<String> values,
      @Required @Min(1) @Max(5000) @JsonPropertyDescription("How many slots.") int count,
      @JsonPropertyDescription("The host's name; absent until one is found.")
          @Nullable String nodeName,
      @JsonPropertyDescription("The shared GPUs of each of the slots.")
          @Nullable List<String> groups,
      @JsonPropertyDescription(
              "Whether the slots hold nothing: they have been given back, or the gang has yet to grow into them.")
          @Nullable Boolean done,
      @JsonPropertyDescription("What each of the slots holds, if that differs from its set.")
          @Nullable Holding holds) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Holding(
      @JsonPropertyDescription("Its resources.") @Nullable Map<String, String> requests,
      @JsonPropertyDescription("Its share of GPUs.") @Nullable GpuShare share,
      @JsonPropertyDescription("Its host ports.") @Nullable List<Port> hostPorts,
      @JsonPropertyDescription("Its DRA devices.") @Nullable Devices devices) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Devices(
      @JsonPropertyDescription("What each ResourceClaim asks for.")
          @Nullable List<DeviceClaim> claims,
      @JsonPropertyDescription("The extended resources that init containers add.")
          @Nullable Map<String, Long> ofInitContainers) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record DeviceClaim(
      @Required @JsonPropertyDescription("The claim's spec.devices, as JSON.") String spec,
      @JsonPropertyDescription("The fewest GPUs that it needs, which the requests include.")
          @Nullable Map<String, Long> gpus) {}
}
