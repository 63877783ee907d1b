package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.Pricing;
import dev.berth.core.model.Resources;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.template.PodDefaults;
import dev.berth.core.model.template.PodTemplate;
import dev.berth.core.pods.PodDevices;
import dev.berth.core.topology.PodSets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Says which templates of an owner are part of its gang, and what admission will make of them. */
record Templates(PodDefaults defaults, Pricing pricing, PodDevices devices) {
  /**
   * The owner with only those templates, as their pods will be. The pods are the gang's, oldest
   * first.
   */
  OwnerFact admitted(OwnerFact owner, List<PodFact> pods) {
    PodFact sibling = pods.stream().filter(PodFact::awaitsRelease).findFirst().orElse(null);
    PodTemplate itsTemplate = sibling == null ? null : of(sibling, owner);
    PodFact automatic =
        pods.stream()
            .filter(pod -> requireNonNull(pod.gang()).automatic())
            .findFirst()
            .orElse(null);
    PodTemplate ofAutomatic = automatic == null ? null : of(automatic, owner);
    return owner.with(
        owner.parts().stream()
            .map(
                part -> {
                  PodTemplate template =
                      part.template() == null ? null : devices.resolve(part.template());
                  if (template == null
                      || !(template.asks()
                          || (ofAutomatic != null && joins(template, ofAutomatic)))) {
                    return part.with(null);
                  }
                  return part.with(
                      template.asking(
                          sibling == null || itsTemplate == null
                              ? defaults.like(
                                  template,
                                  Demand.taking(Resources.NONE, null, List.of()),
                                  template)
                              : defaults.like(template, sibling.demand(), itsTemplate)));
                })
            .toList());
  }

  /** Whether the webhook will put a template's pods into the gang, as it has those of another. */
  private boolean joins(PodTemplate template, PodTemplate other) {
    return template.pod().scheduling().scheduler().equals(other.pod().scheduling().scheduler())
        && !pricing.anywhere(template.pod().demand(), 1, null).isEmpty();
  }

  private @Nullable PodTemplate of(PodFact pod, OwnerFact owner) {
    OwnerFact.Part part = owner.part(PodSets.setOf(pod, owner));
    return part == null || part.template() == null ? null : devices.resolve(part.template());
  }
}
