package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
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
import org.jspecify.annotations.Nullable;

/** The GPUQuota resource. Its CRD is generated from this type. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Kind("GPUQuota")
@Plural("gpuquotas")
@ShortNames("gquota")
@Categories("berth")
@JsonClassDescription(
    "What a namespace may have, what it uses, and where its workloads are in the queue. Berth writes it; the limits are set in GPUBudgets.")
@AdditionalPrinterColumn(name = "Used/Limit", jsonPath = ".status.summary.used")
@AdditionalPrinterColumn(name = "Left", jsonPath = ".status.summary.left")
@AdditionalPrinterColumn(name = "GPU-Hours", jsonPath = ".status.summary.gpuHours")
@AdditionalPrinterColumn(
    name = "Waiting",
    jsonPath = ".status.waiting",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(name = "Next", jsonPath = ".status.summary.next")
@AdditionalPrinterColumn(
    name = "Guarantee/Share",
    jsonPath = ".status.summary.shares",
    priority = 1)
@AdditionalPrinterColumn(name = "Problem", jsonPath = ".status.problem", priority = 1)
public final class GpuQuota extends CustomResource<Void, GpuQuota.Status> implements Namespaced {
  private static final long serialVersionUID = 1L;

  @JsonIgnoreProperties(ignoreUnknown = true)
  @JsonClassDescription("Amounts are in GPUs.")
  public record Status(
      @JsonPropertyDescription("The fields below, as text for people.") @Nullable Summary summary,
      @JsonPropertyDescription("Why nothing can be granted, if its budgets cannot be read.")
          @Nullable String problem,
      @JsonPropertyDescription("All that the namespace is charged.") double used,
      @JsonPropertyDescription(
              "Its own limits, and under other keys those of the budgets above it.")
          @Nullable List<Limit> limits,
      @JsonPropertyDescription(
              "Its guarantee and share in each pool, if it shares GPUs with other teams.")
          @Nullable List<Share> shares,
      @JsonPropertyDescription(
              "Its GPU-hours in the period of its allowance, or else in the month.")
          @Nullable Double gpuHours,
      @JsonPropertyDescription("The most GPU-hours in a period.") @Nullable Double allowance,
      @JsonPropertyDescription("How many of its pods, claims and gangs wait.") int waiting,
      @JsonPropertyDescription("The first 20 of those, in the order in which they are served.")
          @Nullable List<Waiter> waiters) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Summary(String used, String left, String shares, String gpuHours, String next) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Limit(
      @Required @JsonPropertyDescription("total, class/NAME, sharedGPUs or a resource name.")
          String key,
      @JsonPropertyDescription("What counts against it.") double used,
      @JsonPropertyDescription("The limit.") double limit,
      @JsonPropertyDescription(
              "What can still be had, under the budgets above and under total too.")
          double left,
      @Required @JsonPropertyDescription("The budget that leaves that little.") String leftUnder) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Share(
      @Required @JsonPropertyDescription("class/NAME, or a resource name for nodes of no class.")
          String pool,
      @JsonPropertyDescription("What it can always take back.") double guarantee,
      @JsonPropertyDescription("What it may have now, given what all ask for.") double share,
      @JsonPropertyDescription("What runs within the guarantee.") double guaranteed,
      @JsonPropertyDescription("What runs beyond that, and within the share.") double fair,
      @JsonPropertyDescription("What runs beyond the share, and is evicted first.") double spare) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Waiter(
      @Required @JsonPropertyDescription("pod, claim or gang.") String kind,
      @Required String name,
      @JsonPropertyDescription(
              "Its place among the waiters of all tenants that compete with it, from 1.")
          int position,
      @Required @JsonPropertyDescription("The reason of its Waiting condition.") String reason,
      @JsonPropertyDescription("Its tier, if the namespace shares GPUs with other teams.")
          @Nullable String tier,
      @JsonPropertyDescription(
              "When it should start, in RFC 3339. Unset if what is in its way has no known end.")
          @Nullable String expectedStart) {}
}
