package dev.berth.core.commands;

import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a pod is released to, and what it costs there.
 *
 * @param node null if another scheduler chooses it
 * @param groups the id of one shared GPU for each device of its share
 * @param gpuMib the size of the node's GPUs
 * @param fixed whether the pod is never to be evicted
 */
public record Placement(
    @Nullable String node, List<String> groups, long gpuMib, List<Charge> charges, boolean fixed) {
  public static Placement of(Usage usage, long gpuMib) {
    return new Placement(
        usage.node(), usage.groups(), gpuMib, usage.charges(), usage.holder().policy().fixed());
  }
}
