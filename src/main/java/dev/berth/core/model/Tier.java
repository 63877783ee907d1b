package dev.berth.core.model;

import java.util.stream.Stream;

/** How strong a claim on its GPUs a pod or a gang has, lowest first. */
public enum Tier {
  /** Beyond its budget's share. */
  SPARE("Spare"),
  /** Within the share, and beyond the guarantee. */
  FAIR("Fair"),
  /** Of a namespace that takes no part in fair sharing. */
  OUTSIDER(""),
  GUARANTEED("Guaranteed");

  private final String label;

  Tier(String label) {
    this.label = label;
  }

  public static Tier of(String label) {
    return Stream.of(values()).filter(tier -> tier.label.equals(label)).findAny().orElse(OUTSIDER);
  }

  /** Its public name; empty for an outsider. */
  public String label() {
    return label;
  }

  public boolean isBelow(Tier other) {
    return compareTo(other) < 0;
  }
}
