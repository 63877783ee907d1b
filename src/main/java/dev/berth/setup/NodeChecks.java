package dev.berth.setup;

import dev.berth.config.Settings;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Resources;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.GpuLabels;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.DocumentFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Whether the nodes have what Berth reads from them. */
record NodeChecks(
    List<NodeFact> gpuNodes, List<String> resources, PartChecks parts, Settings settings) {
  /** Those of the settings, and of every class. */
  static List<String> gpuResources(Api api, Settings settings) {
    return Stream.concat(
            settings.gpuResources().stream(),
            api.list(ApiType.of(ObjectKind.CLASS), each -> true).stream()
                .map(
                    each ->
                        Trees.string(
                            each.json(), "spec", "source", "devicePlugin", "resourceName")))
        .filter(name -> !name.isEmpty())
        .distinct()
        .toList();
  }

  static NodeChecks of(Api api, Settings settings) {
    List<String> resources = gpuResources(api, settings);
    List<NodeFact> all =
        api.list(ApiType.of(ObjectKind.NODE), each -> true).stream()
            .map(each -> (NodeFact) DocumentFacts.fact(each))
            .toList();
    List<ClassSpec> classes =
        api.list(ApiType.of(ObjectKind.CLASS), each -> true).stream()
            .map(each -> ((ClassFact) DocumentFacts.fact(each)).spec())
            .toList();
    List<NodeFact> nodes =
        all.stream()
            .filter(
                node ->
                    node.unhealthy(resources) > 0
                        || resources.stream()
                            .anyMatch(resource -> node.allocatable().get(resource) > 0))
            .toList();
    return new NodeChecks(nodes, resources, new PartChecks(all, classes, resources), settings);
  }

  List<Finding> findings(boolean hasDraGpus) {
    return Stream.concat(
            hasDraGpus && gpuNodes.isEmpty() ? Stream.empty() : ofGpuNodes().stream(),
            parts.findings().stream())
        .toList();
  }

  private List<Finding> ofGpuNodes() {
    if (gpuNodes.isEmpty()) {
      return List.of(
          Finding.warning(
              "gpus",
              "no node offers " + String.join(" or ", resources),
              "run the GPU vendor's device plugin, or name its resource in gpuResources"));
    }
    List<Finding> findings =
        new ArrayList<>(
            List.of(
                Finding.ok(
                    "gpus", gpuNodes.size() + " nodes offer " + String.join(" or ", resources))));
    List<String> unhealthy = names(node -> node.unhealthy(resources) > 0);
    if (!unhealthy.isEmpty()) {
      findings.add(
          Finding.warning(
              "gpu-health",
              "GPUs are unhealthy on " + Finding.some(unhealthy),
              "see the log of the device plugin there; drain the node to repair it"));
    }
    if (settings.sharing().enabled()) {
      findings.addAll(sharing());
      List<String> blind = names(node -> canShare(node) && !GpuLabels.of(node).memoryKnown());
      findings.add(
          blind.isEmpty()
              ? Finding.ok(
                  "gpu-labels", "every node that can share says how much memory its GPUs have")
              : Finding.warning(
                  "gpu-labels",
                  "no pod that asks for gpu-memory can go to " + Finding.some(blind),
                  "run NVIDIA's GPU feature discovery, or label them nvidia.com/gpu.memory=MIB"));
    }
    return Stream.concat(findings.stream(), topology()).toList();
  }

  private List<Finding> sharing() {
    int able = names(this::canShare).size();
    String count = able + " of " + gpuNodes.size() + " GPU nodes can share";
    List<Finding> findings =
        new ArrayList<>(
            List.of(
                able > 0
                    ? Finding.ok("sharing", count)
                    : Finding.warning(
                        "sharing",
                        count + ", so pods that ask for a share wait",
                        "see the next findings, or set sharing.enabled=false")));
    for (GpuLabels.Obstacle obstacle : GpuLabels.Obstacle.values()) {
      List<String> nodes = names(node -> offersGpu(node) && obstacle(node) == obstacle);
      if (!nodes.isEmpty()) {
        findings.add(cannotShare(nodes, obstacle.phrase(), fix(obstacle)));
      }
    }
    List<String> others = names(node -> !offersGpu(node));
    if (!others.isEmpty()) {
      findings.add(
          cannotShare(
              others,
              "no healthy " + Resources.GPU,
              "none is needed if these nodes have other GPUs; only that resource can be shared"));
    }
    return findings;
  }

  private static Finding cannotShare(List<String> nodes, String what, String fix) {
    return Finding.warning(
        "sharing", Finding.some(nodes) + (nodes.size() == 1 ? " has " : " have ") + what, fix);
  }

  private static String fix(GpuLabels.Obstacle obstacle) {
    return switch (obstacle) {
      case OPTED_OUT -> "to share there, remove the label";
      case MIG -> "to share there, turn MIG off";
      case REPLICAS -> "to share there, turn the device plugin's own sharing off";
      case PARTS -> "none is needed; pods there ask for units";
      case NO_DRA_CLASS -> "to share there, give the GPUs a GPUClass with source.dra";
      case GKE_PLUGIN ->
          "to share, use a node pool with NVIDIA's GPU Operator in place of GKE's plugin";
      case BOTTLEROCKET ->
          "have the runtime accept NVIDIA_VISIBLE_DEVICES from unprivileged pods, label the nodes "
              + GpuLabels.SHARING_LABEL
              + "=true, and check with berth doctor --trial";
    };
  }

  private static boolean offersGpu(NodeFact node) {
    return node.allocatable().get(Resources.GPU) > 0;
  }

  private GpuLabels.@Nullable Obstacle obstacle(NodeFact node) {
    GpuLabels.Obstacle labelled = GpuLabels.of(node).obstacle();
    return labelled == null && parts.hasParts(node, Resources.GPU)
        ? GpuLabels.Obstacle.PARTS
        : labelled;
  }

  private boolean canShare(NodeFact node) {
    return offersGpu(node) && obstacle(node) == null;
  }

  private Stream<Finding> topology() {
    List<String> levels = settings.topology().levels();
    List<Finding> gaps = new ArrayList<>();
    for (String level : levels) {
      List<String> lacking = names(node -> !node.labels().containsKey(level));
      if (!lacking.isEmpty()) {
        gaps.add(
            Finding.warning(
                "topology",
                "no gang that names this level or a wider one can go to "
                    + Finding.some(lacking)
                    + ", for lack of the label "
                    + level,
                "kubectl label node NAME " + level + "=VALUE, or take it out of topology.levels"));
      }
    }
    return gaps.isEmpty()
        ? Stream.of(Finding.ok("topology", "every GPU node has " + String.join(", ", levels)))
        : gaps.stream();
  }

  private List<String> names(Predicate<NodeFact> test) {
    return gpuNodes.stream().filter(test).map(NodeFact::name).toList();
  }
}
