package dev.berth.core.fairness;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.Budgets;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Limits;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Sums;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.cluster.Report;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Keeps each member's shares, tiers and place in the order true, as units, nodes, budgets and past
 * use change.
 */
public final class Shares {
  private final Budgets budgets;
  private final Changes changes;
  private final Pools pools;
  private final Units units;
  private final UsageMeters meters;
  private final InstantSource clock;
  private ShareTree tree;
  private Set<String> spent = Set.of();
  private List<String> order = List.of();
  private boolean allowances;

  /** By pool, its GPUs less what outsiders hold. */
  private Map<String, Long> sizes = Map.of();

  private long budgetEdits = -1;
  private long meterRevision = -1;
  private long revision;
  private long gains;
  private long markings;
  private long allMarkedAt;

  Shares(
      Budgets budgets,
      Changes changes,
      Pools pools,
      Units units,
      UsageMeters meters,
      InstantSource clock) {
    this.budgets = budgets;
    this.changes = changes;
    this.pools = pools;
    this.units = units;
    this.meters = meters;
    this.clock = clock;
    tree = new ShareTree(budgets);
  }

  public ShareTree tree() {
    return tree;
  }

  /** Grows with each change to a share or a tier. */
  public long revision() {
    return revision;
  }

  /** Grows with each change that can move a waiter forward in the order. */
  public long gains() {
    return gains;
  }

  /**
   * Grows with each change to what a namespace's waiters may have by fair sharing, or to their
   * place in the order.
   */
  public long revision(String namespace) {
    TenantUnits tenant = units.tenant(namespace);
    return tenant == null || !tenant.member ? allMarkedAt : Math.max(allMarkedAt, tenant.markedAt);
  }

  /** Grows when that changes for all at once. */
  public long revisionOfAll() {
    return allMarkedAt;
  }

  public boolean hasMembers() {
    return !order.isEmpty();
  }

  /** Whether any budget has a fair share or an allowance. */
  public boolean inUse() {
    return hasMembers() || allowances;
  }

  public boolean isMember(String namespace) {
    return tree.namespaces().containsKey(namespace);
  }

  boolean isSpent(String budget) {
    return spent.contains(budget);
  }

  /** Applies the changes since the last call. Within a simulation it wakes no waiter. */
  public void refresh() {
    boolean edited = budgetEdits != budgets.edits();
    if (edited) {
      budgetEdits = budgets.edits();
      plant();
      gains++;
    }
    boolean helps = edited && inUse();
    if ((edited || meterRevision != meters.revision()) && inUse()) {
      meterRevision = meters.revision();
      helps |= reorder();
    }
    List<TenantUnits> changed = units.takeChanged();
    if (inUse() || !changed.isEmpty()) {
      boolean resized = pools.refresh();
      if (resized) {
        units.poolsChanged();
      }
      boolean all = resized || helps;
      boolean gained = all;
      allMarkedAt = all ? ++markings : allMarkedAt;
      if (hasMembers() && (all || !changed.isEmpty())) {
        split(all ? units.tenants() : changed, all);
      }
      for (TenantUnits tenant :
          all || !changed.isEmpty() ? units.tenants() : List.<TenantUnits>of()) {
        if (tenant.stale) {
          tenant.markedAt = changes.simulating() ? tenant.markedAt : ++markings;
          changes.touched(tenant.namespace);
          helps |= tenant.mark(units::get);
          gained |= tenant.gained;
        }
      }
      revision += (all || !changed.isEmpty()) && !changes.simulating() ? 1 : 0;
      gains += gained && !changes.simulating() ? 1 : 0;
      changed.forEach(units::dropIfUnused);
    }
    if (helps) {
      changes.changed(Changes.Topic.FAIRNESS);
    }
  }

  /** A budget's share and tiers in each pool in which it has a guarantee, a share or GPUs. */
  public Map<String, Report.Pool> pools(String budget) {
    ShareTree.Branch branch = tree.budget(budget);
    Map<String, Report.Pool> found = new TreeMap<>();
    for (String pool : branch == null ? Set.<String>of() : sizes.keySet()) {
      ShareTree.Branch own = requireNonNull(branch);
      long share = own.share.getOrDefault(pool, 0L);
      long counted = own.sum(pool, account -> account.counted);
      long guaranteed = own.sum(pool, account -> account.guaranteed);
      long fair = own.sum(pool, account -> account.fair);
      if (share + counted > 0 || own.guarantee.containsKey(pool)) {
        found.put(pool, new Report.Pool(share, guaranteed, fair, counted - guaranteed - fair));
      }
    }
    return found;
  }

