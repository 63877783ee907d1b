package dev.berth.core.model.template;

import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import java.util.List;
import java.util.Set;

/**
 * A workload's pod template.
 *
 * @param pod a gated pod as the template has it, before admission
 * @param asks whether it asks to be in a gang, and does not only request a device
 * @param declared for each container that runs beside the others, the resources that it has a
 *     request or a limit for
 * @param runtimeClass empty for none
 * @param claims the claims that each pod gets for itself. Their names are completed by the pod's
 *     index.
 */
public record PodTemplate(
    PodFact pod,
    boolean asks,
    List<Set<String>> declared,
    String runtimeClass,
    List<VolumeClaimFact> claims) {
  public PodTemplate asking(Demand demand) {
    return new PodTemplate(pod.as(pod.holder(), demand), asks, declared, runtimeClass, claims);
  }
}
