package dev.berth.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.generator.annotation.Required;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Kind;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;

/** The GPUUsage resource. Its CRD is generated from this type. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Kind("GPUUsage")
@Plural("gpuusages")
@JsonClassDescription(
    "The GPU-hours of one day in UTC, which is its name. Berth writes it, and deletes it after 13 months.")
@AdditionalPrinterColumn(
    name = "GPU-Hours",
    jsonPath = ".status.gpuHours",
    type = AdditionalPrinterColumn.Type.NUMBER)
@AdditionalPrinterColumn(name = "Until", jsonPath = ".status.until")
public final class GpuUsage extends CustomResource<Void, GpuUsage.Status> {
  /** Label: the month, such as 2026-11. */
  public static final String MONTH = "berth.dev/month";

  private static final long serialVersionUID = 1L;

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Status(
      @Required @JsonPropertyDescription("Up to when use has been counted, in RFC 3339.")
          String until,
      @JsonPropertyDescription("The sum of the rows, to a hundredth.") double gpuHours,
      @Required @JsonPropertyDescription("One for each namespace and class.") List<Row> rows) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Row(
      @Required
          @JsonPropertyDescription("The namespace, which is the name of its budget if it has one.")
          String budget,
      @Required @JsonPropertyDescription("The budgets above it, from the top, joined by slashes.")
          String parents,
      @Required @JsonPropertyDescription("The GPUClass, or none.") String className,
      @JsonPropertyDescription("The namespace's own use, without that of budgets below it.")
          double gpuHours) {}
}
