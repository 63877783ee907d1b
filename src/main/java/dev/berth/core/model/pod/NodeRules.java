package dev.berth.core.model.pod;

import dev.berth.core.model.Requirement;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.cluster.Taint;
import dev.berth.core.model.cluster.Toleration;
import java.util.List;

/** Which nodes a pod accepts, whatever else runs there. */
public record NodeRules(Selector selector, List<NodeTerm> affinity, List<Toleration> tolerations) {
  public static final NodeRules NONE = new NodeRules(Selector.ALL, List.of(), List.of());

  /** Each volume can multiply the terms. Leaving some out only narrows the choice. */
  private static final int MAX_TERMS = 100;

  public boolean selects(NodeFact node) {
    return selector.matches(node.labels()) && NodeTerm.anyMatch(affinity, node);
  }

  public boolean tolerates(NodeFact node) {
    for (Taint taint : node.taints()) {
      if (!taint.toleratedBy(tolerations)) {
        return false;
      }
    }
    return true;
  }

  /** These rules, for nodes that also match one of some terms. No terms add nothing. */
  public NodeRules and(List<NodeTerm> alternatives) {
    if (alternatives.isEmpty()) {
      return this;
    }
    List<NodeTerm> both =
        affinity.isEmpty()
            ? alternatives
            : affinity.stream()
                .flatMap(own -> alternatives.stream().map(own::and))
                .distinct()
                .limit(MAX_TERMS)
                .toList();
    return new NodeRules(selector, both, tolerations);
  }

  /** These rules, for nodes that also meet some requirements. */
  public NodeRules requiring(List<Requirement> more) {
    return more.isEmpty() ? this : and(List.of(new NodeTerm(more, List.of())));
  }
}
