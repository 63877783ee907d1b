package dev.berth.core.facts;

/** A pod's phase. Succeeded and Failed are the same to Berth. */
public enum Phase {
  PENDING,
  RUNNING,
  FINISHED
}
