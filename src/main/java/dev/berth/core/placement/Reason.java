package dev.berth.core.placement;

import dev.berth.core.facts.Notice;

/** The reasons of a {@code Waiting} condition. They are public names. */
public enum Reason {
  CAPACITY("Capacity"),
  NODE_AFFINITY("NodeAffinity"),
  NODE_REJECTED("NodeRejected"),
  VOLUME_NOT_READY("VolumeNotReady"),
  OTHER_GATES("OtherGates"),
  INVALID_REQUEST("InvalidRequest"),
  RESERVING("Reserving"),
  WRITE_FAILED("WriteFailed");

  private final String label;

  Reason(String label) {
    this.label = label;
  }

  public String label() {
    return label;
  }

  public Notice because(String message) {
    return new Notice(label, message);
  }
}
