package dev.berth.core.ledger;

import dev.berth.core.model.Blocker;
import dev.berth.core.model.Blocker.OverLimit;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.cluster.ClassSpec;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The only check of whether a namespace's classes and budgets allow something. Each check returns
 * what blocks it, or null. {@code earlier} is what is being granted in the same decision.
 */
public final class Quota {
  /** What fair sharing has to say about one waiter. */
  public interface ShareCheck {
    ShareCheck NONE = charges -> null;

    /** The charges are all that it would add, on nodes that have been chosen. */
    @Nullable Blocker check(List<Charge> charges);

    /** Why no node would do. */
    default @Nullable Blocker checkAnywhere() {
      return null;
    }
  }

  /**
   * What preemptions add to the use under a limit: what is kept for waiters, less what victims give
   * back.
   */
  public interface Offset {
    Offset NONE = (budget, limit) -> 0;

    long of(BudgetAccount budget, Limits.Limit limit);
  }

  private final BudgetChain chain;
  private final Classes classes;
  private final List<HeldBudgets.Hold> holds;

  /** By budget, the charges of the pods that rollouts are about to end. */
  private final Map<String, List<Charge>> leaving;

  private final ShareCheck shares;
  private final Offset offset;

  /** With no holds, no surge and no fair sharing. */
  public Quota(BudgetChain chain, Classes classes) {
    this(chain, classes, List.of(), Map.of(), ShareCheck.NONE, Offset.NONE);
  }

  private Quota(
      BudgetChain chain,
      Classes classes,
      List<HeldBudgets.Hold> holds,
      Map<String, List<Charge>> leaving,
      ShareCheck shares,
      Offset offset) {
    this.chain = chain;
    this.classes = classes;
    this.holds = holds;
    this.leaving = leaving;
    this.shares = shares;
    this.offset = offset;
  }

  /** The same, less what is kept for those that are served before a waiter. */
  public Quota behind(HeldBudgets held, Predicate<Holder> ahead) {
    return new Quota(chain, classes, held.ahead(chain, ahead), leaving, shares, offset);
  }

  /**
   * The same, with each budget's surge. It goes only as far as what is leaving, so that use ends up
   * within the limit.
   */
  public Quota surging(Map<String, List<Charge>> leavingByBudget) {
    return new Quota(chain, classes, holds, leavingByBudget, shares, offset);
  }

  public Quota with(ShareCheck otherShares, Offset otherOffset) {
    return new Quota(chain, classes, holds, leaving, otherShares, otherOffset);
  }

  public BudgetChain chain() {
    return chain;
  }

  /** The waiters whose holds apply. */
  public List<Holder> keptFor() {
    return holds.stream().map(HeldBudgets.Hold::waiter).sorted(Holder.SERVING).toList();
  }

  /** Whether no charge could be refused, so that none needs working out. */
  public boolean unrestricted() {
    return chain.isEmpty() && classes.resources().isEmpty();
  }

  /** Whether anything new may be given of a class. A null name asks for no class. */
  public @Nullable Blocker checkClass(@Nullable String name) {
    return name == null ? null : checkClass(name, classes.spec(name));
  }

  public static @Nullable Blocker checkClass(String name, @Nullable ClassSpec gpuClass) {
    return gpuClass == null || gpuClass.terminating()
        ? new Blocker.ClassUnavailable(name, gpuClass != null)
        : null;
  }

  public @Nullable Blocker checkClaim(String className, int count, List<Charge> earlier) {
    ClassSpec gpuClass = classes.spec(className);
    return gpuClass == null ? checkClass(className) : checkClaim(gpuClass, count, earlier);
  }

  public @Nullable Blocker checkClaim(ClassSpec gpuClass, int count, List<Charge> earlier) {
    String name = gpuClass.name();
    Blocker blocker =
        gpuClass.terminating()
            ? checkClass(name, gpuClass)
            : check(gpuClass.charge(count), earlier, gpuClass.vgpu() ? name : null, true);
    blocker = blocker != null ? blocker : checkShares(List.of(gpuClass.charge(count)), earlier);
    return blocker != null ? blocker : checkHolds(List.of(gpuClass.charge(count)), earlier);
  }

