package dev.berth.core.autoscaling;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.Pricing;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.planning.Billing;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.ScaleUpDemand;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Charges waiters one after the other as if their nodes had come, to see which their budgets allow.
 * Closing it takes all back.
 */
final class BudgetTrial implements AutoCloseable {
  /**
   * What a waiter would cost.
   *
   * @param classes for each of its parts
   * @param refusal null if its budgets allow it
   */
  record Quote(List<ClassChoice> classes, List<Charge> charges, @Nullable Blocker refusal) {}

  private record Tenant(String namespace, boolean fixed) {}

  private final Planners planners;
  private final Cluster cluster;
  private final Simulation simulation;
  private final Map<Demand, ClassChoice> choices = new HashMap<>();

  /** Guarantees go by what runs, which no simulation changes. */
  private final Map<Tenant, List<Charge>> byTenant = new HashMap<>();

  BudgetTrial(Planners planners) {
    this.planners = planners;
    cluster = planners.cluster();
    simulation = new Simulation(cluster);
  }

  /**
   * The autoscaler chooses the pool, so a waiter is charged under each class that it can reach and
   * afford.
   */
  Quote quote(ScaleUpDemand waiter) {
    List<Charge> charges = new ArrayList<>();
    for (ClaimFact claim : waiter.orders()) {
      Blocker refusal = waiter.quota().checkClaim(claim.className(), claim.count(), charges);
      if (refusal != null) {
        return new Quote(List.of(), charges, refusal);
      }
      charges.add(requireNonNull(cluster.classes().spec(claim.className())).charge(claim.count()));
    }
    List<ClassChoice> classes = new ArrayList<>();
    for (ScaleUpDemand.Part part : waiter.parts()) {
      Quote one = quote(waiter, part, charges);
      if (one.refusal() != null) {
        return one;
      }
      classes.addAll(one.classes());
      charges.addAll(one.charges());
    }
    List<Charge> earlier = byTenant.getOrDefault(tenant(waiter), List.of());
    return new Quote(
        classes,
        charges,
        earlier.isEmpty() || charges.isEmpty()
            ? null
            : cluster.fairness().checkFor(waiter.holder()).check(merged(earlier, charges)));
  }

  /** {@code sharedGpus} name the GPUs that its shares would be on. */
  void charge(ScaleUpDemand waiter, Quote quote, List<String> sharedGpus) {
    DeviceUse shares =
        sharedGpus.isEmpty()
            ? null
            : new DeviceUse.Uses(
                sharedGpus, Share.ofFraction(BigDecimal.ONE, sharedGpus.size()), true, false);
    simulation.add(
        new Usage(
            "scale-up/" + waiter.subject().uid(),
            waiter.holder(),
            null,
            Resources.NONE,
            List.of(),
            shares,
            quote.charges()));
    byTenant.merge(tenant(waiter), quote.charges(), BudgetTrial::merged);
  }

  @Override
  public void close() {
    simulation.close();
  }

  private Quote quote(ScaleUpDemand waiter, ScaleUpDemand.Part part, List<Charge> earlier) {
    ClassChoice all =
        choices.computeIfAbsent(part.demand(), demand -> ClassChoice.of(cluster, demand));
    if (part.unpaid() == null) {
      return new Quote(List.of(all), List.of(), null);
    }
    if (all.left().isEmpty()) {
      List<Charge> charges = price(part, null, all.gpuMib());
      return new Quote(List.of(all), charges, check(waiter, charges, earlier));
    }
    Map<ClassSpec, List<Charge>> affordable = new LinkedHashMap<>();
    Blocker refusal = null;
    for (ClassSpec gpuClass : all.left()) {
      List<Charge> charges =
          price(
              part,
              gpuClass.name(),
              gpuClass.memoryMib() > 0 ? gpuClass.memoryMib() : all.gpuMib());
      Blocker own = check(waiter, charges, earlier);
      if (own == null) {
        affordable.put(gpuClass, charges);
      }
      refusal = refusal != null ? refusal : own;
    }
    return affordable.isEmpty()
        ? new Quote(List.of(), List.of(), refusal)
        : new Quote(
            List.of(all.only(cluster, part.demand(), List.copyOf(affordable.keySet()))),
            Charge.dearest(affordable.values().stream().flatMap(List::stream)),
            null);
  }

  /** Memory on a GPU of unknown size costs the least that it could. */
  private List<Charge> price(ScaleUpDemand.Part part, @Nullable String className, long gpuMib) {
    Pricing pricing = cluster.pricing();
    long mib = gpuMib > 0 ? gpuMib : Quantities.MAX;
    Function<Demand, List<Charge>> price =
        demand ->
            className != null || demand.devices().asksForGpus()
                ? pricing.anywhere(demand, mib, className)
                : pricing.atMost(demand, mib);
    Demand unpaid = requireNonNull(part.unpaid());
    if (part.set() != null) {
      return Charge.merged(
          price.apply(unpaid).stream().map(charge -> charge.times(part.pods().size())));
    }
    Billing.Bill bill = planners.billing().bill(part.pods().get(0).demanding(unpaid), price);
    // The rest of a Workload that has been paid for may be charged under no class yet.
    return Charge.milli(bill.charges()) + Charge.milli(bill.credit()) <= 0
        ? List.of()
        : Charge.merged(price.apply(unpaid).stream());
  }

  private static @Nullable Blocker check(
      ScaleUpDemand waiter, List<Charge> charges, List<Charge> earlier) {
    return charges.isEmpty() ? null : waiter.quota().checkPods(charges, earlier);
  }

  private static List<Charge> merged(List<Charge> some, List<Charge> more) {
    return Charge.merged(Stream.concat(some.stream(), more.stream()));
  }

  private static Tenant tenant(ScaleUpDemand waiter) {
    return new Tenant(waiter.holder().tenant(), waiter.holder().policy().fixed());
  }
}
