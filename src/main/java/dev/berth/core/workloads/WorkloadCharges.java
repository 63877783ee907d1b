package dev.berth.core.workloads;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.gang.WorkloadFact;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Billing;
import dev.berth.core.pods.PodState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Charges a Workload whole from its first released pod. Otherwise two Workloads could each take
 * half a budget and wait for the other for ever. What its unreleased pods will cost is its
 * <i>rest</i>.
 */
public final class WorkloadCharges implements Billing {

  /** How many pods of each set are still to come, and where the oldest released one is. */
  private record Standing(
      WorkloadFact workload, Map<String, Integer> missing, @Nullable PodState first) {}

  private final WorkloadCache workloads;
  private final Cluster cluster;
  private final Map<Key, Standing> standings = new HashMap<>();

  public WorkloadCharges(WorkloadCache workloads, Cluster cluster) {
    this.workloads = workloads;
    this.cluster = cluster;
  }

  /**
   * Charges a Workload's rest to its tenant, while any of its pods is charged. Its other pods may
   * become cheaper by any change until then.
   */
  public void update(Key key, Consumer<PodState> cheaper) {
    WorkloadFact workload = workloads.get(key);
    Standing standing = workload == null ? null : standing(workload);
    String id = "workload/" + key;
    if (!Objects.equals(standing, standings.get(key)) && cluster.ledger().usage(id) == null) {
      workloads.podsBySet(key).values().forEach(pods -> pods.forEach(cheaper));
    }
    standings.compute(key, (unused, old) -> standing);
    List<Charge> rest = standing == null ? List.of() : chargedRest(standing);
    Holder holder = Holder.of(new Ref(ObjectKind.WORKLOAD, id, key));
    cluster.ledger().replace(id, rest.isEmpty() ? null : Usage.onBudgets(id, holder, rest));
  }

  @Override
  public boolean awaitsPodGroup(PodFact pod) {
    return workloads.awaitsPodGroup(pod);
  }

  @Override
  public Bill bill(PodFact pod, Function<Demand, List<Charge>> price) {
    Key key = pod.workload();
    Standing standing = key == null ? null : standings.get(key);
    List<Charge> own = price.apply(pod.demand());
    if (standing == null) {
      return new Bill(own, List.of());
    }
    PodState first = standing.first();
    Map<String, Integer> after = new HashMap<>(standing.missing());
    after.computeIfPresent(WorkloadCache.setOf(pod), (set, missing) -> Math.max(0, missing - 1));
    List<Charge> rest =
        rest(
            standing.workload(),
            after,
            first == null ? pod : first.fact(),
            first == null ? price : priceBeside(first));
    return new Bill(
        Charge.merged(Stream.concat(own.stream(), rest.stream())),
        chargedRest(standing).stream().map(charge -> charge.times(-1)).toList());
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

  private List<Charge> chargedRest(Standing standing) {
    PodState first = standing.first();
    return first == null
        ? List.of()
        : rest(standing.workload(), standing.missing(), first.fact(), priceBeside(first));
  }

  /**
   * Kueue gives a set one kind of node, so the rest is priced as if it went beside the first pod.
   */
  private Function<Demand, List<Charge>> priceBeside(PodState first) {
    String node = first.chargedOn();
    return demand ->
        node == null ? cluster.pricing().atMost(demand, 1) : cluster.pricing().onNode(demand, node);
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
