package dev.berth.core.fairness;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.BudgetChain;
import dev.berth.core.ledger.Entitlement;
import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Reason;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.Tier;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What guarantees and allowances keep one waiter from. */
record ShareRules(
    Fairness fairness, BudgetChain chain, Holder waiter, Tier least, Collection<RankedUnit> gone)
    implements Quota.ShareCheck {
  private static final Blocker LATER_TURN =
      Reason.HELD_FOR_OTHER.because("the waiters of a higher tier are served first");

  @Override
  public @Nullable Blocker check(List<Charge> charges) {
    for (Map.Entry<String, Long> pool : fairness.pools().of(charges).entrySet()) {
      Blocker blocker = check(pool.getKey(), pool.getValue(), least);
      if (blocker != null) {
        return blocker;
      }
    }
    return null;
  }

  /** The first pod of a Workload has paid for the others, so what they need says nothing. */
  @Override
  public @Nullable Blocker checkAnywhere() {
    Blocker first = null;
    for (Map.Entry<String, Long> pool :
        (waiter.policy().equals(RunPolicy.UNMANAGED)
                ? Map.<String, Long>of()
                : fairness.needs(waiter.uid()))
            .entrySet()) {
      Blocker blocker = check(pool.getKey(), pool.getValue(), Tier.SPARE);
      if (blocker == null) {
        return null;
      }
      first = requireNonNullElse(first, blocker);
    }
    return first;
  }

  /** What is kept for the waiter has been checked, and is counted already. */
  private @Nullable Blocker check(String pool, long asked, Tier needed) {
    RankedUnit kept = fairness.units().get(Unit.idOfAwaited(waiter.uid()));
    long more = asked - (kept == null ? 0 : kept.unit.gpus().getOrDefault(pool, 0L));
    if (more <= 0) {
      return null;
    }
    TenantUnits tenant = fairness.units().tenant(waiter.tenant());
    if (tenant == null || !tenant.member) {
      return allowance("");
    }
    TenantUnits.Account account = tenant.account(pool);
    if (waiter.policy().fixed() && account.fixed + more > account.guarantee) {
      return Reason.NO_GUARANTEE.because(
          "it cannot be preempted, so it must fit its namespace's guarantee of %s in %s; it needs %s, and others that cannot be preempted have %s"
              .formatted(
                  Quantities.ofGpus(account.guarantee),
                  pool,
                  Quantities.ofGpus(more),
                  Quantities.ofGpus(account.fixed)));
    }
    Tier tier = fairness.capped(waiter.uid(), tenant.tierOfMore(pool, more, gone));
    // What is fixed is ranked first, so it is Guaranteed from when it starts.
    Blocker spent =
        tier == Tier.GUARANTEED || waiter.policy().fixed()
            ? null
            : allowance(
                "; until then only what fits the namespace's guarantee of %s in %s starts"
                    .formatted(Quantities.ofGpus(account.guarantee), pool));
    return spent != null ? spent : tier.isBelow(needed) ? LATER_TURN : null;
  }

  private @Nullable Blocker allowance(String meanwhile) {
    for (BudgetAccount budget : chain.budgets()) {
      if (fairness.shares().isSpent(budget.spec().name())) {
        Entitlement entitlement = budget.entitlement();
        return Reason.ALLOWANCE_SPENT.because(
            "budget %s has used its allowance of %s GPU-hours, and the next period starts at %s%s"
                .formatted(
                    budget.spec().name(),
                    Quantities.ofGpus(entitlement.allowance().orElse(0)),
                    entitlement.period().end(fairness.now()),
                    meanwhile));
      }
    }
    return null;
  }
}
