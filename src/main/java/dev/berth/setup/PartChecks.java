package dev.berth.setup;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Charge;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.GpuLabels;
import dev.berth.core.model.cluster.NodeFact;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Whether MIG slices, replicas and partitions are charged as the parts of a GPU that they are. */
record PartChecks(List<NodeFact> nodes, List<ClassSpec> classes, List<String> counted) {
  private static final Pattern MIG =
      Pattern.compile("(?:nvidia\\.com/mig-|.*-MIG-)(?:\\d+c\\.)?([1-7])g\\..*|([1-7])g\\..*");
  private static final Pattern AMD = Pattern.compile("amd\\.com/([dqc])px_nps\\d+");
  private static final int MIG_SLICES = 7;

  /** One for each resource and size that no class describes. */
  List<Finding> findings() {
    Map<String, Map<Long, List<String>>> lacking = new TreeMap<>();
    for (NodeFact node : nodes) {
      for (String resource : node.allocatable().devices().amounts().keySet()) {
        long size = unitSize(node, resource);
        if (size < Charge.WHOLE && !hasParts(node, resource)) {
          lacking
              .computeIfAbsent(resource, unused -> new TreeMap<>())
              .computeIfAbsent(size, unused -> new ArrayList<>())
              .add(node.name());
        }
      }
    }
    List<Finding> findings = new ArrayList<>();
    lacking.forEach(
        (resource, bySize) ->
            bySize.forEach(
                (size, names) ->
                    findings.add(
                        Finding.warning(
                            "parts",
                            "a unit of %s on %s is part of a GPU, and %s"
                                .formatted(
                                    resource,
                                    Finding.some(names),
                                    counted.contains(resource)
                                        ? "is charged as a whole one"
                                        : "counts against no total"),
                            "give them a GPUClass of that resource with unitSize: "
                                + Quantities.ofMilli(size)))));
    return findings;
  }

  /** Whether a class says that a node's units are parts of a GPU. */
  boolean hasParts(NodeFact node, String resource) {
    return classes.stream()
        .anyMatch(
            each ->
                each.hasPlugin()
                    && each.resource().equals(resource)
                    && each.selects(node)
                    && each.unitSize() < Charge.WHOLE);
  }

  /**
   * In thousandths of a GPU, as the names and labels of NVIDIA's, GKE's and AMD's plugins have it.
   */
  private static long unitSize(NodeFact node, String resource) {
    Matcher amd = AMD.matcher(resource);
    if (amd.matches()) {
      return Charge.WHOLE
          / switch (amd.group(1)) {
            case "d" -> 2;
            case "q" -> 4;
            default -> 8;
          };
    }
    String name = resource.replaceFirst("\\.shared$", "");
    boolean plain = name.equals(Resources.GPU);
    if (!plain && !name.startsWith("nvidia.com/mig-")) {
      return Charge.WHOLE;
    }
    Map<String, String> labels = node.labels();
    Matcher mig =
        MIG.matcher(
            !plain
                ? name
                : labels.getOrDefault(
                    "cloud.google.com/gke-gpu-partition-size",
                    labels.getOrDefault(name + ".product", "")));
    long slices =
        mig.matches() ? Long.parseLong(requireNonNullElse(mig.group(1), mig.group(2))) : MIG_SLICES;
    long replicas =
        Math.max(
            GpuLabels.number(labels, name + ".replicas"),
            plain
                ? GpuLabels.number(labels, "cloud.google.com/gke-max-shared-clients-per-gpu")
                : 0);
    return Math.max(1, Charge.WHOLE * slices / MIG_SLICES / Math.max(1, replicas));
  }
}
