package dev.berth.core.fairness;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.Budgets;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.Pricing;
import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Tier;
import dev.berth.core.model.pod.Demand;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What fair sharing means for a waiter: its tier, its turn, and what it may not have. */
public final class Fairness {
  /** A place in the order in which new demand is served. The lesser goes first. */
  public record Rank(Tier tier, int namespace) implements Comparable<Rank> {
    public static final Rank OUTSIDER = new Rank(Tier.OUTSIDER, 0);

    @Override
    public int compareTo(Rank other) {
      return tier != other.tier
          ? other.tier.compareTo(tier)
          : Integer.compare(namespace, other.namespace);
    }
  }

  private final FairnessConfig config;
  private final InstantSource clock;
  private final Budgets budgets;
  private final Pools pools;
  private final Units units;
  private final UsageMeters meters;
  private final Shares shares;

  /** By waiter, the tier of the preemption that keeps room for it. */
  private final Map<String, Tier> promised = new HashMap<>();

  /** The waiters for which pods are being evicted. */
  private final Set<String> evicting = new HashSet<>();

  private Tier turn = Tier.SPARE;

  public Fairness(FairnessConfig config, Pricing pricing, Changes changes, InstantSource clock) {
    this.config = config;
    this.clock = clock;
    budgets = pricing.ledger().budgets();
    pools = new Pools(pricing, changes);
    units = new Units(pools);
    meters = new UsageMeters(budgets, config.halfLife());
    shares = new Shares(budgets, changes, pools, units, meters, clock);
  }

  public FairnessConfig config() {
    return config;
  }

  public Instant now() {
    return clock.instant();
  }

  public Pools pools() {
    return pools;
  }

  public Units units() {
    return units;
  }

  public UsageMeters meters() {
    return meters;
  }

  public Shares shares() {
    return shares;
  }

  /**
   * Counts a waiter as running in a tier, with the GPUs that are kept for it; none for no longer.
   */
  public void promise(Holder waiter, Tier tier, Map<String, Long> gpus, boolean begun) {
    evicting.remove(waiter.uid());
    if (begun && !gpus.isEmpty()) {
      evicting.add(waiter.uid());
    }
    units.put(Unit.idOfAwaited(waiter.uid()), gpus.isEmpty() ? null : Unit.awaited(waiter, gpus));
    promised.compute(waiter.uid(), (uid, old) -> gpus.isEmpty() ? null : tier);
  }

  /**
   * Until it is set to Spare again, a member gets GPUs only in the pools in which it has this tier
   * or a better one.
   */
  public void serve(Tier tier) {
    turn = tier;
  }

  /** The thousandths of a GPU that a waiter needs, in each pool that it allows. */
  public Map<String, Long> needs(String waiter) {
    return units.needs(waiter);
  }

  /** The tiers that a waiter has in the pools that it allows. It has one at least. */
  public NavigableSet<Tier> tiers(String waiter) {
    NavigableSet<Tier> tiers = new TreeSet<>();
    needs(waiter).keySet().forEach(pool -> tiers.add(tier(waiter, pool)));
    if (tiers.isEmpty()) {
      tiers.add(member(waiter) == null ? Tier.OUTSIDER : Tier.SPARE);
    }
    return tiers;
  }

  public Tier tier(String waiter, String pool) {
    TenantUnits tenant = member(waiter);
    if (tenant == null) {
      return Tier.OUTSIDER;
    }
    Tier given = promised.get(waiter);
    return given != null
        ? given
        : capped(waiter, tenant.tierOfMore(pool, needs(waiter).getOrDefault(pool, 0L), List.of()));
  }

