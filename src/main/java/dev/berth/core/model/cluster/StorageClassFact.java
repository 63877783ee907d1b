package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import java.util.List;

/**
 * A StorageClass.
 *
 * @param waitsForPod whether its claims are bound only once a pod has a node
 * @param provisions whether it makes volumes, and not only matches those that exist
 * @param reach the nodes for which it can make one
 */
public record StorageClassFact(
    String uid, String name, boolean waitsForPod, boolean provisions, List<NodeTerm> reach)
    implements Fact {}
