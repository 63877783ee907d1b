package dev.berth.core.placement;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.PodFact;
import dev.berth.core.facts.WorkloadFact;
import dev.berth.core.fit.Cluster;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.Usage;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Charges a Workload whole from its first released pod. Otherwise two Workloads could each take
 * half a budget and wait for the other for ever. What its unreleased pods will cost is its
 * <i>rest</i>.
 */
final class WorkloadCharges {
  /** What releasing a pod costs, and what the ledger already holds towards that. */
  record Bill(List<Charge> charges, List<Charge> credit) {}

  /** How many pods of each set are still to come, and where the oldest released one is. */
  private record Standing(
      WorkloadFact workload, Map<String, Integer> missing, @Nullable PodState first) {}

  private final Workloads workloads;
  private final PodUsages usages;
  private final Ledger ledger;
  private final Changes changes;
  private final Map<Key, Standing> standings = new HashMap<>();

  WorkloadCharges(Workloads workloads, PodUsages usages, Cluster cluster) {
    this.workloads = workloads;
    this.usages = usages;
    ledger = cluster.ledger();
    changes = cluster.changes();
  }

  /** Holds a Workload's rest against its tenant, while any of its pods is charged. */
  void update(Key key) {
    WorkloadFact workload = workloads.get(key);
    Standing standing = workload == null ? null : standing(workload);
    if (standing != null && !standings.containsKey(key)) {
      changes.changed(Changes.Topic.BUDGETS);
    }
    standings.compute(key, (unused, old) -> standing);
    List<Charge> rest = standing == null ? List.of() : heldRest(standing);
    ledger.hold("workload/" + key, rest.isEmpty() ? null : Usage.ofTenant(key.namespace(), rest));
  }

  boolean awaitsPodGroup(PodFact pod) {
    return workloads.awaitsPodGroup(pod);
  }

  /**
   * The bill for releasing a pod.
   *
   * @param price what a demand would cost where that pod goes
   */
  Bill bill(PodFact pod, Function<Demand, List<Charge>> price) {
    Key key = Workloads.keyOf(pod);
    Standing standing = key == null ? null : standings.get(key);
    List<Charge> own = price.apply(pod.demand());
    if (standing == null) {
      return new Bill(own, List.of());
    }
    PodState first = standing.first();
    Map<String, Integer> after = new HashMap<>(standing.missing());
    after.computeIfPresent(Workloads.setOf(pod), (set, missing) -> Math.max(0, missing - 1));
    List<Charge> rest =
        rest(
            standing.workload(),
            after,
            first == null ? pod : first.fact,
            first == null ? price : priceBeside(first));
    return new Bill(
        Charge.merged(Stream.concat(own.stream(), rest.stream())),
        heldRest(standing).stream().map(charge -> charge.times(-1)).toList());
  }

  private Standing standing(WorkloadFact workload) {
    Map<String, Integer> missing = new HashMap<>();
    PodState first = null;
    for (WorkloadFact.PodSet set : workload.sets()) {
      NavigableSet<PodState> released = workloads.released(workload.podsKey(), set.name());
      missing.put(set.name(), Math.max(0, set.needed() - released.size()));
      first = first == null && !released.isEmpty() ? released.first() : first;
    }
    return new Standing(workload, missing, first);
  }

  private List<Charge> heldRest(Standing standing) {
    PodState first = standing.first();
    return first == null
        ? List.of()
        : rest(standing.workload(), standing.missing(), first.fact, priceBeside(first));
  }

  /**
   * Kueue gives a set one kind of node, so the rest is priced as if it went beside the first pod.
   */
  private Function<Demand, List<Charge>> priceBeside(PodState first) {
    String node = first.chargedOn;
    return demand ->
        node == null
            ? usages.charges(demand, 1, resource -> List.of())
            : usages.charges(demand, node);
  }

  private static List<Charge> rest(
      WorkloadFact workload,
      Map<String, Integer> missing,
      PodFact like,
      Function<Demand, List<Charge>> price) {
    return Charge.merged(
        workload.sets().stream()
            .flatMap(
                set ->
                    price.apply(requireNonNullElse(set.demand(), like.demand())).stream()
                        .map(charge -> charge.times(missing.getOrDefault(set.name(), 0)))));
  }
}
