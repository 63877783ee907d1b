package dev.berth.core.gangs;

/** One slot of a gang, by its set and its rank. */
record SlotId(String set, int rank) {
  /** As a GPUPreemption names it. */
  @Override
  public String toString() {
    return set + "/" + rank;
  }
}
