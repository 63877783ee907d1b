package dev.berth.core.ledger;

import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Sums;
import dev.berth.core.model.cluster.BudgetSpec;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The budget tree. A charge costs the depth of its chain; only an edit of the tree adds all up
 * anew.
 */
public final class Budgets {
  private static final BudgetChain.Fault CRD_MISSING =
      new BudgetChain.Fault(
          "MissingCRD",
          "the CRD gpubudgets.berth.dev is missing or has just come back, so no limit is known");

  private final Changes changes;
  private final Map<String, BudgetAccount> accounts = new HashMap<>();
  private final Map<String, Map<String, Long>> byTenant = new HashMap<>();
  private final Map<String, BudgetChain> chains = new HashMap<>();
  private final Set<String> changed = new LinkedHashSet<>();
  private final Set<String> changedTenants = new LinkedHashSet<>();
  private final Map<String, Map<String, Long>> sharesByTenant = new HashMap<>();
  private final Map<String, Map<String, Long>> claimsByTenant = new HashMap<>();
  private Map<String, String> defaultLimits = Map.of();
  private boolean missing;
  private boolean edited;
  private long edits;

  Budgets(Changes changes) {
    this.changes = changes;
  }

  /** Sets a namespace's budget; null for none. */
  public void put(String name, @Nullable BudgetSpec spec) {
    BudgetAccount before = accounts.get(name);
    if (!Objects.equals(before == null ? null : before.spec(), spec)) {
      accounts.compute(name, (key, old) -> spec == null ? null : new BudgetAccount(spec));
      edited = true;
      edits++;
      changes.changed(Changes.Topic.BUDGETS);
    }
  }

  /** Grows with each change to the tree. */
  public long edits() {
    return edits;
  }

  /** The GPUBudgets, with their sums up to date. */
  public Collection<BudgetAccount> accounts() {
    rebuildIfEdited();
    return Collections.unmodifiableCollection(accounts.values());
  }

  /** Whether a budget is in force exactly so. */
  public boolean has(BudgetSpec spec) {
    BudgetAccount account = accounts.get(spec.name());
    return account != null && account.spec().equals(spec);
  }

  /** Gives each namespace that has no budget these limits of its own. */
  public void setDefault(Map<String, String> limits) {
    defaultLimits = limits;
    edited = true;
    edits++;
  }

  /** While budgets cannot be read, nothing new is granted. */
  public void setMissing(boolean crdMissing) {
    missing = crdMissing;
    edited = true;
    edits++;
    changes.changed(Changes.Topic.BUDGETS);
  }

  /** Drops the default budget of a namespace that is gone. */
  public void forget(String namespace) {
    if (!accounts.containsKey(namespace)) {
      chains.remove(namespace);
    }
  }

  /** The namespaces that have a budget, or are charged under the default one. */
  public Set<String> names() {
    Set<String> names = new HashSet<>(accounts.keySet());
    if (!defaultLimits.isEmpty()) {
      byTenant.keySet().stream()
          .filter(tenant -> charged(tenant).containsKey(Limits.TOTAL))
          .forEach(names::add);
    }
    return names;
  }

  public BudgetChain chain(String namespace) {
    rebuildIfEdited();
    BudgetChain chain = chains.get(namespace);
    if (chain == null && !defaultLimits.isEmpty()) {
      BudgetSpec own = new BudgetSpec(namespace + " (default)", null, defaultLimits, false);
      chain = new BudgetChain(namespace, List.of(new BudgetAccount(own)), null);
      open(chain);
    }
    List<BudgetAccount> budgets = chain == null ? List.of() : chain.budgets();
    return chain != null && !missing
        ? chain
        : new BudgetChain(namespace, budgets, missing ? CRD_MISSING : null);
  }

  /** A copy of a namespace's chain, as it would be if all pods ended. Claims stay. */
  public BudgetChain vacated(String namespace) {
    BudgetChain chain = chain(namespace);
    List<BudgetAccount> copies = new ArrayList<>();
    for (BudgetAccount budget : chain.budgets()) {
      BudgetAccount copy = new BudgetAccount(budget.spec());
      claimsByTenant.forEach(
          (tenant, claimed) -> {
            if (chain(tenant).budgets().contains(budget)) {
              claimed.forEach((counter, milli) -> Sums.add(copy.used, counter, milli));
            }
          });
      copies.add(copy);
    }
    return new BudgetChain(namespace, copies, chain.fault());
  }

