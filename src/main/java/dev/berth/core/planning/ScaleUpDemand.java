package dev.berth.core.planning;

import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.topology.PodSet;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What one waiter needs of new nodes.
 *
 * @param subject the pod, claim or GPUGang that its placeholders are named after
 * @param holder whose turn and budgets it has
 * @param quota those budgets, which follow a simulation
 * @param shownOn the uids of the pods and claims that say how its scale-up stands, and a gang's id
 * @param orders its claims that are not charged yet
 */
public record ScaleUpDemand(
    Ref subject,
    Holder holder,
    Quota quota,
    List<String> shownOn,
    List<Part> parts,
    List<ClaimFact> orders,
    Supplier<Progress> progress) {
  /** What has become of the waiter since this was made. */
  public enum Progress {
    WAITING,
    /** It has a node, and waits again if its release fails. */
    STARTING,
    DONE
  }

  /**
   * Pods that are alike but for their volumes. Claims are one pod that requests their GPUs.
   *
   * @param unpaid what the budgets have yet to be charged for each pod; null for nothing
   * @param set null unless they are a gang's
   * @param near the topology path of the set's other slots; empty if it has none
   */
  public record Part(
      List<PodFact> pods, @Nullable Demand unpaid, @Nullable PodSet set, List<String> near) {
    public static Part of(PodFact pod, @Nullable Demand unpaid) {
      return new Part(List.of(pod), unpaid, null, List.of());
    }

    public Demand demand() {
      return pods.get(0).demand();
    }
  }

  public boolean isGang() {
    return parts.get(0).set() != null;
  }
}
