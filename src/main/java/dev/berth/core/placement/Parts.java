package dev.berth.core.placement;

import dev.berth.core.claims.ClaimBook;
import dev.berth.core.fit.Cluster;
import dev.berth.core.gangs.Shapes;
import dev.berth.core.gangs.Site;
import dev.berth.core.packing.Packer;
import dev.berth.core.packing.Policy;
import java.time.InstantSource;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** What the pieces of placement share. */
record Parts(
    Rules rules,
    Cluster cluster,
    Holdings holdings,
    Chooser chooser,
    Waiters waiters,
    Timers timers,
    Notices notices,
    Rosters rosters,
    Avoidance avoidance,
    ClaimBook book,
    Users users,
    Prepaid prepaid,
    Quotas quotas,
    Workloads workloads,
    WorkloadCharges workloadCharges,
    Gangs gangs,
    Holds holds,
    Learning learning,
    GpuOperator gpuOperator,
    Supplier<String> groupIds,
    Consumer<Command> out) {

  static Parts of(
      Rules rules,
      Policy policy,
      InstantSource clock,
      Supplier<String> groupIds,
      Consumer<Command> out) {
    Cluster cluster = Cluster.empty(rules.reservationCost());
    Timers timers = new Timers(clock);
    Holdings holdings = new Holdings(rules, cluster);
    Workloads workloads = new Workloads();
    WorkloadCharges workloadCharges = new WorkloadCharges(workloads, holdings, cluster);
    Packer packer = new Packer(policy, cluster);
    Notices notices = new Notices(out, clock);
    Rosters rosters = new Rosters(rules);
    ClaimBook book = new ClaimBook(cluster.ledger(), cluster.classes());
    Users users = new Users();
    cluster.ledger().budgets().setDefault(rules.defaultBudget());
    return new Parts(
        rules,
        cluster,
        holdings,
        new Chooser(cluster, rules, packer, workloadCharges, groupIds),
        new Waiters(cluster),
        timers,
        notices,
        rosters,
        new Avoidance(cluster.bars(), rules, timers),
        book,
        users,
        new Prepaid(users, book),
        new Quotas(),
        workloads,
        workloadCharges,
        new Gangs(key -> new Slots(key, cluster.ledger(), holdings, rosters), timers, notices),
        new Holds(cluster, timers, rules.holdAfter()),
        new Learning(packer, timers, out),
        new GpuOperator(),
        groupIds,
        out);
  }

  Site site(Gang gang) {
    return new Site(
        cluster,
        rules.topology(),
        rules.limitsMemory(),
        cluster.ledger().budgets().chain(gang.key.namespace()),
        holdings::charges,
        groupIds);
  }

  /** What a gang's pods and owner ask for now. It must have a pod that is staying. */
  Shapes.Reading shapeOf(Gang gang) {
    return Shapes.of(
        rules.topology(),
        gangs.owner(gang),
        gang.staying().stream().map(Tracked::decidedOn).toList());
  }
}
