package dev.berth.core.report;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.dra.Occupancy;
import dev.berth.core.fairness.Fairness;
import dev.berth.core.fairness.Shares;
import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.BudgetChain;
import dev.berth.core.ledger.Budgets;
import dev.berth.core.ledger.ClassAccount;
import dev.berth.core.ledger.Limits;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Sums;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.gang.Assignment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The figures per class and per budget, from the ledger's sums alone. */
public final class Totals {
  private Totals() {}

  public static List<Overview.Pool> pools(Cluster cluster) {
    Set<String> gpuResources = cluster.pricing().gpuResources();
    Map<String, Overview.Pool> pools = new TreeMap<>();
    for (ClassAccount account : cluster.classes().accounts()) {
      ClassSpec spec = account.spec();
      pools.put(
          spec.name(),
          new Overview.Pool(spec.name(), spec.resource(), 0, 0, 0, 0, 0, account.free()));
    }
    for (NodeState node : cluster.ledger().nodes()) {
      for (String resource : gpuResources) {
        for (Occupancy.Part part : cluster.classes().parts(node, resource)) {
          long idle =
              resource.equals(Resources.GPU) && hasSharedGpus(node, part)
                  ? node.devices().sharedGpus().stream()
                      .mapToLong(group -> group.milliLeft(node.gpuMib()))
                      .sum()
                  : 0;
          boolean open = node.node().ready() && !node.node().cordoned();
          String name = requireNonNullElse(part.gpuClass(), resource);
          pools.merge(
              name,
              new Overview.Pool(
                  name,
                  resource,
                  1,
                  gpus(part.capacity()),
                  gpus(Math.max(0, part.capacity() - part.free() - idle)),
                  open ? gpus(Math.max(0, part.free())) : 0,
                  gpus(idle),
                  null),
              Totals::plus);
        }
      }
    }
    return List.copyOf(pools.values());
  }

  private static boolean hasSharedGpus(NodeState node, Occupancy.Part part) {
    ClassSpec shared = node.published() == null ? null : node.published().forShares();
    return shared == null || shared.name().equals(part.gpuClass());
  }

  /** By node, for those that have any. */
  public static Map<String, Long> unhealthyGpus(Cluster cluster) {
    Set<String> gpuResources = cluster.pricing().gpuResources();
    Map<String, Long> byNode = new TreeMap<>();
    for (NodeState node : cluster.nodes()) {
      Sums.add(byNode, node.name(), node.node().unhealthy(gpuResources));
    }
    return byNode;
  }

  public static List<Overview.Budget> budgets(Cluster cluster) {
    Budgets budgets = cluster.budgets();
    Function<BudgetChain, List<String>> fromTop =
        chain -> {
          List<String> names = new ArrayList<>();
          chain.budgets().forEach(each -> names.add(0, each.spec().name()));
          return names;
        };
    return budgets.names().stream()
        .map(budgets::chain)
        .sorted(Comparator.comparing(fromTop, Assignment.VALUE_ORDER))
        .map(chain -> budget(chain, cluster.fairness()))
        .toList();
  }

  public static double gpus(long milli) {
    return (double) milli / 1000;
  }

  /** For example, "2.5". */
  public static String written(double gpus) {
    return Quantities.ofGpus(Math.round(gpus * Charge.WHOLE));
  }

  /** The limits of a chain's first budget. */
  public static List<Overview.Limit> limits(BudgetChain chain) {
    BudgetAccount own = chain.budgets().get(0);
    return own.limits().all().stream().map(limit -> limit(chain, limit, own.used(limit))).toList();
  }

  /** Those, and under each other key the limit of the nearest budget above that has one. */
  public static List<Overview.Limit> limitsWithParents(BudgetChain chain) {
    Map<String, Overview.Limit> byCounter = new TreeMap<>();
    for (BudgetAccount budget : chain.budgets()) {
      for (Limits.Limit limit : budget.limits().all()) {
        byCounter.putIfAbsent(
            limit.counter(),
            limit(
                chain,
                requireNonNull(budget.limits().on(limit.counter())),
                chain.budgets().get(0).used(limit)));
      }
    }
    return List.copyOf(byCounter.values());
  }

  /** For example, "class/h100 1/4, total 2.5/8". */
  public static String summary(List<Overview.Limit> limits) {
    return limits.isEmpty()
        ? "no limit"
        : limits.stream()
            .map(each -> each.key() + " " + written(each.used()) + "/" + written(each.limit()))
            .collect(Collectors.joining(", "));
  }

  private static Overview.Limit limit(BudgetChain chain, Limits.Limit limit, long used) {
    long left = Long.MAX_VALUE;
    String under = "";
    for (BudgetAccount budget : chain.budgets()) {
      for (String counter :
          List.of(
              limit.counter(),
              limit.counter().startsWith(Limits.CLASS_PREFIX) ? Limits.TOTAL : limit.counter())) {
        Limits.Limit binding = budget.limits().on(counter);
        if (binding != null && budget.remaining(binding) < left) {
          left = budget.remaining(binding);
          under = budget.spec().name();
        }
      }
    }
    return new Overview.Limit(
        limit.key(),
        gpus(used),
        gpus(limit.milli()),
        chain.fault() == null ? gpus(left) : 0,
        under);
  }

  public static Overview.Budget budget(BudgetChain chain, Fairness fairness) {
    BudgetAccount own = chain.budgets().get(0);
    BudgetChain.Fault fault = chain.fault();
    return new Overview.Budget(
        own.spec().name(),
        own.spec().parent(),
        chain.budgets().size() - 1,
        fault == null ? null : fault.message(),
        limits(chain),
        shares(own.spec().name(), fairness.shares()),
        fairness.meters().thisPeriod(own, fairness.now()),
        own.entitlement().allowance().stream().mapToObj(Totals::gpus).findAny().orElse(null),
        fairness.shares().overcommitted(own).map(WaitingCondition::message).orElse(null));
  }

  private static List<Overview.Share> shares(String budget, Shares shares) {
    return shares.pools(budget).entrySet().stream()
        .map(
            pool ->
                new Overview.Share(
                    pool.getKey(),
                    gpus(
                        requireNonNull(shares.tree().budget(budget))
                            .guarantee()
                            .getOrDefault(pool.getKey(), 0L)),
                    gpus(pool.getValue().share()),
                    gpus(pool.getValue().guaranteed()),
                    gpus(pool.getValue().fair()),
                    gpus(pool.getValue().spare())))
        .toList();
  }

  private static Overview.Pool plus(Overview.Pool one, Overview.Pool other) {
    return new Overview.Pool(
        one.name(),
        one.resource(),
        one.nodes() + other.nodes(),
        plus(one.capacity(), other.capacity()),
        plus(one.used(), other.used()),
        plus(one.free(), other.free()),
        plus(one.fragmented(), other.fragmented()),
        one.claimable());
  }

  private static double plus(double one, double other) {
    return gpus(Math.round((one + other) * Charge.WHOLE));
  }
}
