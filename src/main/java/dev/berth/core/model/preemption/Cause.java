package dev.berth.core.model.preemption;

import java.util.Optional;
import java.util.stream.Stream;

/** What gives a waiter the right to evict a victim. The labels are public names. */
public enum Cause {
  RECLAIM("Reclaim", "it runs on lent GPUs, and a workload within its guarantee needs them"),
  FAIR_SHARE(
      "FairShare",
      "it runs beyond its budget's share, and a workload within its own share needs the GPUs"),
  PRIORITY("Priority", "a workload of higher priority in its namespace needs the GPUs"),
  TURN("Turn", "it has had its turn on spare GPUs, and a namespace that has used less needs them"),
  OVERRUN(
      "Overrun", "it is past its berth.dev/run-time, and its node is held for another workload"),
  MOVE(
      "Move",
      "it is movable, and a larger workload needs its place; room is kept for its successor");

  private final String label;
  private final String words;

  Cause(String label, String words) {
    this.label = label;
    this.words = words;
  }

  public static Optional<Cause> of(String label) {
    return Stream.of(values()).filter(cause -> cause.label.equals(label)).findAny();
  }

  public String label() {
    return label;
  }

  /** What a victim is told. It names no other tenant. */
  public String message() {
    return label + ": " + words;
  }
}
