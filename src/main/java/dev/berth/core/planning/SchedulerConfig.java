package dev.berth.core.planning;

import dev.berth.core.dra.DeviceConfig;
import dev.berth.core.fairness.FairnessConfig;
import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Resources;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.topology.Topology;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.Set;

/**
 * The settings that decisions depend on.
 *
 * @param reservationCost what one reservation pod takes from its node
 * @param foreignSharers schedulers whose sharers Berth looks after, though it did not release them
 * @param limitsMemory whether sharers get a HAMi-core memory limit
 * @param refusedAfter how long the scheduler may refuse a pinned pod before Berth acts
 * @param avoidRefused how long a node is avoided after that
 * @param avoidFailed how long a node gets no new shared GPU after its first failed reservation
 * @param lossGrace how long a node may be down or short before its claims are moved
 * @param ungateDelay how long a Workload's pod is left to Kueue itself
 * @param holdAfter how long a large waiter waits before freed GPUs are kept for it
 * @param successorFor how long what a replica has freed is kept for the next
 * @param defaultBudget the limits of each namespace that has no budget
 * @param minShareMilli the least that a share of one GPU is charged
 */
public record SchedulerConfig(
    Set<String> gpuResources,
    String reservationNamespace,
    String scaleAdjustNamespace,
    Resources reservationCost,
    Set<String> foreignSharers,
    boolean limitsMemory,
    Duration refusedAfter,
    Duration avoidRefused,
    Duration avoidFailed,
    Duration lossGrace,
    Duration ungateDelay,
    Topology topology,
    Duration holdAfter,
    Duration successorFor,
    Map<String, String> defaultBudget,
    long minShareMilli,
    FairnessConfig fairness,
    DeviceConfig devices,
    AutoscalingConfig autoscaling,
    Role role) {
  /** Which of its two jobs a process does: placing pods, and carrying out BindRequests. */
  public enum Role {
    ALL,
    NO_BINDING,
    ONLY_BINDING
  }

  public Cluster newCluster(InstantSource clock) {
    Cluster cluster =
        Cluster.empty(
            reservationCost, gpuResources, minShareMilli, limitsMemory, fairness, devices, clock);
    cluster.ledger().budgets().setDefault(defaultBudget);
    return cluster;
  }

  public boolean isReservation(PodFact pod) {
    return pod.ref().namespace().equals(reservationNamespace) && !pod.sharing().groups().isEmpty();
  }
}
