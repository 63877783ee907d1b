package dev.berth.core.ledger;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.ClassSpec;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.WaitingCondition;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A namespace's budget and each of its parents, nearest first.
 *
 * @param fault why nothing can be granted under it, if the chain cannot be read
 */
public record Quota(String namespace, List<BudgetAccount> budgets, @Nullable Fault fault) {
  /** What is wrong with a chain. The reason is that of the budget's {@code Ready} condition. */
  public record Fault(String reason, String message) {}

  public boolean entitled() {
    return !budgets.isEmpty()
        && fault == null
        && budgets.stream().allMatch(budget -> budget.spec().vgpu());
  }

  /**
   * Why a claim may not be granted, if it may not.
   *
   * @param earlier what is being granted together with it
   */
  public @Nullable WaitingCondition refuseClaim(
      ClassSpec gpuClass, int count, List<Charge> earlier) {
    return refuse(
        Charge.ofClaim(gpuClass, count), earlier, gpuClass.vgpu() ? gpuClass.name() : null, true);
  }

  /** Why a pod may not be charged this, if it may not. A raw key alone only limits a pod. */
  public @Nullable WaitingCondition refusePod(
      List<Charge> charges, List<Charge> earlier, Predicate<String> isVgpu) {
    List<Charge> granted = new ArrayList<>(earlier);
    for (Charge charge : charges) {
      WaitingCondition refusal =
          refuse(
              charge,
              granted,
              charge.classes().stream().filter(isVgpu).findFirst().orElse(null),
              false);
      if (refusal != null) {
        return refusal;
      }
      granted.add(charge);
    }
    return null;
  }

  /**
   * Names a limit that these charges come under and that is exceeded without them, if there is one.
   */
  public Optional<String> exceeded(List<Charge> charges, List<Charge> earlier) {
    for (BudgetAccount budget : budgets) {
      for (Limits.Limit limit : budget.limits().all()) {
        if (sum(charges, limit) > 0 && budget.used(limit) + sum(earlier, limit) > limit.milli()) {
          return Optional.of(
              "%s in budget %s is over its limit of %s"
                  .formatted(limit.key(), budget.spec().name(), gpus(limit.milli())));
        }
      }
    }
    return Optional.empty();
  }

  /**
   * A limit that is too low for some charges, in thousandths of a GPU.
   *
   * @param asked what they add
   * @param needed what the limit would have to be
   */
  public record Shortfall(String budget, Limits.Limit limit, long asked, long needed) {}

  /** Whether nothing limits the namespace. */
  public boolean isOpen() {
    return budgets.isEmpty() && fault == null;
  }

  /**
   * Why shares may not go to these shared GPUs and to some more that are yet to be chosen, if they
   * may not.
   */
  public @Nullable WaitingCondition refuseShares(Collection<String> gpus, int more) {
    for (BudgetAccount budget : budgets) {
      Limits.Limit limit = budget.limits().on(Limits.SHARED_GPUS);
      long added =
          limit == null
              ? 0
              : more
                  + gpus.stream().distinct().filter(gpu -> !budget.shares.containsKey(gpu)).count();
      if (limit != null && added > 0 && budget.used(limit) + added * 1000 > limit.milli()) {
        return Reason.SHARED_GPU_LIMIT.because(
            "shares on %d more %s would exceed %s in budget %s: the limit is %s, and its shares are on %d"
                .formatted(
                    added,
                    added == 1 ? "GPU" : "GPUs",
                    limit.key(),
                    budget.spec().name(),
                    gpus(limit.milli()),
                    budget.shares.size()));
      }
    }
    return null;
  }

  /** How many of the budgets have no share on this GPU yet. */
  public long newTo(String gpu) {
    return budgets.stream().filter(budget -> !budget.shares.containsKey(gpu)).count();
  }

  public List<Shortfall> shortfalls(List<Charge> charges) {
    return budgets.stream()
        .flatMap(
            budget ->
                budget.limits().all().stream()
                    .map(
                        limit ->
                            new Shortfall(
                                budget.spec().name(),
                                limit,
                                sum(charges, limit),
                                budget.used(limit) + sum(charges, limit))))
        .filter(each -> each.asked() > 0 && each.needed() > each.limit().milli())
        .toList();
  }

  /** The thousandths of a GPU that claims of a class could still get, or nothing for no limit. */
  public OptionalLong remaining(@Nullable ClassSpec gpuClass) {
    if (gpuClass == null || refuseClaim(gpuClass, 0, List.of()) != null) {
      return OptionalLong.of(0);
    }
    List<String> counters = Limits.counters(Charge.ofClaim(gpuClass, 1));
    return budgets.stream()
        .flatMapToLong(
            budget ->
                counters.stream()
                    .map(budget.limits()::on)
                    .filter(Objects::nonNull)
                    .mapToLong(budget::remaining))
        .min();
  }

  private @Nullable WaitingCondition refuse(
      Charge charge, List<Charge> earlier, @Nullable String vgpuClass, boolean claim) {
    if (fault != null) {
      return Reason.BUDGETS_UNAVAILABLE.because(
          describe(charge) + " cannot be granted: " + fault.message());
    }
    if (vgpuClass != null && !entitled()) {
      return Reason.NOT_ENTITLED.because(
          "class %s is a vGPU class, and needs vgpu: true on the budget %s and on each of its parents"
              .formatted(vgpuClass, namespace));
    }
    for (BudgetAccount budget : budgets) {
      boolean governed = false;
      for (String counter : Limits.counters(charge)) {
        Limits.Limit limit = budget.limits().on(counter);
        if (limit == null) {
          continue;
        }
        if (claim && !governed && counter.equals(charge.resource())) {
          return rawKey(charge, budget, limit);
        }
        governed = true;
        long used = budget.used(limit) + sum(earlier, limit);
        if (used + charge.milli() > limit.milli()) {
          return Reason.BUDGET.because(
              "%s would exceed %s in budget %s: the limit is %s, and %s in use"
                  .formatted(
                      describe(charge),
                      limit.key(),
                      budget.spec().name(),
                      gpus(limit.milli()),
                      gpus(used) + (used == 1000 ? " is" : " are")));
        }
      }
    }
    return null;
  }

  private static long sum(List<Charge> charges, Limits.Limit limit) {
    return charges.stream()
        .filter(charge -> Limits.counters(charge).contains(limit.counter()))
        .mapToLong(Charge::milli)
        .sum();
  }

  private static WaitingCondition rawKey(Charge charge, BudgetAccount budget, Limits.Limit limit) {
    return Reason.RAW_KEY.because(
        "%s cannot be claimed: budget %s limits %s, and has neither %s nor %s"
            .formatted(
                describe(charge),
                budget.spec().name(),
                limit.key(),
                Limits.CLASS_PREFIX + charge.classes().get(0),
                Limits.TOTAL));
  }

  private static String describe(Charge charge) {
    String what =
        charge.classes().isEmpty()
            ? charge.resource()
            : "class " + String.join(" or ", charge.classes());
    return gpus(charge.milli()) + (charge.milli() == 1000 ? " GPU of " : " GPUs of ") + what;
  }

  private static String gpus(long milli) {
    return BigDecimal.valueOf(milli, 3).stripTrailingZeros().toPlainString();
  }
}
