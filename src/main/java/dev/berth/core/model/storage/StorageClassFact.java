package dev.berth.core.model.storage;

import dev.berth.core.model.Fact;
import dev.berth.core.model.cluster.NodeTerm;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A StorageClass.
 *
 * @param waitsForPod whether its claims are bound only once a pod has a node
 * @param reach the nodes for which it can make a volume
 * @param defaultSince when it was made, if claims that name no class get it
 */
public record StorageClassFact(
    String uid,
    String name,
    boolean waitsForPod,
    String provisioner,
    List<NodeTerm> reach,
    @Nullable Instant defaultSince)
    implements Fact {
  /** Whether it makes volumes, and not only matches those that exist. */
  public boolean provisions() {
    return !provisioner.equals("kubernetes.io/no-provisioner");
  }
}
