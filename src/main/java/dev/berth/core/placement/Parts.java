package dev.berth.core.placement;

import dev.berth.core.claims.ClaimCache;
import dev.berth.core.fit.Cluster;
import dev.berth.core.gangs.PodSets;
import dev.berth.core.gangs.Site;
import dev.berth.core.packing.Packer;
import dev.berth.core.packing.Policy;
import java.time.InstantSource;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** What the pieces of placement share. */
record Parts(
    SchedulerConfig rules,
    Cluster cluster,
    PodUsages usages,
    PodPlanner podPlanner,
    SchedulingQueue waiters,
    Timers timers,
    Conditions conditions,
    Rosters rosters,
    BackoffTimers backoffTimers,
    ClaimCache cache,
    ClaimUsers users,
    Prepaid prepaid,
    ResourceQuotas quotas,
    Workloads workloads,
    WorkloadCharges workloadCharges,
    Gangs gangs,
    Holds holds,
    HistogramUpdates learning,
    GpuOperator gpuOperator,
    Supplier<String> groupIds,
    Consumer<Command> out) {

  static Parts of(
      SchedulerConfig rules,
      Policy policy,
      InstantSource clock,
      Supplier<String> groupIds,
      Consumer<Command> out) {
    Cluster cluster = Cluster.empty(rules.reservationCost());
    Timers timers = new Timers(clock);
    PodUsages usages = new PodUsages(rules, cluster);
    Workloads workloads = new Workloads();
    WorkloadCharges workloadCharges = new WorkloadCharges(workloads, usages, cluster);
    Packer packer = new Packer(policy, cluster);
    Conditions conditions = new Conditions(out, clock);
    Rosters rosters = new Rosters(rules);
    ClaimCache cache = new ClaimCache(cluster.ledger(), cluster.classes());
    ClaimUsers users = new ClaimUsers();
    cluster.ledger().budgets().setDefault(rules.defaultBudget());
    return new Parts(
        rules,
        cluster,
        usages,
        new PodPlanner(cluster, rules, packer, workloadCharges, groupIds),
        new SchedulingQueue(cluster),
        timers,
        conditions,
        rosters,
        new BackoffTimers(cluster.backoff(), rules, timers),
        cache,
        users,
        new Prepaid(users, cache),
        new ResourceQuotas(),
        workloads,
        workloadCharges,
        new Gangs(key -> new Slots(key, cluster.ledger(), usages, rosters), timers, conditions),
        new Holds(cluster, timers, rules.holdAfter()),
        new HistogramUpdates(packer, timers, out),
        new GpuOperator(),
        groupIds,
        out);
  }

  Site site(Gang gang) {
    return new Site(
        cluster,
        rules.topology(),
        rules.limitsMemory(),
        cluster.ledger().budgets().quota(gang.key.namespace()),
        usages::charges,
        groupIds);
  }

  /** What a gang's pods and owner ask for now. It must have a pod that is staying. */
  PodSets.Reading shapeOf(Gang gang) {
    return PodSets.of(
        rules.topology(),
        gangs.owner(gang),
        gang.staying().stream().map(PodState::decidedOn).toList());
  }
}
