package dev.berth.core.placement;

import dev.berth.core.claims.ClaimCache;
import dev.berth.core.claims.Index;
import dev.berth.core.facts.Charge;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.Ref;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.Quota;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The pods that were released onto GPUs that a claim or a gang's slot had already paid for. Such a
 * release costs nothing more, which is safe only while each earlier pod is still counted inside
 * what paid for it.
 */
final class Prepaid {
  private final ClaimUsers users;
  private final ClaimCache cache;
  private final Index<String, PodState> byNamespace = new Index<>();

  Prepaid(ClaimUsers users, ClaimCache cache) {
    this.users = users;
    this.cache = cache;
  }

  /** Takes in a pod's new state, or its end. */
  void setPod(PodState pod, boolean present) {
    byNamespace.set(
        pod.fact.ref().namespace(),
        pod,
        present && pod.chargedOn != null && (pod.user != null || pod.marks != null));
  }

  /**
   * Why no further such pod may be released, if none may. A limit that was merely lowered stops
   * nothing.
   *
   * @param charges all that the pod would cost by itself
   * @param earlier what is being granted together with it
   */
  @Nullable WaitingCondition refuse(Quota quota, List<Charge> charges, List<Charge> earlier) {
    return quota
        .exceeded(charges, earlier)
        .flatMap(
            limit ->
                byNamespace.get(quota.namespace()).stream()
                    .filter(this::isOutside)
                    .min(Comparator.comparing(pod -> pod.fact.ref().key()))
                    .map(
                        pod ->
                            Reason.BUDGET.because(
                                "%s still holds the GPUs of %s, and with it %s"
                                    .formatted(pod.fact.ref().phrase(), origin(pod), limit))))
        .orElse(null);
  }

  private boolean isOutside(PodState pod) {
    Ref user = pod.user;
    if (user == null) {
      return pod.gang == null || !pod.gang.slots.seated(pod);
    }
    return !users.live(user) || (users.hasClaims(pod.fact) && cache.usedBy(user.uid()).isEmpty());
  }

  private String origin(PodState pod) {
    Ref user = pod.user;
    return user == null
        ? "a slot that it has left"
        : users.live(user) ? "a claim that it has left" : "a VMI that has ended";
  }
}
