package dev.berth.core.ledger;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The holds on budgets: what is kept under them for waiters that have waited long, as it is freed.
 */
public final class HeldBudgets {
  /** All that one waiter will be charged. */
  record Hold(Holder waiter, BudgetChain chain, List<Charge> charges) {
    /**
     * What is kept under one limit. It is only as much as the waiter could use now under its
     * tightest limit, so that a team which waits for its own budget keeps little of its parent's.
     */
    long under(BudgetAccount budget, Limits.Limit limit) {
      if (!chain.budgets().contains(budget)) {
        return 0;
      }
      long lacking = 0;
      for (BudgetAccount each : chain.budgets()) {
        for (Limits.Limit other : each.limits().all()) {
          long asked = other.of(charges);
          lacking = Math.max(lacking, asked == 0 ? 0 : each.used(other) + asked - other.milli());
        }
      }
      return Math.max(0, limit.of(charges) - lacking);
    }
  }

  private record Entry(Holder waiter, List<Charge> charges) {}

  private final Budgets budgets;
  private final Changes changes;
  private final Map<String, Entry> entries = new HashMap<>();
  private final Map<String, Map<String, Entry>> byTenant = new HashMap<>();

  public HeldBudgets(Budgets budgets, Changes changes) {
    this.budgets = budgets;
    this.changes = changes;
  }

  public int size() {
    return entries.size();
  }

  public boolean has(String waiter) {
    return entries.containsKey(waiter);
  }

  public void put(Holder waiter, List<Charge> charges) {
    Entry entry = new Entry(waiter, charges);
    byTenant.computeIfAbsent(waiter.tenant(), unused -> new HashMap<>()).put(waiter.uid(), entry);
    if (!entry.equals(entries.put(waiter.uid(), entry))) {
      changes.changed(Changes.Topic.BUDGETS);
    }
  }

  public void remove(String waiter) {
    Entry removed = entries.remove(waiter);
    if (removed != null) {
      requireNonNull(byTenant.get(removed.waiter().tenant())).remove(waiter);
      byTenant.remove(removed.waiter().tenant(), Map.of());
      changes.changed(Changes.Topic.BUDGETS);
    }
  }

  /**
   * The holds of those that are served before a waiter, and share a budget with it that has a
   * limit.
   */
  List<Hold> ahead(Holder waiter, BudgetChain chain, Comparator<Holder> order) {
    List<BudgetAccount> limiting =
        chain.budgets().stream().filter(budget -> !budget.limits().all().isEmpty()).toList();
    List<Hold> holds = new ArrayList<>();
    for (Map.Entry<String, Map<String, Entry>> tenant :
        limiting.isEmpty()
            ? Set.<Map.Entry<String, Map<String, Entry>>>of()
            : byTenant.entrySet()) {
      BudgetChain theirs = budgets.chain(tenant.getKey());
      if (!Collections.disjoint(theirs.budgets(), limiting)) {
        tenant.getValue().values().stream()
            .filter(
                entry ->
                    !entry.waiter().uid().equals(waiter.uid())
                        && order.compare(entry.waiter(), waiter) < 0)
            .forEach(entry -> holds.add(new Hold(entry.waiter(), theirs, entry.charges())));
      }
    }
    return holds;
  }
}
