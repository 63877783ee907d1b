package dev.berth.setup;

import dev.berth.config.Settings;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.Resources;
import dev.berth.core.sharing.SharedGpus;
import dev.berth.kube.ApiType;
import dev.berth.kube.Kinds;
import dev.berth.kube.Trees;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Whether the nodes have what Berth reads from them. */
record NodeChecks(List<NodeFact> gpuNodes, List<String> resources, Settings settings) {
  static NodeChecks of(Api api, Settings settings) {
    List<String> resources =
        Stream.concat(
                settings.gpuResources().stream(),
                api.list(ApiType.of(ObjectKind.CLASS), each -> true).stream()
                    .map(
                        each ->
                            Trees.string(
                                each.json(), "spec", "source", "devicePlugin", "resourceName")))
            .filter(name -> !name.isEmpty())
            .distinct()
            .toList();
    List<NodeFact> nodes =
        api.list(Kinds.NODE, each -> true).stream()
            .map(each -> (NodeFact) Kinds.fact(each))
            .filter(
                node ->
                    resources.stream().anyMatch(resource -> node.allocatable().get(resource) > 0))
            .toList();
    return new NodeChecks(nodes, resources, settings);
  }

  List<Finding> findings() {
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
    if (settings.sharing().enabled()) {
      List<String> blind =
          names(
              node ->
                  node.allocatable().get(Resources.GPU) > 0
                      && !SharedGpus.of(node.labels()).memoryKnown());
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

  private Stream<Finding> topology() {
    List<String> levels = settings.topology().levels();
    List<Finding> gaps = new ArrayList<>();
    for (String level : levels) {
      List<String> lacking = names(node -> !node.labels().containsKey(level));
      if (!lacking.isEmpty()) {
        gaps.add(
            Finding.warning(
                "topology",
                "no gang can go to " + Finding.some(lacking) + ", for lack of the label " + level,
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
