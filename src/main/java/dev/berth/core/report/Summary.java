package dev.berth.core.report;

import java.time.Duration;
import java.util.List;
import java.util.Map;

/** The scheduler's state in numbers, for gauges. */
public record Summary(
    Map<String, Long> waitingByReason,
    int attemptsInFlight,
    int openBindRequests,
    int alteredPods,
    int suspectBudgets,
    int podsWithIgnoredRequests,
    Map<String, Long> holdsByKind,
    Map<String, ClassUnits> classes,
    List<Overview.Pool> pools,
    List<Overview.Budget> budgets,
    Map<String, Long> preemptionsByPhase,
    Map<String, Long> unhealthyGpusByNode,
    Duration oldestWait,
    Scaling scaling) {
  /**
   * What Berth asks of a node autoscaler.
   *
   * @param gpus what the placeholders ask for
   * @param failing the placeholders and nodes whose latest write failed
   */
  public record Scaling(long placeholders, long gpus, long keptNodes, long failing) {
    public static final Scaling NONE = new Scaling(0, 0, 0, 0);
  }

  /**
   * The GPUs of one class.
   *
   * @param capacity what the nodes that serve it have
   * @param bound what claims hold
   * @param waiting what pending and lost claims ask for
   */
  public record ClassUnits(long capacity, long bound, long lost, long waiting) {}
}
