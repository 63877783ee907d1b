package dev.berth.core.explain;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.BudgetChain;
import dev.berth.core.ledger.Limits;
import dev.berth.core.model.CrdInstalled;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.VmisKnown;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.core.model.cluster.Report;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.report.Overview;
import dev.berth.core.report.TenantStatus;
import dev.berth.core.report.TenantView;
import dev.berth.core.report.Totals;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works out what each tenant is told, and reads that back for somebody who sees only one namespace.
 */
public final class TenantViews {
  private TenantViews() {}

  /**
   * The facts that the views rest on. None if no namespace would have a view, which saves building
   * a ledger.
   */
  public static List<Fact> needed(List<Fact> facts, boolean defaultBudget) {
    boolean any =
        defaultBudget
            || facts.stream()
                .anyMatch(
                    fact ->
                        fact instanceof BudgetFact
                            || (fact instanceof PodSeen pod && pod.waiting() != null)
                            || (fact instanceof ClaimFact claim && claim.waiting() != null)
                            || (fact instanceof GangFact gang
                                && gang.record().condition() != null));
    return facts.stream()
        .filter(fact -> any && !(fact instanceof PodSeen seen && hasNoGpu(seen.pod())))
        .toList();
  }

  /** By namespace, for each that has a budget or a waiter. */
  public static Map<String, TenantView> of(ClusterSnapshot snapshot) {
    Cluster cluster = snapshot.scheduler.planners().cluster();
    List<WaitingList.Entry> queue =
        new WaitingList(snapshot)
            .all().stream()
                .filter(waiter -> !waiter.row().reason().equals(WaitingList.UNDECIDED.reason()))
                .toList();
    Map<String, List<WaitingList.Entry>> byTenant =
        queue.stream().collect(Collectors.groupingBy(waiter -> waiter.holder().tenant()));
    Set<String> listed =
        byTenant.values().stream()
            .flatMap(own -> own.stream().limit(TenantView.MAX_WAITERS))
            .map(waiter -> waiter.holder().uid())
            .collect(Collectors.toSet());
    Map<String, Integer> positions =
        new Rivals(cluster, queue).positions(waiter -> listed.contains(waiter.holder().uid()));
    StartTimes starts = new StartTimes(snapshot, queue);
    Map<String, TenantView> views = new TreeMap<>();
    for (String tenant :
        Stream.concat(
                cluster.budgets().names().stream().filter(cluster.neighbours()::hasNamespace),
                byTenant.keySet().stream())
            .distinct()
            .toList()) {
      List<WaitingList.Entry> own = byTenant.getOrDefault(tenant, List.of());
      views.put(
          tenant,
          view(
              cluster,
              tenant,
              own.size(),
              own.stream()
                  .limit(TenantView.MAX_WAITERS)
                  .map(
                      waiter ->
                          new TenantView.Waiter(
                              waiter.row().kind(),
                              waiter.row().name(),
                              requireNonNull(positions.get(waiter.holder().uid())),
                              waiter.row().reason(),
                              waiter.row().tier(),
                              starts.of(waiter.holder())))
                  .toList()));
    }
    return views;
  }

  /** The facts that somebody may read who has the role view in a namespace. */
  public static List<Fact> visibleIn(String namespace, List<Fact> facts) {
    return facts.stream()
        .filter(
            fact ->
                fact instanceof ClassFact
                    || fact instanceof VmisKnown
                    || fact instanceof CrdInstalled
                    || namespace.equals(namespaceOf(fact)))
        .toList();
  }

  /** From a snapshot of those facts. */
  public static TenantStatus status(ClusterSnapshot snapshot, String namespace) {
    Optional<TenantView> quota = stored(snapshot, namespace);
    List<TenantStatus.Waiter> waiting = new ArrayList<>();
    for (WaitingList.Entry entry : new WaitingList(snapshot).all()) {
      Overview.Wait row = entry.row();
      Optional<TenantView.Waiter> listed =
          quota.flatMap(view -> view.waiter(row.kind(), row.name()));
      waiting.add(
          new TenantStatus.Waiter(
              row.kind(),
              row.name(),
              row.created(),
              listed.map(TenantView.Waiter::position).orElse(null),
              listed.map(TenantView.Waiter::expectedStart).orElse(""),
              listed.map(TenantView.Waiter::tier).orElse(""),
              row.reason(),
              row.message()));
    }
    waiting.sort(
        Comparator.comparing(
            TenantStatus.Waiter::position,
            Comparator.nullsLast(Comparator.<Integer>naturalOrder())));
    return new TenantStatus(
        namespace,
        quota.orElse(null),
        waiting,
        snapshot
            .all(ClaimFact.class)
            .sorted(Comparator.comparing(claim -> claim.ref().key()))
            .map(Inventory::claim)
            .toList(),
        snapshot
            .all(ClassFact.class)
            .flatMap(
                each ->
                    each.shown() instanceof Report.OfClass shown
                        ? Stream.of(
                            new TenantStatus.Catalogued(
                                each.spec().name(), shown.free(), shown.maxFreePerNode()))
                        : Stream.empty())
            .sorted(Comparator.comparing(TenantStatus.Catalogued::name))
            .toList());
  }

  static Optional<TenantView> stored(ClusterSnapshot snapshot, String namespace) {
    return snapshot
        .all(TenantView.Stored.class)
        .filter(each -> each.key().equals(new Key(namespace, TenantView.NAME)))
        .map(TenantView.Stored::view)
        .findAny();
  }

  private static TenantView view(
      Cluster cluster, String tenant, int waiting, List<TenantView.Waiter> waiters) {
    BudgetChain chain = cluster.budgets().chain(tenant);
    Optional<Overview.Budget> own =
        chain.budgets().isEmpty()
            ? Optional.empty()
            : Optional.of(Totals.budget(chain, cluster.fairness()));
    return new TenantView(
        chain.fault() == null ? null : chain.fault().message(),
        Totals.gpus(cluster.budgets().charged(tenant).getOrDefault(Limits.TOTAL, 0L)),
        Totals.limitsWithParents(chain),
        own.map(Overview.Budget::shares).orElse(List.of()),
        own.filter(budget -> budget.name().equals(tenant))
            .map(Overview.Budget::gpuHours)
            .orElse(null),
        own.map(Overview.Budget::allowance).orElse(null),
        waiting,
        waiters);
  }

  private static boolean hasNoGpu(PodFact pod) {
    return !pod.scheduling().gated()
        && pod.scheduling().release() == null
        && !pod.demand().requests().hasDevices()
        && pod.demand().share() == null
        && pod.demand().devices().equals(DeviceDemand.NONE)
        && pod.workload() == null;
  }

  private static @Nullable String namespaceOf(Fact fact) {
    if (fact instanceof PodSeen seen) {
      return seen.pod().ref().namespace();
    }
    if (fact instanceof OwnerFact owner) {
      return owner.namespace();
    }
    if (fact instanceof TenantView.Stored quota) {
      return quota.key().namespace();
    }
    return fact instanceof Fact.OfObject object && !object.ref().namespace().isEmpty()
        ? object.ref().namespace()
        : null;
  }
}
