package dev.berth.core.fairness;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.BudgetChain;
import dev.berth.core.ledger.Budgets;
import dev.berth.core.ledger.Limits;
import dev.berth.core.model.Sums;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The members' budgets and their parents, down which each pool is split. */
public final class ShareTree {
  /** A budget, or a budget's own namespace as one more child of it. */
  public static final class Branch {
    private final String name;
    private final @Nullable BudgetAccount budget;
    private final List<Branch> children = new ArrayList<>();
    private @Nullable Branch parent;

    /** By pool. It is at least the sum of its children's. */
    final Map<String, Long> guarantee = new TreeMap<>();

    final Map<String, Long> share = new TreeMap<>();
    Map<String, Long> demand = Map.of();

    /** Only a namespace has any. */
    @Nullable TenantUnits units;

    private double recent;
    private boolean spent;

    private Branch(String name, @Nullable BudgetAccount budget) {
      this.name = name;
      this.budget = budget;
    }

    public String name() {
      return name;
    }

    public Map<String, Long> guarantee() {
      return Collections.unmodifiableMap(guarantee);
    }

    public int weight() {
      return budget == null ? 1 : budget.entitlement().weight();
    }

    /** How many GPUs it has beyond its guarantee, in thousandths, without those that are ending. */
    public long overGuarantee(String pool) {
      return sum(pool, account -> account.counted) - guarantee.getOrDefault(pool, 0L);
    }

    long sum(String pool, ToLongFunction<TenantUnits.Account> amount) {
      long sum = units == null ? 0 : amount.applyAsLong(units.account(pool));
      for (Branch child : children) {
        sum += child.sum(pool, amount);
      }
      return sum;
    }

    private double use() {
      return recent / weight();
    }
  }

  private final Branch root = new Branch("", null);
  private final Map<String, Branch> budgets = new TreeMap<>();
  private final Map<String, Branch> namespaces = new TreeMap<>();

  /** A namespace whose budgets cannot be read is no member, so nothing of it is evicted. */
  ShareTree(Budgets all) {
    for (BudgetAccount account : all.accounts()) {
      BudgetChain chain = all.chain(account.spec().name());
      if (chain.fault() == null
          && chain.budgets().stream().anyMatch(each -> each.spec().fairShare() != null)) {
        Branch above = root;
        for (int i = chain.budgets().size() - 1; i >= 0; i--) {
          BudgetAccount budget = chain.budgets().get(i);
          Branch parent = above;
          above =
              budgets.computeIfAbsent(
                  budget.spec().name(), name -> adopt(parent, new Branch(name, budget)));
        }
        namespaces.put(chain.namespace(), adopt(above, new Branch(chain.namespace(), null)));
      }
    }
    sumGuarantees(root);
  }

  /** Null for a budget that has no member at or below it. */
  public @Nullable Branch budget(String name) {
    return budgets.get(name);
  }

  public Set<String> budgetNames() {
    return Collections.unmodifiableSet(budgets.keySet());
  }

  Map<String, Branch> namespaces() {
    return namespaces;
  }

  /** What all budgets together are guaranteed in a pool. */
  long guaranteed(String pool) {
    return root.guarantee.getOrDefault(pool, 0L);
  }

  /** The budgets that hold one member's namespace and not another's. */
  public List<Branch> apart(String namespace, String other) {
    List<Branch> own = path(namespace);
    own.removeAll(path(other));
    own.removeIf(branch -> branch.budget == null);
    return own;
  }

  /** Whether one member has used more for its weight than another, where their budgets part. */
  public boolean hasUsedMore(String namespace, String other) {
    List<Branch> one = path(namespace);
    List<Branch> two = path(other);
    int depth = 0;
    while (depth < one.size() && depth < two.size() && one.get(depth).equals(two.get(depth))) {
      depth++;
    }
    return depth < one.size() && depth < two.size() && one.get(depth).use() > two.get(depth).use();
  }