  /**
   * What a tenant itself is charged, in thousandths of a GPU, under the keys that a budget could
   * have.
   */
  public Map<String, Long> charged(String tenant) {
    return Collections.unmodifiableMap(byTenant.getOrDefault(tenant, Map.of()));
  }

  /** The budgets whose sums or chain may have changed since the last call. */
  public List<String> takeChanged() {
    rebuildIfEdited();
    return Sums.take(changed);
  }

  /** The tenants whose own charges have changed since the last call. */
  public List<String> takeChangedTenants() {
    return Sums.take(changedTenants);
  }

  void add(Holder holder, Charge charge, int sign) {
    String tenant = holder.tenant();
    changedTenants.add(tenant);
    BudgetChain chain = edited ? null : chains.get(tenant);
    for (String counter : Limits.counters(charge)) {
      Sums.add(byTenant, tenant, counter, sign * charge.on(counter));
      if (holder.ref().kind() == ObjectKind.CLAIM) {
        Sums.add(claimsByTenant, tenant, counter, sign * charge.on(counter));
      }
      if (chain != null) {
        addTo(chain, counter, sign * charge.on(counter));
      }
    }
    noteIfFreed(chain, sign);
  }

  /** Counts one share on a shared GPU. */
  void addShare(String tenant, String gpu, int sign) {
    BudgetChain chain = edited ? null : chains.get(tenant);
    Sums.add(sharesByTenant, tenant, gpu, sign);
    if (chain != null) {
      for (BudgetAccount budget : chain.budgets()) {
        Sums.add(budget.shares, gpu, sign);
        changed.add(budget.spec().name());
      }
    }
    noteIfFreed(chain, sign);
  }

  private void noteIfFreed(@Nullable BudgetChain chain, int sign) {
    if (sign < 0 && chain != null) {
      changes.changed(Changes.Topic.BUDGETS);
    }
  }

  /** Starts to follow a chain, from what its namespace already uses. */
  private void open(BudgetChain chain) {
    chains.put(chain.namespace(), chain);
    charged(chain.namespace()).forEach((counter, milli) -> addTo(chain, counter, milli));
    sharesByTenant
        .getOrDefault(chain.namespace(), Map.of())
        .forEach(
            (gpu, count) -> chain.budgets().forEach(budget -> Sums.add(budget.shares, gpu, count)));
  }

  private void addTo(BudgetChain chain, String counter, long milli) {
    for (BudgetAccount budget : chain.budgets()) {
      Sums.add(budget.used, counter, milli);
      changes.touched(budget.spec().name());
      changed.add(budget.spec().name());
    }
  }

  private void rebuildIfEdited() {
    if (!edited) {
      return;
    }
    edited = false;
    chains.clear();
    accounts.values().forEach(budget -> budget.used.clear());
    accounts.values().forEach(budget -> budget.shares.clear());
    changed.addAll(accounts.keySet());
    accounts.keySet().forEach(name -> open(walk(name)));
  }

  /**
   * A broken chain is still walked as far as it goes, so that sound budgets above count its use.
   */
  private BudgetChain walk(String namespace) {
    Map<String, BudgetAccount> path = new LinkedHashMap<>();
    List<BudgetChain.Fault> faults = new ArrayList<>();
    String child = "";
    for (String name = namespace; name != null; ) {
      BudgetAccount budget = accounts.get(name);
      if (budget == null) {
        faults.add(
            new BudgetChain.Fault(
                "MissingParent",
                "budget %s has the parent %s, which does not exist".formatted(child, name)));
        break;
      }
      if (path.put(name, budget) != null) {
        faults.add(
            new BudgetChain.Fault(
                "Cycle",
                "the parents of budget %s form a cycle: budget %s has the parent %s"
                    .formatted(namespace, child, name)));
        break;
      }
      if (budget.problem() != null) {
        faults.add(
            new BudgetChain.Fault(
                "BadLimit", "budget %s has %s".formatted(name, budget.problem())));
      }
      child = name;
      name = budget.spec().parent();
    }
    return new BudgetChain(
        namespace, List.copyOf(path.values()), faults.isEmpty() ? null : faults.get(0));
  }
}
