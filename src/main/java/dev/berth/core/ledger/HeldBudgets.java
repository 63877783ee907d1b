package dev.berth.core.ledger;

import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Index;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The holds on budgets: what is kept under them for waiters that have waited long, as it is freed.
 */
public final class HeldBudgets {
  /** All that one waiter will be charged. */
  public record Hold(Holder waiter, BudgetChain chain, List<Charge> charges) {
    /**
     * What is kept under one limit. It is only as much as the waiter could use now under its
     * tightest limit, so that a team which waits for its own budget keeps little of its parent's.
     */
    public long under(BudgetAccount budget, Limits.Limit limit) {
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

  /** The waiters, by each budget of their chains, as the budgets were after this many edits. */
  private Index<String, String> byBudget = new Index<>();

  private long edits;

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

  /** Whether a hold is still as it was. */
  public boolean has(Hold hold) {
    return new Entry(hold.waiter(), hold.charges()).equals(entries.get(hold.waiter().uid()));
  }

  public void put(Holder waiter, List<Charge> charges) {
    Entry entry = new Entry(waiter, charges);
    if (!entry.equals(entries.put(waiter.uid(), entry))) {
      index(waiter, true);
      changes.changed(Changes.Topic.BUDGETS);
    }
  }

  public void remove(String waiter) {
    Entry removed = entries.remove(waiter);
    if (removed != null) {
      index(removed.waiter(), false);
      changes.changed(Changes.Topic.BUDGETS);
    }
  }

  /**
   * The holds of those that are served before a waiter, and share a budget with it that has a
   * limit.
   */
  List<Hold> ahead(BudgetChain chain, Predicate<Holder> isAhead) {
    if (edits != budgets.edits()) {
      edits = budgets.edits();
      byBudget = new Index<>();
      entries.values().forEach(entry -> index(entry.waiter(), true));
    }
    return chain.budgets().stream()
        .filter(budget -> !budget.limits().all().isEmpty())
        .flatMap(budget -> byBudget.get(budget.spec().name()).stream())
        .distinct()
        .flatMap(uid -> Stream.ofNullable(entries.get(uid)))
        .filter(entry -> isAhead.test(entry.waiter()))
        .map(
            entry ->
                new Hold(entry.waiter(), budgets.chain(entry.waiter().tenant()), entry.charges()))
        .toList();
  }

  private void index(Holder waiter, boolean present) {
    for (BudgetAccount budget : budgets.chain(waiter.tenant()).budgets()) {
      byBudget.set(budget.spec().name(), waiter.uid(), present);
      changes.touched(budget.spec().name());
    }
  }
}
