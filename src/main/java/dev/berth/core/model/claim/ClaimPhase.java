package dev.berth.core.model.claim;

import java.util.stream.Stream;

/** A claim's phase. */
public enum ClaimPhase {
  /** No status has been written yet. */
  NEW(""),
  PENDING("Pending"),
  BOUND("Bound"),
  ATTACHED("Attached"),
  LOST("Lost");

  private final String label;

  ClaimPhase(String label) {
    this.label = label;
  }

  public static ClaimPhase of(String label) {
    return Stream.of(values()).filter(phase -> phase.label.equals(label)).findAny().orElse(NEW);
  }

  public String label() {
    return label;
  }

  /** Whether it takes units on its node. */
  public boolean bound() {
    return this == BOUND || this == ATTACHED;
  }

  /** Whether it counts against budgets. */
  public boolean charged() {
    return bound() || this == LOST;
  }
}
