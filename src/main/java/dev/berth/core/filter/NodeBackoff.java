package dev.berth.core.filter;

import dev.berth.core.ledger.Changes;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Sums;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Nodes that Berth stays away from for a while, because something went wrong there. */
public final class NodeBackoff {
  private final Changes changes;
  private final Map<String, String> reservationFailures = new HashMap<>();

  /** Node, then the owner of a pod that the scheduler refused there, to a count. */
  private final Map<String, Map<String, Long>> refusals = new HashMap<>();

  private final Set<String> scalingPods = new HashSet<>();
  private long revision;

  NodeBackoff(Changes changes) {
    this.changes = changes;
  }

  /** Grows with each change to the nodes on which an unused GPU may be shared. */
  public long revision() {
    return revision;
  }

  /** Why no unused GPU of a node may be shared, if none may. */
  @Nullable String reservationFailure(String node) {
    return reservationFailures.get(node);
  }

  public void stopSharing(String node, String cause) {
    reservationFailures.put(node, cause);
    revision++;
  }

  public void resumeSharing(String node) {
    if (reservationFailures.remove(node) != null) {
      revision++;
      changes.opened(node);
    }
  }

  /** Whether the scheduler has lately refused any pod on a node. Others go there last. */
  public boolean latelyRefused(String node) {
    return refusals.containsKey(node);
  }

  /** Whether it refused a pod of this owner, whose next pod would fare no better. */
  boolean refused(String node, @Nullable Owner owner) {
    return owner != null && refusals.getOrDefault(node, Map.of()).containsKey(owner.uid());
  }

  public void addRefusal(String node, String owner) {
    Sums.add(refusals, node, owner, 1);
  }

  public void endRefusal(String node, String owner) {
    Sums.add(refusals, node, owner, -1);
    changes.opened(node);
  }

  /** Whether KAI is waiting for the autoscaler to add a node for sharers. */
  public boolean scalingUp() {
    return !scalingPods.isEmpty();
  }

  public void setScalingPod(String uid, boolean waits) {
    if (waits ? scalingPods.add(uid) : scalingPods.remove(uid)) {
      revision++;
      changes.changed(Changes.Topic.SCALING);
    }
  }
}
