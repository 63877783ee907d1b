package dev.berth.core.fairness;

import dev.berth.core.model.Tier;
import java.util.Comparator;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** A unit with its tier. */
public final class RankedUnit {
  /**
   * The order in which a namespace's units get their tiers. A gang's minimum comes before the rest
   * of it.
   */
  static final Comparator<RankedUnit> LISTED =
      Comparator.comparingInt((RankedUnit each) -> each.unit.holder().priority())
          .reversed()
          .thenComparing(each -> each.unit.released())
          .thenComparing(each -> each.unit.holder().ref().key())
          .thenComparing(each -> each.unit.holder().uid())
          .thenComparingInt(each -> each.id.length())
          .thenComparing(each -> each.id);

  final Unit unit;
  final String id;
  final TenantUnits tenant;

  /** Its pools, and the thousandths of a GPU that it has in each. */
  final TenantUnits.Account[] accounts;

  final long[] amounts;
  private final long milli;
  Tier tier = Tier.SPARE;
  boolean ending;

  RankedUnit(Unit unit, TenantUnits tenant) {
    this.unit = unit;
    this.tenant = tenant;
    id = unit.id();
    accounts =
        unit.gpus().keySet().stream().map(tenant::account).toArray(TenantUnits.Account[]::new);
    amounts = unit.gpus().values().stream().mapToLong(Long::longValue).toArray();
    milli = LongStream.of(amounts).sum();
  }

  public Unit unit() {
    return unit;
  }

  public String id() {
    return id;
  }

  public TenantUnits tenant() {
    return tenant;
  }

  /** Its GPUs, in thousandths. */
  public long milli() {
    return milli;
  }

  /** Those that are fixed are ranked together, and one of them has the tier of the last. */
  public Tier tier() {
    if (!tenant.member) {
      return Tier.OUTSIDER;
    }
    return unit.holder().policy().preemptible()
        ? tier
        : Stream.of(accounts)
            .map(TenantUnits.Account::tierOfFixed)
            .min(Comparator.naturalOrder())
            .orElse(Tier.GUARANTEED);
  }

  /** Whether a preemption names it. */
  public boolean ending() {
    return ending;
  }

  /** Whether it could be a victim of some waiter. */
  public boolean evictable() {
    return !ending && unit.holder().policy().preemptible() && unit.state() != Unit.State.AWAITED;
  }
}
