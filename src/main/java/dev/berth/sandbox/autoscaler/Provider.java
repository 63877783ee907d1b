package dev.berth.sandbox.autoscaler;

import dev.berth.api.Names;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What Cluster Autoscaler or Karpenter would do next. Like them, it sees only bound pods and those
 * marked Unschedulable.
 */
public final class Provider {
  /**
   * What is to be done to the cluster.
   *
   * @param started the nodes that have booted
   * @param retainted nodes with the taint of their removal added or taken off
   */
  public record Changes(List<Node> started, List<Node> retainted, List<Node> removed) {}

  private record Booting(Node node, Instant ready) {}

  private final boolean karpenter;
  private final String keepAnnotation;
  private final String removalTaint;
  private final List<Booting> booting = new ArrayList<>();
  private final Map<String, Instant> unneededSince = new HashMap<>();
  private int bought;

  /** Plays the provider of this name. */
  public Provider(String name) {
    karpenter = name.equals("karpenter");
    keepAnnotation =
        karpenter
            ? "karpenter.sh/do-not-disrupt"
            : "cluster-autoscaler.kubernetes.io/scale-down-disabled";
    removalTaint = karpenter ? "karpenter.sh/disrupted" : "ToBeDeletedByClusterAutoscaler";
  }

  /** How many nodes it has ordered in all. */
  public int bought() {
    return bought;
  }

  /** One round. A node that it has started counts as booting until it is among the nodes. */
  public Changes next(Instant now, List<Pool> pools, Collection<Node> nodes, Collection<Pod> pods) {
    booting.removeIf(each -> nodes.stream().anyMatch(node -> name(node).equals(name(each.node()))));
    Map<String, List<Pod>> byNode =
        pods.stream()
            .filter(
                pod ->
                    !List.of("Succeeded", "Failed")
                        .contains(Fields.text(pod.getStatus().getPhase())))
            .collect(Collectors.groupingBy(pod -> Fields.text(pod.getSpec().getNodeName())));
    Packing packing = new Packing();
    List<Node> usable = nodes.stream().filter(node -> isReady(node) && !isTainted(node)).toList();
    usable.forEach(node -> packing.add(node, byNode.getOrDefault(name(node), List.of())));
    booting.forEach(each -> packing.add(each.node(), List.of()));
    for (Pod pod : pending(byNode.getOrDefault("", List.of()))) {
      if (!packing.fit(pod)) {
        buy(pod, pools, nodes, packing, now);
      }
    }
    Changes changes =
        new Changes(
            booting.stream()
                .filter(each -> !now.isBefore(each.ready()))
                .map(Booting::node)
                .toList(),
            new ArrayList<>(),
            new ArrayList<>());
    for (Pool pool : pools) {
      for (Node node : nodes.stream().filter(pool::has).toList()) {
        boolean empty =
            usable.contains(node) ? packing.isEmpty(node) : !byNode.containsKey(name(node));
        scaleDown(pool, node, empty, now, changes);
      }
    }
    return changes;
  }

  /** Largest first. */
  private List<Pod> pending(List<Pod> unbound) {
    return unbound.stream()
        .filter(
            pod ->
                Fields.list(pod.getStatus().getConditions()).stream()
                    .anyMatch(each -> "Unschedulable".equals(each.getReason())))
        .filter(
            pod ->
                Fields.list(pod.getSpec().getResourceClaims()).isEmpty()
                    && !(karpenter && namesNodes(pod)))
        .sorted(
            Comparator.comparing(
                    (Pod pod) ->
                        Packing.requests(pod).getOrDefault("nvidia.com/gpu", BigDecimal.ZERO))
                .reversed())
        .toList();
  }

  private void buy(
      Pod pod, List<Pool> pools, Collection<Node> nodes, Packing packing, Instant now) {
    for (Pool pool : pools) {
      List<Node> own =
          Stream.concat(nodes.stream(), booting.stream().map(Booting::node))
              .filter(pool::has)
              .toList();
      String name = pool.name() + "-" + (bought + 1);
      // Cluster Autoscaler takes a new node to be like one that the pool has.
      Node expected =
          pool.newNode(
              name, karpenter || own.isEmpty() ? Map.of() : own.get(0).getMetadata().getLabels());
      if (own.size() < pool.max() && packing.takes(expected, pod)) {
        bought++;
        booting.add(new Booting(pool.newNode(name, Map.of()), now.plus(pool.bootTime())));
        packing.add(expected, List.of(pod));
        return;
      }
    }
  }

  private void scaleDown(Pool pool, Node node, boolean empty, Instant now, Changes changes) {
    if (!empty
        || "true".equals(Fields.map(node.getMetadata().getAnnotations()).get(keepAnnotation))) {
      unneededSince.remove(name(node));
      if (isTainted(node)) {
        changes
            .retainted()
            .add(
                node.edit()
                    .editSpec()
                    .removeMatchingFromTaints(taint -> taint.getKey().equals(removalTaint))
                    .endSpec()
                    .build());
      }
    } else if (isTainted(node)) {
      unneededSince.remove(name(node));
      changes.removed().add(node);
    } else if (!now.isBefore(
        unneededSince.computeIfAbsent(name(node), unused -> now).plus(pool.unneededTime()))) {
      changes
          .retainted()
          .add(
              node.edit()
                  .editSpec()
                  .addNewTaint("NoSchedule", removalTaint, null, null)
                  .endSpec()
                  .build());
    }
  }

  private boolean isTainted(Node node) {
    return Fields.list(node.getSpec().getTaints()).stream()
        .anyMatch(taint -> taint.getKey().equals(removalTaint));
  }

  private static boolean isReady(Node node) {
    return Fields.list(node.getStatus().getConditions()).stream()
        .anyMatch(each -> each.getType().equals("Ready") && each.getStatus().equals("True"));
  }

  private static boolean namesNodes(Pod pod) {
    return Fields.map(pod.getSpec().getNodeSelector()).containsKey(Names.HOSTNAME)
        || Packing.terms(pod).stream()
            .anyMatch(
                term ->
                    !Fields.list(term.getMatchFields()).isEmpty()
                        || Fields.list(term.getMatchExpressions()).stream()
                            .anyMatch(each -> each.getKey().equals(Names.HOSTNAME)));
  }

  private static String name(Node node) {
    return node.getMetadata().getName();
  }
}