  /**
   * Why a budget may not get all of its guarantee, as the reason and the message of its condition.
   */
  public Optional<WaitingCondition> overcommitted(BudgetAccount budget) {
    ShareTree.Branch branch = tree.budget(budget.spec().name());
    Map<String, Long> guarantee = branch == null ? Map.of() : branch.guarantee;
    for (String pool : guarantee.keySet()) {
      long size = sizes.getOrDefault(pool, 0L);
      if (tree.guaranteed(pool) > size) {
        return Optional.of(
            new WaitingCondition(
                "PoolTooSmall",
                "the guarantees of %s add up to %s, and its ready nodes have %s GPUs for them%s"
                    .formatted(
                        pool,
                        Quantities.ofGpus(tree.guaranteed(pool)),
                        Quantities.ofGpus(size),
                        pools.capacity().containsKey(pool) || pool.startsWith(Limits.CLASS_PREFIX)
                            ? ""
                            : "; the nodes of a class are in the pool class/NAME")));
      }
    }
    for (Limits.Limit limit : budget.limits().all()) {
      long under =
          guarantee.entrySet().stream()
              .filter(
                  pool ->
                      List.of(Limits.TOTAL, pool.getKey(), pools.resourceOf(pool.getKey()))
                          .contains(limit.counter()))
              .mapToLong(Map.Entry::getValue)
              .sum();
      if (under > limit.milli()) {
        return Optional.of(
            new WaitingCondition(
                "LimitTooLow",
                "the guarantees at and below it add up to %s, and its limit %s is %s"
                    .formatted(
                        Quantities.ofGpus(under), limit.key(), Quantities.ofGpus(limit.milli()))));
      }
    }
    return Optional.empty();
  }

  private void plant() {
    tree = new ShareTree(budgets);
    order = List.copyOf(tree.namespaces().keySet());
    spent = Set.of();
    allowances =
        budgets.accounts().stream()
            .anyMatch(budget -> budget.entitlement().allowance().isPresent());
    tree.namespaces().forEach((name, branch) -> branch.units = units.open(name));
    for (TenantUnits tenant : List.copyOf(units.tenants())) {
      tenant.member = isMember(tenant.namespace);
      tenant.rank = 0;
      tenant.stale = true;
      tenant
          .accounts
          .values()
          .forEach(
              account -> {
                account.guarantee = 0;
                account.share = 0;
              });
      units.dropIfUnused(tenant);
    }
    changes.changed(Changes.Topic.FAIRNESS);
  }

  /** Returns whether the order, or who has spent their allowance, has changed. */
  private boolean reorder() {
    Set<String> spentBefore = spent;
    List<String> orderBefore = order;
    Instant now = clock.instant();
    spent =
        budgets.accounts().stream()
            .filter(budget -> meters.spent(budget, now))
            .map(budget -> budget.spec().name())
            .collect(Collectors.toSet());
    order = tree.order(meters.recent(), spent::contains);
    IntStream.range(0, order.size()).forEach(rank -> units.open(order.get(rank)).rank = rank);
    return !spent.equals(spentBefore) || !order.equals(orderBefore);
  }

  /** A release changes no demand, so most changes end here with no split. */
  private void split(Collection<TenantUnits> changed, boolean anyway) {
    boolean differs = anyway;
    boolean outsiders = anyway;
    for (TenantUnits tenant : changed) {
      ShareTree.Branch branch = tree.namespaces().get(tenant.namespace);
      outsiders |= branch == null;
      if (branch != null) {
        Map<String, Long> demand = demand(tenant);
        differs |= !demand.equals(branch.demand);
        branch.demand = demand;
      }
    }
    Map<String, Long> before = sizes;
    sizes = outsiders ? sizes() : sizes;
    if (differs || !sizes.equals(before)) {
      sizes.forEach((pool, milli) -> tree.split(pool, pools.resourceOf(pool), milli));
      tree.namespaces().values().forEach(this::takeShares);
    }
  }

  private Map<String, Long> demand(TenantUnits tenant) {
    Map<String, Long> demand = pools.reachedBy(tenant.asks);
    tenant.accounts.forEach(
        (pool, account) ->
            Sums.add(
                demand,
                pool,
                Math.max(account.heldFixed, account.held - demand.getOrDefault(pool, 0L))));
    return demand;
  }

  /** A pool that has lost its last node is still split while a guarantee names it. */
  private Map<String, Long> sizes() {
    Map<String, Long> left = new TreeMap<>(pools.capacity());
    tree.namespaces()
        .values()
        .forEach(branch -> branch.guarantee.keySet().forEach(pool -> left.putIfAbsent(pool, 0L)));
    Map<String, Long> onClosed = pools.onClosedNodes(namespace -> !isMember(namespace));
    left.replaceAll(
        (pool, capacity) -> {
          long held =
              units.tenants().stream()
                  .filter(tenant -> !tenant.member)
                  .mapToLong(tenant -> tenant.account(pool).held)
                  .sum();
          return Math.max(0, capacity - Math.max(0, held - onClosed.getOrDefault(pool, 0L)));
        });
    return left;
  }

  private void takeShares(ShareTree.Branch branch) {
    TenantUnits tenant = requireNonNull(branch.units);
    sizes.keySet().forEach(tenant::account);
    tenant.accounts.forEach(
        (pool, account) -> {
          long guarantee = branch.guarantee.getOrDefault(pool, 0L);
          long share = sizes.containsKey(pool) ? branch.share.getOrDefault(pool, 0L) : 0;
          tenant.stale |= guarantee != account.guarantee || share != account.share;
          account.guarantee = guarantee;
          account.share = share;
        });
  }
}
