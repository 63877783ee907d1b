package dev.berth.core.model.pod;

/** A pod's phase. Succeeded and Failed are the same to Berth. */
public enum Phase {
  PENDING,
  RUNNING,
  FINISHED
}
