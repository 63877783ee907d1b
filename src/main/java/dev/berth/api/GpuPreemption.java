package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Categories;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Kind;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The GPUPreemption resource. Its CRD is generated from this type. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Kind("GPUPreemption")
@Plural("gpupreemptions")
@ShortNames("gpreempt")
@Categories("berth")
@JsonClassDescription(
    "The pods that are evicted for one waiter, and the room that is kept for it. Berth makes and deletes it.")
@ValidationRule(value = "has(self.spec)", message = "spec is required")
@AdditionalPrinterColumn(name = "Namespace", jsonPath = ".spec.waiter.namespace")
@AdditionalPrinterColumn(name = "Waiter", jsonPath = ".spec.waiter.name")
@AdditionalPrinterColumn(name = "Tier", jsonPath = ".spec.tier")
@AdditionalPrinterColumn(name = "Phase", jsonPath = ".status.phase")
@AdditionalPrinterColumn(name = "Not-Before", jsonPath = ".spec.notBefore")
@AdditionalPrinterColumn(name = "First-Victim", jsonPath = ".spec.victims[0].unit.name")
@AdditionalPrinterColumn(name = "Cause", jsonPath = ".spec.victims[0].cause")
@AdditionalPrinterColumn(
    name = "Age",
    jsonPath = ".metadata.creationTimestamp",
    type = AdditionalPrinterColumn.Type.DATE)
public final class GpuPreemption extends CustomResource<GpuPreemption.Spec, GpuPreemption.Status> {
  private static final long serialVersionUID = 1L;

  @JsonIgnoreProperties(ignoreUnknown = true)
  @JsonClassDescription("The plan.")
  public record Spec(
      @Required @JsonPropertyDescription("The pod, GPUClaim or GPUGang that waits.") Subject waiter,
      @JsonPropertyDescription(
              "Its tier: Guaranteed, Fair or Spare. Absent if its namespace takes no part in fair sharing.")
          @Nullable String tier,
      @Required @JsonPropertyDescription("When the victims may be evicted, in RFC 3339.")
          String notBefore,
      @JsonPropertyDescription("What is kept on each node.") @Nullable List<Room> room,
      @JsonPropertyDescription(
              "Who makes way. There is none if the waiter only waits for pods that are ending anyway.")
          @Nullable List<Victim> victims) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Subject(
      @Required @Pattern("^(Pod|GPUClaim|GPUGang)$") String kind,
      @Required String namespace,
      @Required String name,
      @JsonPropertyDescription("Absent for a gang.") @Nullable String uid) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Room(
      @Required String nodeName,
      @Required @JsonPropertyDescription("Resources, and a share of GPUs.") GpuGang.Holding holds,
      @JsonPropertyDescription("The shared GPUs of that share.") @Nullable List<String> groups,
      @JsonPropertyDescription(
              "The moved pod for whose successor this is kept. Absent if it is the waiter's.")
          @Nullable Subject successorOf,
      @JsonPropertyDescription("The uid of that pod's controller.") @Nullable String controller) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Victim(
      @Required @JsonPropertyDescription("Reclaim, FairShare, Priority, Turn, Overrun or Move.")
          String cause,
      @JsonPropertyDescription("Its tier, if its namespace takes part in fair sharing.")
          @Nullable String tier,
      @Required @JsonPropertyDescription("A pod or a GPUGang.") Subject unit,
      @Required @JsonPropertyDescription("When it was released, in RFC 3339.") String releasedAt,
      @JsonPropertyDescription(
              "For an elastic gang that keeps its minimum: the slots that it loses, as set/rank.")
          @Nullable List<String> slots,
      @JsonPropertyDescription("Exactly the pods that are ended.")
          @Nullable List<VictimPod> pods) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record VictimPod(@Required String name, @Required String uid) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @JsonClassDescription("How far it has come.")
  public record Status(
      @JsonPropertyDescription(
              "Planned, or Evicting once its grounds have been read live. No pod is touched before that.")
          @Nullable String phase) {}
}
