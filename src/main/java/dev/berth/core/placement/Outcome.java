package dev.berth.core.placement;

/** How a command ended. Every command that has an attempt gets exactly one. */
public sealed interface Outcome {
  long attempt();

  record Prepared(long attempt) implements Outcome {}

  /** A group's GPU could not be reserved. */
  record NotReserved(long attempt, String group, String cause) implements Outcome {}

  record Released(long attempt) implements Outcome {}

  /** The pod has changed or gone since the decision, which no longer applies. */
  record Outdated(long attempt) implements Outcome {}

  /** A write for this pod failed, and is known not to have taken effect. */
  record Failed(long attempt, String cause) implements Outcome {}

  record RolledBack(long attempt) implements Outcome {}
}
