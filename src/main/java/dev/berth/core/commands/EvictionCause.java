package dev.berth.core.commands;

import dev.berth.core.model.Key;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.NodeFact;
import org.jspecify.annotations.Nullable;

/** Why something of a user's is to be deleted. They are checked again, live, before it is. */
public sealed interface EvictionCause {
  /** The scheduler refuses the pod, and something will replace it. */
  record Refused() implements EvictionCause {}

  /**
   * The VMI or pod is pinned to a node that its claim leaves.
   *
   * @param node the node as it was judged; null if it is gone
   * @param onlyIfRestarted whether a VMI may go only if its VM will make another
   */
  record NodeUnusable(
      String name, @Nullable NodeFact node, @Nullable ClassSpec gpuClass, boolean onlyIfRestarted)
      implements EvictionCause {}

  /**
   * The pod of a gang is pinned to a host that has failed, or that its slot has left.
   *
   * @param node the node as it was judged; null if it is gone
   */
  record HostFailed(String name, @Nullable NodeFact node) implements EvictionCause {}

  /**
   * The pod's gang cannot start, since the release of another member is refused.
   *
   * @param released how many of its pods are to be deleted
   */
  record GangRefused(Ref member, int released) implements EvictionCause {}

  /** The pod names a ResourceClaim with this uid, and was released with another. */
  record ClaimReplaced(Key claim, String uid) implements EvictionCause {}

  /** The claim was made for a VMI that is final or gone. */
  record OwnerEnded(Ref vmi) implements EvictionCause {}
}
