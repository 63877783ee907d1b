package dev.berth.core.placement;

import dev.berth.core.claims.ClaimBook;
import dev.berth.core.fit.Cluster;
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
    Workloads workloads,
    WorkloadCharges workloadCharges,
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
    WorkloadCharges workloadCharges = new WorkloadCharges(workloads, holdings, cluster.ledger());
    return new Parts(
        rules,
        cluster,
        holdings,
        new Chooser(cluster, rules, policy, workloadCharges, groupIds),
        new Waiters(cluster),
        timers,
        new Notices(out, clock),
        new Rosters(rules),
        new Avoidance(cluster.bars(), rules, timers),
        new ClaimBook(cluster.ledger(), cluster.classes()),
        new Users(),
        workloads,
        workloadCharges,
        out);
  }
}