  /** Takes in past use. Returns the members in the order in which they are served within a tier. */
  List<String> order(ToDoubleFunction<String> recent, Predicate<String> spent) {
    budgets.forEach(
        (name, branch) -> {
          branch.recent = recent.applyAsDouble(name);
          branch.spent = spent.test(name);
        });
    for (Branch own : namespaces.values()) {
      Branch budget = requireNonNull(own.parent);
      own.recent =
          Math.max(
              0,
              budget.recent
                  - budget.children.stream()
                      .filter(child -> child.budget != null)
                      .mapToDouble(child -> child.recent)
                      .sum());
    }
    return inOrder(root).toList();
  }

  /** Splits a pool, once each namespace has its demand. */
  void split(String pool, String resource, long milli) {
    Map<Branch, Long> demand = new HashMap<>();
    sumDemand(root, pool, List.of(Limits.TOTAL, pool, resource), demand);
    split(root, pool, milli, demand);
  }

  private static void split(Branch branch, String pool, long milli, Map<Branch, Long> demand) {
    branch.share.put(pool, milli);
    ToLongFunction<Branch> sure =
        child -> Math.min(child.guarantee.getOrDefault(pool, 0L), demand.getOrDefault(child, 0L));
    ToLongFunction<Branch> more = child -> demand.getOrDefault(child, 0L) - sure.applyAsLong(child);
    long rest = Math.max(0, milli - branch.children.stream().mapToLong(sure).sum());
    long weights = branch.children.stream().mapToLong(Branch::weight).sum();
    // Those that want less than their part go first, and leave the remainder to the others.
    for (Branch child :
        branch.children.stream()
            .sorted(
                Comparator.comparingDouble(each -> (double) more.applyAsLong(each) / each.weight()))
            .toList()) {
      long part = rest * child.weight() / weights;
      if (more.applyAsLong(child) <= part) {
        part = more.applyAsLong(child);
        rest -= part;
        weights -= child.weight();
      }
      split(child, pool, sure.applyAsLong(child) + part, demand);
    }
  }

  private static long sumDemand(
      Branch branch, String pool, List<String> counters, Map<Branch, Long> demand) {
    long sum = branch.demand.getOrDefault(pool, 0L);
    for (Branch child : branch.children) {
      sum += sumDemand(child, pool, counters, demand);
    }
    for (String counter : counters) {
      Limits.Limit limit = branch.budget == null ? null : branch.budget.limits().on(counter);
      sum = limit == null ? sum : Math.min(sum, limit.milli());
    }
    sum = branch.spent ? Math.min(sum, branch.guarantee.getOrDefault(pool, 0L)) : sum;
    demand.put(branch, sum);
    return sum;
  }

  private void sumGuarantees(Branch branch) {
    for (Branch child : branch.children) {
      sumGuarantees(child);
      child.guarantee.forEach((pool, milli) -> Sums.add(branch.guarantee, pool, milli));
    }
    Branch own = branch.budget == null ? null : namespaces.get(branch.name);
    if (own != null) {
      requireNonNull(branch.budget)
          .entitlement()
          .guarantee()
          .forEach(
              (pool, milli) -> {
                long left = Math.max(0, milli - branch.guarantee.getOrDefault(pool, 0L));
                Sums.add(own.guarantee, pool, left);
                Sums.add(branch.guarantee, pool, left);
              });
    }
  }

  private Stream<String> inOrder(Branch branch) {
    return branch.budget == null && branch.parent != null
        ? Stream.of(branch.name)
        : branch.children.stream()
            .sorted(Comparator.comparingDouble(Branch::use).thenComparing(Branch::name))
            .flatMap(this::inOrder);
  }

  /** From the top down. */
  private List<Branch> path(String namespace) {
    List<Branch> path = new ArrayList<>();
    for (Branch branch = namespaces.get(namespace); branch != null; branch = branch.parent) {
      path.add(0, branch);
    }
    return path;
  }

  private static Branch adopt(Branch parent, Branch child) {
    parent.children.add(child);
    child.parent = parent;
    return child;
  }
}