  /**
   * The tier that these charges would have, once some units have gone and with no other marked
   * anew.
   */
  public Tier tier(Holder waiter, List<Charge> charges, Collection<RankedUnit> gone) {
    TenantUnits tenant = units.tenant(waiter.tenant());
    return tenant == null || !tenant.member
        ? Tier.OUTSIDER
        : pools.of(charges).entrySet().stream()
            .map(
                pool ->
                    capped(waiter.uid(), tenant.tierOfMore(pool.getKey(), pool.getValue(), gone)))
            .min(Comparator.naturalOrder())
            .orElse(Tier.SPARE);
  }

  /**
   * Whether a waiter that takes these charges, and so more than it needs, is still in its own turn.
   */
  public boolean keepsTier(Holder waiter, List<Charge> charges) {
    return member(waiter.uid()) == null
        || pools.of(charges).keySet().stream()
            .anyMatch(pool -> !tier(waiter, charges, List.of()).isBelow(tier(waiter.uid(), pool)));
  }

  public Rank rank(String waiter) {
    TenantUnits tenant = shares.hasMembers() ? member(waiter) : null;
    if (tenant == null) {
      return Rank.OUTSIDER;
    }
    // The best of tiers(), without building that set: sorting a deep queue comes here most.
    Map<String, Long> needs = needs(waiter);
    Tier given = needs.isEmpty() ? null : promised.get(waiter);
    return new Rank(
        given != null ? given : capped(waiter, tenant.bestTierOfMore(needs)), tenant.rank);
  }

  public Rank rank(String waiter, Tier tier) {
    TenantUnits tenant = member(waiter);
    return tenant == null ? Rank.OUTSIDER : new Rank(tier, tenant.rank);
  }

  /**
   * The best that any waiter of a namespace can have with these asks, unless a preemption keeps
   * room for it.
   */
  public Rank rank(String namespace, Map<Demand, Long> asks) {
    TenantUnits tenant = units.tenant(namespace);
    return tenant == null || !tenant.member
        ? Rank.OUTSIDER
        : new Rank(tenant.bestTierOfMore(pools.reachedBy(asks)), tenant.rank);
  }

  /** Which waiters are served before this one. */
  public Predicate<Holder> ahead(Holder waiter) {
    Rank own = rank(waiter.uid());
    Comparator<Holder> order =
        order(holder -> holder.uid().equals(waiter.uid()) ? own : rank(holder.uid()));
    return other -> !other.uid().equals(waiter.uid()) && order.compare(other, waiter) < 0;
  }

  /** The order in which new demand is served. */
  public Comparator<Holder> order() {
    return order(holder -> rank(holder.uid()));
  }

  private static Comparator<Holder> order(Function<Holder, Rank> rank) {
    return Comparator.comparing(rank).thenComparing(Holder.SERVING);
  }

  /**
   * For a waiter in the turn that is being served. Once pods are evicted for it, it starts in no
   * lower tier than the one that gave it that right, or they could evict it in turn.
   */
  public Quota.ShareCheck checkFor(Holder waiter) {
    return checkFor(
        waiter,
        evicting.contains(waiter.uid()) ? requireNonNull(promised.get(waiter.uid())) : turn,
        List.of());
  }

  /**
   * For a waiter that must have a tier, once some units have gone. The check follows later changes
   * to them.
   */
  public Quota.ShareCheck checkFor(Holder waiter, Tier least, Collection<RankedUnit> gone) {
    return shares.inUse()
        ? new ShareRules(this, budgets.chain(waiter.tenant()), waiter, least, gone)
        : Quota.ShareCheck.NONE;
  }

  /** What a gang grows by ranks no higher than its minimum, without which it could not stay. */
  Tier capped(String waiter, Tier tier) {
    RankedUnit minimum = units.get(waiter);
    return minimum != null && minimum.tier().isBelow(tier) ? minimum.tier() : tier;
  }

  private @Nullable TenantUnits member(String waiter) {
    Units.Waiting waiting = units.waiting(waiter);
    TenantUnits tenant = waiting == null ? null : units.tenant(waiting.holder().tenant());
    return tenant != null && tenant.member ? tenant : null;
  }
}
