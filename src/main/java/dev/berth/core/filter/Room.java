package dev.berth.core.filter;

import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import java.util.List;

/**
 * A node that can take a pod.
 *
 * @param joinable its shared GPUs with room for the pod's share
 * @param openable how many new shared GPUs it could open for the pod
 */
public record Room(NodeState node, List<SharedGpu> joinable, long openable)
    implements FilterResult {}
