package dev.berth.core.preemption;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fairness.Fairness;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Neighbours;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Tier;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.GpuModels;
import dev.berth.core.planning.Plan;
import dev.berth.core.planning.Planners;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Pods;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds free room for the successors of pods that are to be moved. It serves one search. */
final class Moves {
  /** The controllers that make a pod again. Whether a Job counts that as a failure is read live. */
  private static final Set<String> REPLACING =
      Set.of("ReplicaSet", "StatefulSet", "ReplicationController", "Job");

  private final Planners planners;
  private final Pods pods;
  private final Holder waiter;
  private final Map<String, Boolean> couldGo = new HashMap<>();

  Moves(Planners planners, Pods pods, Holder waiter) {
    this.planners = planners;
    this.pods = pods;
    this.waiter = waiter;
  }

  /**
   * Whether the pools that the waiter allows have as many free GPUs as it needs, in any pieces. No
   * move makes more.
   */
  boolean couldHelp() {
    Cluster cluster = planners.cluster();
    Map<String, Long> lacking = new HashMap<>(cluster.fairness().needs(waiter.uid()));
    for (String resource : cluster.pricing().gpuResources()) {
      for (NodeState node : cluster.nodes()) {
        long idle =
            node.devices().sharedGpus().stream()
                .mapToLong(gpu -> gpu.milliLeft(node.gpuMib()))
                .sum();
        lacking.computeIfPresent(
            cluster.fairness().pools().of(node.name(), resource),
            (pool, milli) ->
                milli
                    - idle
                    - Math.max(0, node.free(resource))
                        * cluster.classes().unitSize(node.name(), resource));
      }
    }
    return lacking.values().stream().anyMatch(milli -> milli <= 0);
  }

  /** Whether the pod would be made again, and there is room for one like it beside it. */
  boolean couldGo(Target target) {
    return couldGo.computeIfAbsent(
        target.ranked().id(),
        uid -> {
          PodState pod = pods.get(uid);
          Owner controller = pod == null ? null : pod.fact().controller();
          if (pod == null
              || controller == null
              || !REPLACING.contains(controller.kind())
              || pod.fact().gang() != null) {
            return false;
          }
          try (Simulation simulation = freeRoom()) {
            simulation.setResident(uid, null);
            return place(simulation, target) != null;
          }
        });
  }

  /**
   * By pod, where its successor goes once the waiter has its room. Null if one fits nowhere, or
   * together they hold more GPUs than the waiter asks for.
   */
  @Nullable Map<Ref, Usage> relocate(
      Simulation on, Candidate candidate, Plan room, List<Target> victims) {
    if (victims.isEmpty()
        || victims.stream().mapToLong(Target::cost).sum() > Charge.milli(room.charges())) {
      return null;
    }
    room.usages().forEach(on::add);
    Stream.ofNullable(candidate.asPod())
        .forEach(
            pod ->
                on.setResident(
                    pod.uid(), Neighbours.Resident.of(pod, requireNonNull(room.only().node()))));
    Map<Ref, Usage> moves = new LinkedHashMap<>();
    for (Target victim :
        victims.stream().sorted(Comparator.comparingLong(Target::cost).reversed()).toList()) {
      Usage usage;
      try (Simulation simulation = freeRoom()) {
        usage = place(simulation, victim);
      }
      if (usage == null) {
        return null;
      }
      on.add(usage);
      on.setResident(
          usage.id(),
          Neighbours.Resident.of(
              requireNonNull(pods.get(usage.id())).fact(), requireNonNull(usage.node())));
      moves.put(victim.unit().holder().ref(), usage);
    }
    return moves;
  }

  /** A successor costs what its pod did, and may use the waiter's hold and no other. */
  private Simulation freeRoom() {
    Cluster cluster = planners.cluster();
    return Simulation.withoutBudgets(
        cluster.with(cluster.held().without(waiter.uid()::equals).strict()));
  }

  private @Nullable Usage place(Simulation on, Target target) {
    Fairness fairness = on.cluster().fairness();
    PodFact pod = requireNonNull(pods.get(target.ranked().id())).fact();
    String resource = GpuModels.resourceOf(on.cluster(), pod.demand()).orElse(Resources.GPU);
    List<NodeState> pool =
        on.cluster().nodes().stream()
            .filter(
                node ->
                    target.unit().gpus().containsKey(fairness.pools().of(node.name(), resource)))
            .toList();
    return planners.forPod(pod).planNode(on, pool) instanceof Plan plan
            && fairness
                    .checkFor(pod.holder(), Tier.SPARE, List.of(target.ranked()))
                    .check(plan.charges())
                == null
        ? plan.only()
        : null;
  }
}
