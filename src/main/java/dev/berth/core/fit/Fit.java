package dev.berth.core.fit;

import dev.berth.core.facts.ClassSpec;
import dev.berth.core.facts.NodeFact;
import dev.berth.core.facts.NodeRules;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Taint;
import dev.berth.core.fit.Misfit.Kind;
import dev.berth.core.ledger.NodeAccount;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * All checks for one pod, on the cluster as it is now. A pin cannot be taken back, so they pass
 * only a node that the scheduler will accept.
 */
public final class Fit {
  private final PodFact pod;
  private final Cluster cluster;
  private final Predicate<NodeFact> mountable;
  private final CapacityCheck capacity;
  private final @Nullable ClassSpec gpuClass;

  // Built on first use: most waiting pods never get past capacity.
  private @Nullable AffinityCheck affinity;
  private List<SpreadCheck> spread = List.of();

  /**
   * Prepares the checks.
   *
   * @param limitsMemory whether sharers get a memory limit, for which a GPU's size must be known
   */
  public Fit(PodFact pod, Cluster cluster, Predicate<NodeFact> mountable, boolean limitsMemory) {
    this.pod = pod;
    this.cluster = cluster;
    this.mountable = mountable;
    String className = pod.demand().className();
    this.gpuClass = className == null ? null : cluster.classes().spec(className);
    this.capacity = new CapacityCheck(pod.demand(), cluster.bars(), limitsMemory);
  }

  /** The checks that depend on the pod's own labels come last, so that most refusals do not. */
  public Verdict check(NodeAccount node) {
    Misfit misfit = checkNode(node.node());
    if (misfit != null) {
      return misfit;
    }
    Verdict verdict = capacity.check(node);
    if (verdict instanceof Misfit) {
      return verdict;
    }
    if (cluster.bars().refused(node.name(), pod.controller())) {
      return Misfit.of(Kind.REFUSED);
    }
    misfit = checkNeighbours(node.node());
    return misfit != null ? misfit : capacity.leaving((Room) verdict, keptOn(node));
  }

  /** The checks that depend on nothing but the node and {@link Demand#ofNodeAlone}. */
  public Verdict checkAlone(NodeAccount node) {
    Misfit misfit = checkChoice(node.node());
    misfit = misfit != null ? misfit : checkHealth(node.node());
    return misfit != null ? misfit : capacity.check(node);
  }

  /** What this pod must leave free on a node for others that wait. */
  public Resources keptOn(NodeAccount node) {
    return cluster.kept().from(pod.uid(), pod.priority(), node.name());
  }

  /**
   * Checks a node on which a gang's slot already holds room for the pod. Affinity and spread were
   * judged for the gang as a whole, and need not hold for each part of it.
   *
   * @param excess what the pod asks for beyond its slot
   */
  public @Nullable Misfit checkSlot(NodeAccount node, Resources excess) {
    Misfit misfit = checkNode(node.node());
    if (misfit == null) {
      misfit = capacity.checkCovered(node, excess);
    }
    if (misfit == null && cluster.bars().refused(node.name(), pod.controller())) {
      misfit = Misfit.of(Kind.REFUSED);
    }
    return misfit != null ? misfit : new AffinityCheck(pod, cluster).checkApart(node.node());
  }

  /**
   * Checks a node for other requests than the pod's own, as when claims stand in for its GPUs.
   *
   * @param mustBeHealthy false where the pod is to go to its node even if that is cordoned
   */
  public @Nullable Misfit checkFor(NodeAccount node, Resources requests, boolean mustBeHealthy) {
    Misfit misfit = mustBeHealthy ? checkNode(node.node()) : null;
    if (misfit != null) {
      return misfit;
    }
    Verdict verdict =
        new CapacityCheck(pod.demand().requesting(requests), cluster.bars(), false).check(node);
    return verdict instanceof Misfit lack ? lack : checkNeighbours(node.node());
  }

  /** Whether a node has room, whatever else rules it out. */
  public boolean hasRoom(NodeAccount node) {
    return capacity.check(node) instanceof Room;
  }

  /** Whether a node would have room, if only the pod could go there. */
  public boolean hasRoomOutOfReach(NodeAccount node) {
    return checkHealth(node.node()) == null && hasRoom(node);
  }

  /** Whether a node chosen earlier, on which the pod already counts, is still a safe pin. */
  public boolean stillSuits(NodeAccount node) {
    return checkNode(node.node()) == null && capacity.checkCovered(node, Resources.NONE) == null;
  }

  private @Nullable Misfit checkNode(NodeFact node) {
    Misfit misfit = checkChoice(node);
    return misfit != null
        ? misfit
        : mountable.test(node) ? checkHealth(node) : Misfit.of(Kind.VOLUME);
  }

  private @Nullable Misfit checkChoice(NodeFact node) {
    if (!pod.demand().nodeRules().selects(node)) {
      return Misfit.of(Kind.NOT_SELECTED);
    }
    return gpuClass != null && !cluster.classes().matches(gpuClass, node.name())
        ? new Misfit(Kind.OTHER_CLASS, gpuClass.name())
        : null;
  }

  /** Whether the node is ready, and the pod tolerates its taints and any cordon. */
  public @Nullable Misfit checkHealth(NodeFact node) {
    NodeRules rules = pod.demand().nodeRules();
    if (!node.ready()) {
      return Misfit.of(Kind.NOT_READY);
    }
    if (node.cordoned() && !Taint.CORDON.toleratedBy(rules.tolerations())) {
      return Misfit.of(Kind.CORDONED);
    }
    return rules.tolerates(node) ? null : Misfit.of(Kind.TAINTED);
  }

  /** The rules that pods have about each other, as they stood at the first check. */
  public @Nullable Misfit checkNeighbours(NodeFact node) {
    if (affinity == null) {
      spread =
          pod.demand().podRules().spread().stream()
              .map(s -> new SpreadCheck(s, pod, cluster))
              .toList();
      affinity = new AffinityCheck(pod, cluster);
    }
    Misfit misfit = affinity.check(node);
    for (int i = 0; misfit == null && i < spread.size(); i++) {
      misfit = spread.get(i).check(node);
    }
    return misfit;
  }
}
