package dev.berth.core.pods;

import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Blocker.OverLimit;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Index;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Guards releases onto GPUs that a claim or a gang's slot has already paid for. Such a release
 * costs nothing more, which is safe only while each earlier pod is still counted inside what paid
 * for it.
 */
public final class Prepaid {
  private final List<PodOwner> owners;
  private final Index<String, PodState> chargedByNamespace = new Index<>();

  Prepaid(List<PodOwner> owners) {
    this.owners = owners;
  }

  void podChanged(PodState pod) {
    chargedByNamespace.set(pod.ref().namespace(), pod, pod.chargedOn != null && !pod.writtenOff);
  }

  /**
   * Why no further such pod may be released, if none may. A limit that was merely lowered stops
   * nothing.
   *
   * @param charges all that the pod would cost by itself
   * @param earlier what is being granted together with it
   */
  public @Nullable WaitingCondition check(Quota quota, List<Charge> charges, List<Charge> earlier) {
    OverLimit over = quota.alreadyOver(charges, earlier).findFirst().orElse(null);
    if (over == null) {
      return null;
    }
    return chargedByNamespace.get(quota.chain().namespace()).stream()
        .filter(pod -> formerPayer(pod).isPresent())
        .min(Comparator.comparing(pod -> pod.ref().key()))
        .map(pod -> explain(pod, over))
        .orElse(null);
  }

  private WaitingCondition explain(PodState pod, OverLimit over) {
    return Reason.BUDGET.because(
        "%s still holds the GPUs of %s, and with it %s in budget %s is over its limit of %s"
            .formatted(
                pod.ref().phrase(),
                formerPayer(pod).orElseThrow(),
                over.key(),
                over.budget(),
                Quantities.ofGpus(over.limit())));
  }

  private Optional<String> formerPayer(PodState pod) {
    return owners.stream().flatMap(owner -> owner.formerPayer(pod).stream()).findFirst();
  }
}
