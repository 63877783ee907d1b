package dev.berth.core.model.cluster;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The status that Berth publishes on a class or a budget. */
public sealed interface Report {
  List<Condition> conditions();

  /** A status condition. */
  record Condition(String type, boolean holds, String reason, String message, Instant since) {}

  record OfClass(long free, long maxFreePerNode, List<Condition> conditions) implements Report {}

  /** Amounts are Kubernetes quantities, under the keys of the budget's limits. */
  record OfBudget(
      String summary,
      Map<String, String> used,
      Map<String, String> remaining,
      Map<String, Pool> pools,
      @Nullable GpuHours usage,
      List<Condition> conditions)
      implements Report {}

  /** A budget's share of one pool, and what runs in each tier there, in thousandths of a GPU. */
  record Pool(long share, long guaranteed, long fair, long spare) {}
}
