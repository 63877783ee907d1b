package dev.berth.sandbox.autoscaler;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodAffinityTerm;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.Taint;
import io.fabric8.kubernetes.api.model.Toleration;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Nodes, and the pods that are bound to them or have been fitted there in one round. */
final class Packing {
  private final IdentityHashMap<Node, List<Pod>> pods = new IdentityHashMap<>();
  private final List<Node> nodes = new ArrayList<>();

  void add(Node node, List<Pod> bound) {
    nodes.add(node);
    pods.put(node, new ArrayList<>(bound));
  }

  boolean isEmpty(Node node) {
    return requireNonNull(pods.get(node)).isEmpty();
  }

  /** Puts a pod on the first node that takes it. Returns whether there was one. */
  boolean fit(Pod pod) {
    Optional<Node> node = nodes.stream().filter(each -> takes(each, pod)).findFirst();
    node.ifPresent(found -> requireNonNull(pods.get(found)).add(pod));
    return node.isPresent();
  }

  boolean takes(Node node, Pod pod) {
    return hasRoom(node, pod)
        && selects(pod, node)
        && tolerates(pod, node)
        && suitsNeighbours(pod, node);
  }

  static Map<String, BigDecimal> requests(Pod pod) {
    Map<String, BigDecimal> sums = new HashMap<>(Map.of("pods", BigDecimal.ONE));
    for (Container container : pod.getSpec().getContainers()) {
      ResourceRequirements resources =
          requireNonNullElse(container.getResources(), new ResourceRequirements());
      Map<String, Quantity> own = new HashMap<>(Fields.map(resources.getLimits()));
      own.putAll(Fields.map(resources.getRequests()));
      own.forEach((name, amount) -> sums.merge(name, amount.getNumericalAmount(), BigDecimal::add));
    }
    return sums;
  }

  static List<NodeSelectorTerm> terms(Pod pod) {
    return Optional.ofNullable(pod.getSpec().getAffinity())
        .map(Affinity::getNodeAffinity)
        .map(NodeAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)
        .map(NodeSelector::getNodeSelectorTerms)
        .orElse(List.of());
  }

  private boolean hasRoom(Node node, Pod pod) {
    Map<String, BigDecimal> asked = requests(pod);
    for (Pod other : pods.getOrDefault(node, List.of())) {
      requests(other)
          .forEach((name, amount) -> asked.computeIfPresent(name, (same, sum) -> sum.add(amount)));
    }
    Map<String, Quantity> has = Fields.map(node.getStatus().getAllocatable());
    return asked.entrySet().stream()
        .allMatch(
            each ->
                each.getValue()
                        .compareTo(
                            has.getOrDefault(each.getKey(), new Quantity("0")).getNumericalAmount())
                    <= 0);
  }

  private static boolean selects(Pod pod, Node node) {
    Map<String, String> labels = labels(node);
    Map<String, String> fields = Map.of("metadata.name", node.getMetadata().getName());
    return labels.entrySet().containsAll(Fields.map(pod.getSpec().getNodeSelector()).entrySet())
        && (terms(pod).isEmpty()
            || terms(pod).stream()
                .anyMatch(
                    term ->
                        allHold(term.getMatchExpressions(), labels)
                            && allHold(term.getMatchFields(), fields)));
  }

  private static boolean allHold(
      @Nullable List<NodeSelectorRequirement> requirements, Map<String, String> labels) {
    return Fields.list(requirements).stream()
        .allMatch(
            each -> {
              String value = labels.get(each.getKey());
              boolean listed = value != null && Fields.list(each.getValues()).contains(value);
              return switch (each.getOperator()) {
                case "In" -> listed;
                case "NotIn" -> !listed;
                case "Exists" -> value != null;
                case "DoesNotExist" -> value == null;
                default -> false;
              };
            });
  }

  private static boolean tolerates(Pod pod, Node node) {
    return !Boolean.TRUE.equals(node.getSpec().getUnschedulable())
        && Fields.list(node.getSpec().getTaints()).stream()
            .allMatch(
                taint ->
                    taint.getEffect().equals("PreferNoSchedule")
                        || Fields.list(pod.getSpec().getTolerations()).stream()
                            .anyMatch(each -> covers(each, taint)));
  }

  private static boolean covers(Toleration toleration, Taint taint) {
    return List.of("", taint.getKey()).contains(Fields.text(toleration.getKey()))
        && List.of("", taint.getEffect()).contains(Fields.text(toleration.getEffect()))
        && ("Exists".equals(toleration.getOperator())
            || Fields.text(toleration.getValue()).equals(Fields.text(taint.getValue())));
  }

  /** The first of some pods that want each other may go to any domain. */
  private boolean suitsNeighbours(Pod pod, Node node) {
    Affinity affinity = requireNonNullElse(pod.getSpec().getAffinity(), new Affinity());
    List<PodAffinityTerm> near =
        affinity.getPodAffinity() == null
            ? List.of()
            : Fields.list(
                affinity.getPodAffinity().getRequiredDuringSchedulingIgnoredDuringExecution());
    List<PodAffinityTerm> apart =
        affinity.getPodAntiAffinity() == null
            ? List.of()
            : Fields.list(
                affinity.getPodAntiAffinity().getRequiredDuringSchedulingIgnoredDuringExecution());
    return apart.stream()
            .noneMatch(term -> domains(term).contains(labels(node).get(term.getTopologyKey())))
        && near.stream()
            .allMatch(
                term -> {
                  String own = labels(node).get(term.getTopologyKey());
                  Set<String> taken = domains(term);
                  return own != null
                      && (taken.isEmpty() ? matches(term, pod) : taken.contains(own));
                });
  }

  private Set<String> domains(PodAffinityTerm term) {
    return nodes.stream()
        .filter(node -> requireNonNull(pods.get(node)).stream().anyMatch(pod -> matches(term, pod)))
        .flatMap(node -> Stream.ofNullable(labels(node).get(term.getTopologyKey())))
        .collect(Collectors.toCollection(HashSet::new));
  }

  private static boolean matches(PodAffinityTerm term, Pod pod) {
    return term.getLabelSelector() != null
        && labels(pod)
            .entrySet()
            .containsAll(Fields.map(term.getLabelSelector().getMatchLabels()).entrySet());
  }

  private static Map<String, String> labels(HasMetadata object) {
    return Fields.map(object.getMetadata().getLabels());
  }
}
