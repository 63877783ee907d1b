package dev.berth.core.autoscaling;

import dev.berth.core.filter.FilterFailure;
import dev.berth.core.filter.NodeFilter;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Resources;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.pods.Pods;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The nodes with GPUs that no pod uses, and so that an autoscaler takes for free, at one moment.
 */
final class UnusedGpus {
  /** The failures that a node's pods cause, and that an empty node of its kind would not have. */
  private static final Set<FilterFailure.Kind> BY_OTHER_PODS =
      EnumSet.of(
          FilterFailure.Kind.ANTI_AFFINITY,
          FilterFailure.Kind.SPREAD,
          FilterFailure.Kind.PORT,
          FilterFailure.Kind.ATTACH_LIMIT);

  private record Asked(Resources needs, NodeRules rules) {}

  private final Planners planners;
  private final Pods pods;
  private final Set<String> kept;
  private final List<NodeState> nodes;
  private final Map<Asked, List<NodeState>> seeming = new HashMap<>();

  UnusedGpus(Planners planners, Pods pods, Set<String> kept) {
    this.planners = planners;
    this.pods = pods;
    this.kept = kept;
    Set<String> resources = planners.cluster().pricing().gpuResources();
    nodes =
        planners.cluster().nodes().stream()
            .filter(node -> resources.stream().anyMatch(resource -> unused(node, resource) > 0))
            .sorted(NodeState.BY_NAME)
            .toList();
  }

  /** By name. */
  List<NodeState> nodes() {
    return nodes;
  }

  boolean isKept(NodeState node) {
    return kept.contains(node.name());
  }

  /** Those on which an autoscaler would fit a placeholder. */
  List<NodeState> seemToFit(Resources needs, NodeRules rules) {
    return seeming.computeIfAbsent(
        new Asked(needs, rules),
        asked ->
            nodes.stream()
                .filter(
                    node ->
                        needs.amounts().entrySet().stream()
                            .allMatch(each -> seemsFree(node, each.getKey(), each.getValue())))
                .filter(
                    node ->
                        node.node().ready()
                            && rules.selects(node.node())
                            && rules.tolerates(node.node()))
                .toList());
  }

  /** Whether a node is at work, and only the pods there keep this one away. */
  boolean isCrowded(NodeState node, PodFact pod) {
    Demand demand = pod.demand();
    return !(demand.podRules().requiresNothing()
            && demand.hostPorts().isEmpty()
            && demand.volumeClaims().isEmpty())
        && !pods.chargedOn(node.name()).isEmpty()
        && new NodeFilter(pod, planners.cluster()).check(node) instanceof FilterFailure failure
        && BY_OTHER_PODS.contains(failure.kind());
  }

  /**
   * Those of a gang's bundles that Berth could place on some nodes, each node taking the last that
   * are left.
   */
  List<Bundle> fitting(List<Bundle> bundles, List<NodeState> among) {
    List<Bundle> left = new ArrayList<>(bundles);
    List<Bundle> fitted = new ArrayList<>();
    try (Simulation simulation = Simulation.withoutBudgets(planners.cluster())) {
      for (NodeState node : among) {
        Set<Object> refused = new HashSet<>();
        for (int i = left.size() - 1; i >= 0; i--) {
          Bundle bundle = left.get(i);
          Object kind = List.of(bundle.constraints, bundle.pods.get(0).demand().requests());
          boolean fits = !refused.contains(kind) && place(simulation, bundle, node);
          if (fits) {
            fitted.add(left.remove(i));
          }
          if (!fits || !bundle.constraints.apart().isEmpty()) {
            refused.add(kind);
          }
        }
      }
    }
    return fitted;
  }

  private boolean place(Simulation simulation, Bundle bundle, NodeState node) {
    if (!bundle.constraints.rules().selects(node.node())
        || (bundle.goal != null
            && planners.topology().missingLabel(node.node(), bundle.goal).isPresent())) {
      return false;
    }
    int mark = simulation.mark();
    for (PodFact pod : bundle.pods) {
      if (!(planners.forPod(pod).planNode(simulation, List.of(node)) instanceof Plan plan)) {
        simulation.backTo(mark);
        return false;
      }
      simulation.add(
          Usage.planned(
              "scale-up/" + simulation.mark(),
              pod.holder(),
              pod.demand(),
              node.name(),
              plan.only().groups(),
              List.of()));
    }
    return true;
  }

  /** The CPUs and memory of vacant slots seem free too, and are not worth telling apart. */
  private boolean seemsFree(NodeState node, String resource, long amount) {
    return planners.cluster().pricing().isGpu(resource)
        ? unused(node, resource) >= amount
        : isKept(node) || node.free(resource) >= amount;
  }

  private long unused(NodeState node, String resource) {
    if (!isKept(node)) {
      return node.free(resource);
    }
    long shared = resource.equals(Resources.GPU) ? node.devices().sharedGpus().size() : 0;
    return node.allocatable(resource)
        - shared
        - pods.chargedOn(node.name()).stream()
            .mapToLong(pod -> pod.fact().demand().requests().get(resource))
            .sum();
  }
}