  public @Nullable Blocker checkPods(List<Charge> charges, List<Charge> earlier) {
    Blocker blocker = checkLimits(charges, earlier);
    blocker = blocker != null ? blocker : checkShares(charges, earlier);
    return blocker != null ? blocker : checkHolds(charges, earlier);
  }

  /** The same before a node is chosen, for the least that pods could be charged. */
  public @Nullable Blocker checkAnywhere(List<Charge> charges, List<Charge> earlier) {
    Blocker blocker = checkLimits(charges, earlier);
    blocker = blocker != null ? blocker : shares.checkAnywhere();
    return blocker != null ? blocker : checkHolds(charges, earlier);
  }

  private @Nullable Blocker checkShares(List<Charge> charges, List<Charge> earlier) {
    return shares.check(
        earlier.isEmpty() ? charges : Stream.concat(charges.stream(), earlier.stream()).toList());
  }

  private @Nullable Blocker checkLimits(List<Charge> charges, List<Charge> earlier) {
    List<Charge> granted = new ArrayList<>(earlier);
    for (Charge charge : charges) {
      String vgpuClass = charge.classes().stream().filter(classes::isVgpu).findFirst().orElse(null);
      Blocker blocker = check(charge, granted, vgpuClass, false);
      if (blocker != null) {
        return blocker;
      }
      granted.add(charge);
    }
    return null;
  }

  /**
   * A limit under which holds leave too little.
   *
   * @param most what use and holds may add up to for the charges to fit
   */
  public record Kept(
      BudgetAccount budget, Limits.Limit limit, List<HeldBudgets.Hold> holds, long most) {
    /** The same with only the oldest hold that is enough by itself, if one is. */
    public Kept least() {
      return holds.stream()
          .sorted(Comparator.comparing(HeldBudgets.Hold::waiter, Holder.SERVING))
          .map(hold -> new Kept(budget, limit, List.of(hold), most))
          .filter(Kept::isTooMuch)
          .findFirst()
          .orElse(this);
    }

    public boolean isTooMuch() {
      long taken = budget.used(limit);
      for (HeldBudgets.Hold hold : holds) {
        taken += hold.under(budget, limit);
      }
      return taken > most;
    }
  }

  /** Whether these charges would take what is kept for another waiter. */
  public @Nullable Blocker checkHolds(List<Charge> charges, List<Charge> earlier) {
    Kept kept = kept(charges, earlier);
    return kept == null
        ? null
        : Reason.HELD_FOR_OTHER.because(
            "what is freed under %s in budget %s is kept for a workload that is ahead in the queue, and has waited long"
                .formatted(kept.limit().key(), kept.budget().spec().name()));
  }

  /** The first limit under which they would, or null. */
  public @Nullable Kept kept(List<Charge> charges, List<Charge> earlier) {
    for (BudgetAccount budget : holds.isEmpty() ? List.<BudgetAccount>of() : chain.budgets()) {
      for (Limits.Limit limit : budget.limits().all()) {
        long added = limit.of(charges) + limit.of(earlier);
        List<HeldBudgets.Hold> under =
            holds.stream()
                .filter(
                    hold -> hold.chain().budgets().contains(budget) && limit.of(hold.charges()) > 0)
                .toList();
        Kept kept = new Kept(budget, limit, under, limit.milli() + surge(budget, limit) - added);
        if (!under.isEmpty() && added > 0 && limit.of(charges) > 0 && kept.isTooMuch()) {
          return kept;
        }
      }
    }
    return null;
  }

  /** Whether shares may go to these shared GPUs, and to some more that are yet to be chosen. */
  public @Nullable Blocker checkSharedGpus(Collection<String> gpus, int more) {
    for (BudgetAccount budget : chain.budgets()) {
      Limits.Limit limit = budget.limits().on(Limits.SHARED_GPUS);
      if (limit != null) {
        Set<String> used = budget.shares.keySet();
        long added = more + gpus.stream().distinct().filter(gpu -> !used.contains(gpu)).count();
        if (added > 0
            && (used.size() + added) * Charge.WHOLE
                > limit.milli()
                    + (leaving.containsKey(budget.spec().name()) ? budget.limits().surge() : 0)) {
          return new Blocker.OverSharedGpus(
              budget.spec().name(), limit.milli(), used.size(), added);
        }
      }
    }
    return null;
  }

