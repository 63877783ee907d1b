package dev.berth.core.model.cluster;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/** The status that Berth publishes on a class or a budget. */
public sealed interface Report {
  List<Condition> conditions();

  /** A status condition. */
  record Condition(String type, boolean holds, String reason, String message, Instant since) {}

  record OfClass(long free, long maxFreePerNode, List<Condition> conditions) implements Report {}

  /** Amounts are Kubernetes quantities, under the keys of the budget's limits. */
  record OfBudget(
      Map<String, String> used, Map<String, String> remaining, List<Condition> conditions)
      implements Report {}
}
