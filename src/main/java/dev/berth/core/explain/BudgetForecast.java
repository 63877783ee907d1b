package dev.berth.core.explain;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Limits;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.pod.ClaimEntry;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.pods.PodState;
import dev.berth.core.report.Forecast;
import dev.berth.core.report.Overview;
import dev.berth.core.report.TenantView;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What somebody who sees only one namespace can tell about new pods and claims: whether they fit
 * what its GPUQuota says is left.
 */
public final class BudgetForecast {
  private BudgetForecast() {}

  /**
   * Takes them in their order, and a gang's pods together.
   *
   * @param isNew by uid
   * @param freed what the pods were charged that an update ends
   */
  public static Forecast of(
      ClusterSnapshot snapshot, String namespace, Predicate<String> isNew, List<Charge> freed) {
    Map<Object, Map<Ref, List<Charge>>> units = new LinkedHashMap<>();
    Cluster cluster = snapshot.scheduler.planners().cluster();
    snapshot
        .all(ClaimFact.class)
        .filter(claim -> isNew.test(claim.uid()))
        .forEach(
            claim ->
                units.put(
                    claim.ref(),
                    Map.of(claim.ref(), ordered(cluster, claim.className(), claim.count()))));
    for (PodState pod :
        snapshot
            .scheduler
            .pods()
            .all()
            .filter(each -> isNew.test(each.fact().uid()) && each.fact().awaitsRelease())
            .sorted(PodState.OLDEST_FIRST)
            .toList()) {
      units
          .computeIfAbsent(
              requireNonNullElse(snapshot.scheduler.gangs().of(pod), pod),
              unused -> new LinkedHashMap<>())
          .put(pod.ref(), least(snapshot, pod.fact()));
    }
    Optional<TenantView> quota = TenantViews.stored(snapshot, namespace);
    Forecast forecast = Forecast.empty();
    List<Charge> taken = List.of();
    for (Map<Ref, List<Charge>> unit : units.values()) {
      List<Charge> asked = Charge.merged(unit.values().stream().flatMap(List::stream));
      List<Charge> earlier = taken;
      Optional<WaitingCondition> blocked =
          quota.flatMap(view -> blocked(view, asked, earlier, freed));
      taken =
          blocked.isPresent()
              ? taken
              : Charge.merged(Stream.concat(taken.stream(), asked.stream()));
      WaitingCondition why =
          blocked.orElse(
              new WaitingCondition(
                  "",
                  (quota.isPresent()
                          ? "it fits what is left of the budget"
                          : "the namespace has no GPUQuota")
                      + "; whether a node has room for it is unknown without the right to read the whole cluster"));
      unit.keySet()
          .forEach(
              ref ->
                  (blocked.isPresent() ? forecast.waiting() : forecast.unknown())
                      .add(
                          Forecast.Item.of(
                              ref.kind().noun(), ref.key(), "", why.reason(), why.message())));
    }
    return forecast;
  }

  /** A pod on claims costs only those that are made for it. */
  private static List<Charge> least(ClusterSnapshot snapshot, PodFact pod) {
    Cluster cluster = snapshot.scheduler.planners().cluster();
    ClaimUse use =
        snapshot
            .all(VmiFact.class)
            .filter(vmi -> vmi.ref().equals(pod.vmi()))
            .map(VmiFact::use)
            .findAny()
            .orElse(pod.use());
    return use.isEmpty()
        ? cluster.pricing().anywhere(pod.demand(), Quantities.MAX, pod.demand().className())
        : use.entries().stream()
            .flatMap(
                entry ->
                    entry instanceof ClaimEntry.Template template
                        ? ordered(cluster, template.className(), template.count()).stream()
                        : Stream.empty())
            .toList();
  }

  private static List<Charge> ordered(Cluster cluster, String className, int count) {
    return Stream.ofNullable(cluster.classes().spec(className))
        .map(gpuClass -> gpuClass.charge(count))
        .toList();
  }

  private static Optional<WaitingCondition> blocked(
      TenantView quota, List<Charge> asked, List<Charge> taken, List<Charge> freed) {
    if (quota.problem() != null) {
      return Optional.of(Reason.BUDGETS_UNAVAILABLE.because(quota.problem()));
    }
    for (Overview.Limit shown : quota.limits()) {
      Limits.Limit limit =
          new Limits.Limit(
              shown.key(), Limits.counterOf(shown.key()), Math.round(shown.left() * Charge.WHOLE));
      long left = limit.milli() + limit.of(freed) - limit.of(taken);
      if (limit.of(asked) > left) {
        return Optional.of(
            Reason.BUDGET.because(
                "it needs %s under %s, and budget %s would leave %s"
                    .formatted(
                        Quantities.ofGpus(limit.of(asked)),
                        shown.key(),
                        shown.leftUnder(),
                        Quantities.ofGpus(left))));
      }
    }
    return Optional.empty();
  }
}
