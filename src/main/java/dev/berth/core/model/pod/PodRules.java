package dev.berth.core.model.pod;

import java.util.List;

/** What a pod requires of the pods around it. */
public record PodRules(List<PodTerm> affinity, List<PodTerm> antiAffinity, List<Spread> spread) {
  public static final PodRules NONE = new PodRules(List.of(), List.of(), List.of());
}
