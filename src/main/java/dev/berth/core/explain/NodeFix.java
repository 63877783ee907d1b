package dev.berth.core.explain;

import dev.berth.core.filter.Simulation;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.Taint;
import dev.berth.core.model.cluster.Toleration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * All that an operator would have to do to a node before a waiter could use it.
 *
 * @param taints those that the waiter does not tolerate
 */
record NodeFix(NodeFact node, boolean uncordon, List<Taint> taints) {
  /** From least to most trouble. */
  enum Effort {
    NONE,
    UNCORDON,
    UNTAINT,
    REPAIR
  }

  /** {@code tolerations} has those of each kind of pod that the waiter has. */
  static NodeFix of(NodeFact node, List<List<Toleration>> tolerations) {
    Predicate<Taint> keepsOff = taint -> !tolerations.stream().allMatch(taint::toleratedBy);
    return new NodeFix(
        node,
        node.cordoned() && keepsOff.test(Taint.CORDON),
        node.taints().stream()
            .filter(taint -> !taint.repeatsHealth() && keepsOff.test(taint))
            .toList());
  }

  Effort effort() {
    return !node.ready()
        ? Effort.REPAIR
        : !taints.isEmpty() ? Effort.UNTAINT : uncordon ? Effort.UNCORDON : Effort.NONE;
  }

  /** Nothing is to be done to a node that an autoscaler is removing. */
  boolean helps() {
    return effort() != Effort.NONE && !node.scaling().beingRemoved();
  }

  void applyTo(Simulation simulation) {
    simulation.setNode(
        node.asOpen(
            node.taints().stream()
                .filter(taint -> !taint.repeatsHealth() && !taints.contains(taint))
                .toList()));
  }

  /** What to do, with the nodes that need the same step named together. */
  static List<String> steps(List<NodeFix> fixes) {
    Map<String, List<String>> nodesByStep = new LinkedHashMap<>();
    for (NodeFix fix : fixes) {
      Stream.of(
              Stream.of("bring %s back").filter(any -> !fix.node.ready()),
              Stream.of("uncordon %s").filter(any -> fix.uncordon),
              fix.taints.stream()
                  .map(taint -> "remove the taint " + taint.key() + " from %s, or tolerate it"))
          .flatMap(steps -> steps)
          .distinct()
          .forEach(
              step ->
                  nodesByStep
                      .computeIfAbsent(step, unused -> new ArrayList<>())
                      .add(fix.node.name()));
    }
    return nodesByStep.entrySet().stream()
        .map(step -> step.getKey().replace("%s", Advice.nodes(step.getValue())))
        .toList();
  }
}
