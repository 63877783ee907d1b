package dev.berth.core.autoscaling;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.ClassAccount;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The GPUClasses whose nodes may be bought for some pods.
 *
 * @param left none if the pods reach no class
 * @param narrowed whether they could reach a class that is not among those
 * @param gpuMib the memory that a GPU is taken to have; zero if that is not known
 */
record ClassChoice(List<ClassSpec> left, boolean narrowed, long gpuMib) {
  /** All classes that the pods can run on, whatever the budgets say. */
  static ClassChoice of(Cluster cluster, Demand demand) {
    List<ClassSpec> reachable =
        cluster.classes().accounts().stream()
            .map(ClassAccount::spec)
            .filter(each -> offers(cluster, each, demand) && maySelect(demand.nodeRules(), each))
            .toList();
    Share share = demand.share();
    ClassSpec named =
        demand.className() == null ? null : cluster.classes().spec(demand.className());
    List<ClassSpec> suitable =
        reachable.stream()
            .filter(
                each ->
                    !each.terminating()
                        && (share == null || (each.unitSize() == Charge.WHOLE && !each.vgpu())))
            .toList();
    List<ClassSpec> large =
        suitable.stream()
            .filter(
                each ->
                    share == null || each.memoryMib() == 0 || each.memoryMib() >= share.memoryMib())
            .toList();
    List<ClassSpec> left =
        named != null
            ? List.of(named)
            : !large.isEmpty() ? large : !suitable.isEmpty() ? suitable : reachable;
    return new ClassChoice(
        left, named != null || left.size() < reachable.size(), gpuMib(cluster, demand, left));
  }

  ClassChoice only(Cluster cluster, Demand demand, List<ClassSpec> some) {
    return some.size() == left.size()
        ? this
        : new ClassChoice(some, true, gpuMib(cluster, demand, some));
  }

  /**
   * The rules, for the nodes of these classes alone. A class that selects all nodes rules out none.
   */
  NodeRules narrow(NodeRules rules) {
    return !narrowed || left.stream().anyMatch(each -> each.selector().requirements().isEmpty())
        ? rules
        : rules.and(
            left.stream()
                .map(each -> new NodeTerm(each.selector().requirements(), List.of()))
                .distinct()
                .toList());
  }

  /** What a shared GPU is claimed from, if no device plugin offers one. */
  Optional<ClassSpec.Dra> draForShares() {
    return left.stream().anyMatch(ClassSpec::hasPlugin)
        ? Optional.empty()
        : left.stream().findFirst().map(ClassSpec::dra);
  }

  private static boolean offers(Cluster cluster, ClassSpec gpuClass, Demand demand) {
    String resource = gpuClass.resource();
    if (demand.share() != null) {
      return resource.equals(Resources.GPU);
    }
    if (demand.ofContainers().get(resource) > 0) {
      return gpuClass.hasPlugin() || cluster.devices().providing(resource) != null;
    }
    return gpuClass.dra() != null && demand.requests().get(resource) > 0;
  }

  /**
   * Whether the rules allow the labels that the class selects. Nothing is known of a new node's
   * other labels.
   */
  private static boolean maySelect(NodeRules rules, ClassSpec gpuClass) {
    Predicate<Requirement> allows =
        own ->
            gpuClass.selector().requirements().stream()
                .filter(label -> label.key().equals(own.key()))
                .allMatch(label -> label.values().stream().anyMatch(own::accepts));
    return rules.selector().requirements().stream().allMatch(allows)
        && (rules.affinity().isEmpty()
            || rules.affinity().stream().anyMatch(term -> term.labels().stream().allMatch(allows)));
  }

  private static long gpuMib(Cluster cluster, Demand demand, List<ClassSpec> classes) {
    if (demand.share() == null || !demand.share().byMemory()) {
      return 0;
    }
    long stated = classes.stream().mapToLong(ClassSpec::memoryMib).max().orElse(0);
    return stated > 0
        ? stated
        : cluster.nodes().stream()
            .filter(
                node ->
                    node.devices().labels().memoryKnown()
                        && demand.nodeRules().selects(node.node()))
            .filter(
                node ->
                    classes.isEmpty()
                        || classes.stream().anyMatch(each -> each.selects(node.node())))
            .mapToLong(NodeState::gpuMib)
            .max()
            .orElse(0);
  }
}
