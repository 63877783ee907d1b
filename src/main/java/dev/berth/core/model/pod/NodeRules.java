package dev.berth.core.model.pod;

import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.cluster.Taint;
import dev.berth.core.model.cluster.Toleration;
import java.util.List;

/** Which nodes a pod accepts, whatever else runs there. */
public record NodeRules(Selector selector, List<NodeTerm> affinity, List<Toleration> tolerations) {
  public static final NodeRules NONE = new NodeRules(Selector.ALL, List.of(), List.of());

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
}
