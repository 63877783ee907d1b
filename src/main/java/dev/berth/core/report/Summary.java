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
    Duration oldestWait) {
  /**
   * The GPUs of one class.
   *
   * @param capacity what the nodes that serve it have
   * @param bound what claims hold
   * @param waiting what pending and lost claims ask for
   */
  public record ClassUnits(long capacity, long bound, long lost, long waiting) {}
}
