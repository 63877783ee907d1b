package dev.berth.core.ledger;

import dev.berth.core.model.cluster.BudgetSpec;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One budget, with the running sums of its whole subtree. */
public final class BudgetAccount {
  private final BudgetSpec spec;
  private final Limits limits;
  private final Entitlement entitlement;
  final Map<String, Long> used = new HashMap<>();

  /** By shared GPU, how many shares of the subtree are on it. */
  final Map<String, Long> shares = new HashMap<>();

  BudgetAccount(BudgetSpec spec) {
    this.spec = spec;
    this.limits = new Limits(spec.limits(), spec.surge());
    entitlement = new Entitlement(spec);
  }

  public BudgetSpec spec() {
    return spec;
  }

  public Limits limits() {
    return limits;
  }

  public Entitlement entitlement() {
    return entitlement;
  }

  /** What cannot be read, if anything. */
  @Nullable String problem() {
    return limits.problem() != null ? limits.problem() : entitlement.problem();
  }

  /** All that is charged at and below it, in thousandths of a GPU. */
  public long total() {
    return used.getOrDefault(Limits.TOTAL, 0L);
  }

  /** In thousandths of a GPU. */
  public long used(Limits.Limit limit) {
    return limit.counter().equals(Limits.SHARED_GPUS)
        ? shares.size() * 1000L
        : used.getOrDefault(limit.counter(), 0L);
  }

  public long remaining(Limits.Limit limit) {
    return Math.max(0, limit.milli() - used(limit));
  }
}
