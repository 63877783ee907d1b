package dev.berth.core.model.pod;

import java.util.List;

/** What a pod requires of the pods around it, and what it only prefers. */
public record PodRules(
    List<PodTerm> affinity,
    List<PodTerm> antiAffinity,
    List<Spread> spread,
    Preferences preferences) {
  public static final PodRules NONE =
      new PodRules(List.of(), List.of(), List.of(), Preferences.NONE);

  public boolean requiresNothing() {
    return affinity.isEmpty() && antiAffinity.isEmpty() && spread.isEmpty();
  }
}