  /** How many of the budgets have no share on this GPU yet. */
  public long budgetsNewTo(String gpu) {
    return chain.budgets().stream().filter(budget -> !budget.shares.containsKey(gpu)).count();
  }

  /** Every limit that these charges together would exceed. */
  public List<OverLimit> overLimits(List<Charge> charges, List<Charge> earlier) {
    List<OverLimit> over = new ArrayList<>();
    for (BudgetAccount budget : chain.budgets()) {
      for (Limits.Limit limit : budget.limits().all()) {
        long asked = limit.of(charges);
        if (asked > 0) {
          over.add(usage(budget, limit, earlier, charges.get(0).withMilli(asked)));
        }
      }
    }
    return over.stream().filter(each -> each.needed() > each.limit()).toList();
  }

  /** The limits that these charges come under, and that are exceeded without them. */
  public Stream<OverLimit> alreadyOver(List<Charge> charges, List<Charge> earlier) {
    return overLimits(charges, earlier).stream().filter(each -> each.used() > each.limit());
  }

  /** How many units claims of a class could still get, or nothing for no limit. */
  public OptionalLong remaining(ClassSpec gpuClass) {
    if (checkClaim(gpuClass, 0, List.of()) != null) {
      return OptionalLong.of(0);
    }
    Charge one = gpuClass.charge(1);
    List<String> counters = Limits.counters(one);
    return chain.budgets().stream()
        .flatMapToLong(
            budget ->
                counters.stream()
                    .map(budget.limits()::on)
                    .filter(Objects::nonNull)
                    .mapToLong(limit -> budget.remaining(limit) / one.on(limit.counter())))
        .min();
  }

  /** A limit on a resource name alone limits pods, and allows no claim. */
  private @Nullable Blocker check(
      Charge charge, List<Charge> earlier, @Nullable String vgpuClass, boolean claim) {
    if (chain.fault() != null) {
      return new Blocker.BudgetsUnavailable(charge, chain.fault().message());
    }
    if (vgpuClass != null && !chain.entitled()) {
      return new Blocker.NotEntitled(vgpuClass, chain.namespace());
    }
    Blocker first = null;
    for (BudgetAccount budget : chain.budgets()) {
      boolean limited = false;
      for (String counter : Limits.counters(charge)) {
        Limits.Limit limit = budget.limits().on(counter);
        if (limit == null) {
          continue;
        }
        if (claim && !limited && counter.equals(charge.resource())) {
          return first != null
              ? first
              : new Blocker.RawKey(charge, budget.spec().name(), limit.key());
        }
        limited = true;
        OverLimit usage = usage(budget, limit, earlier, charge.withMilli(charge.on(counter)));
        if (usage.isPermanent()) {
          return usage;
        }
        long most = limit.milli() + surge(budget, limit);
        if (first == null && usage.needed() + offset.of(budget, limit) > most) {
          first =
              usage.needed() > most
                  ? usage
                  : Reason.HELD_FOR_OTHER.because(
                      "what is free under %s in budget %s is kept for a workload for which pods are being evicted"
                          .formatted(limit.key(), budget.spec().name()));
        }
      }
    }
    return first;
  }

  private static OverLimit usage(
      BudgetAccount budget, Limits.Limit limit, List<Charge> earlier, Charge asked) {
    long used = budget.used(limit) + limit.of(earlier);
    return new OverLimit(
        budget.spec().name(), limit.key(), limit.milli(), budget.limits().surge(), used, asked);
  }

  private long surge(BudgetAccount budget, Limits.Limit limit) {
    return Math.min(
        budget.limits().surge(), limit.of(leaving.getOrDefault(budget.spec().name(), List.of())));
  }
}
