package dev.berth.core.preemption;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.fairness.Fairness;
import dev.berth.core.fairness.RankedUnit;
import dev.berth.core.fairness.ShareTree;
import dev.berth.core.fairness.TenantUnits;
import dev.berth.core.fairness.Unit;
import dev.berth.core.model.Holder;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Tier;
import dev.berth.core.model.preemption.Cause;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToLongBiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says whom one waiter may evict, or move. */
final class VictimRules {
  private final Fairness fairness;
  private final Holder waiter;
  private final Set<String> held;
  private final Set<String> named;
  private final Predicate<String> leftAlone;
  private final boolean moves;
  private final Instant now;
  private final boolean member;
  private final Map<String, List<ShareTree.Branch>> apart = new HashMap<>();

  /**
   * Makes the rules for evictions, or those for moves.
   *
   * @param held the nodes of the waiter's hold
   * @param named the only units to consider, when a record is checked; else none
   * @param leftAlone units that the rules would allow, and that are not taken
   */
  VictimRules(
      Fairness fairness,
      Holder waiter,
      Set<String> held,
      Set<String> named,
      Predicate<String> leftAlone,
      boolean moves) {
    this.fairness = fairness;
    this.waiter = waiter;
    this.held = held;
    this.named = named;
    this.leftAlone = leftAlone;
    this.moves = moves;
    now = fairness.now();
    member = fairness.shares().isMember(waiter.tenant());
  }

  Set<String> named() {
    return named;
  }

  boolean moves() {
    return moves;
  }

  /** Whether the waiter's namespace runs anything of lower priority. */
  static boolean outranksOwn(Fairness fairness, Holder waiter) {
    TenantUnits own = fairness.units().tenant(waiter.tenant());
    return own != null
        && fairness.shares().isMember(waiter.tenant())
        && own.lastFirst().stream()
            .filter(RankedUnit::evictable)
            .limit(1)
            .anyMatch(last -> last.unit().holder().priority() < waiter.priority());
  }

  /**
   * The tiers that the waiter could have once its own namespace's victims have gone. A gang may ask
   * for more than its tier is judged by.
   */
  NavigableSet<Tier> tiers() {
    NavigableSet<Tier> tiers = fairness.tiers(waiter.uid());
    Tier worst = tiers.first();
    boolean better = !moves && outranksOwn(fairness, waiter);
    boolean worse = member && waiter.ref().kind() == ObjectKind.GANG;
    Stream.of(Tier.SPARE, Tier.FAIR, Tier.GUARANTEED)
        .filter(tier -> tier.isBelow(worst) ? worse : better)
        .forEach(tiers::add);
    return tiers.descendingSet();
  }

  /**
   * Null if a waiter of this tier may not take the unit. The node is the one on which it was found,
   * if it was.
   */
  @Nullable Target target(RankedUnit ranked, Tier tier, @Nullable String node) {
    if (!ranked.evictable() || ranked.unit().holder().uid().equals(waiter.uid())) {
      return null;
    }
    Cause cause =
        moves
            ? move(ranked, tier)
            : node != null
                    && held.contains(node)
                    && ranked.unit().end().filter(end -> !now.isBefore(end)).isPresent()
                ? Cause.OVERRUN
                : cause(ranked, tier);
    if (cause == null
        || leftAlone.test(ranked.id())
        || !(named.isEmpty() || named.contains(ranked.id()))) {
      return null;
    }
    boolean free = cause == Cause.OVERRUN || ranked.unit().state() == Unit.State.TERMINATING;
    Instant protectedUntil = ranked.unit().released().plus(fairness.config().minRunTime());
    return new Target(
        ranked,
        cause,
        ranked.tier(),
        free,
        free || protectedUntil.isBefore(now) ? now : protectedUntil);
  }

  /**
   * Whether each budget that holds the target and not the waiter is still over its guarantee, once
   * others have gone.
   */
  boolean mayTake(Target target, ToLongBiFunction<ShareTree.Branch, String> gone) {
    return !(target.cause() == Cause.RECLAIM
            || target.cause() == Cause.FAIR_SHARE
            || target.cause() == Cause.TURN)
        || target.unit().gpus().keySet().stream()
            .anyMatch(
                pool ->
                    budgetsOf(target).stream()
                        .allMatch(
                            budget -> budget.overGuarantee(pool) > gone.applyAsLong(budget, pool)));
  }

  /** Those that hold the target and not the waiter. */
  List<ShareTree.Branch> budgetsOf(Target target) {
    return apart.computeIfAbsent(
        target.unit().holder().tenant(),
        namespace -> fairness.shares().tree().apart(namespace, waiter.tenant()));
  }

  /** The target, with the cause that follows from the tier that the waiter really gets. */
  Target settled(Target target, Tier tier) {
    return target.cause() == Cause.OVERRUN || moves
        ? target
        : target.because(requireNonNullElse(cause(target.ranked(), tier), target.cause()));
  }

  private @Nullable Cause cause(RankedUnit ranked, Tier tier) {
    Tier its = ranked.tier();
    Holder holder = ranked.unit().holder();
    if (!member || its == Tier.OUTSIDER) {
      return null;
    }
    if (holder.tenant().equals(waiter.tenant())) {
      return holder.priority() < waiter.priority() && !tier.isBelow(its) ? Cause.PRIORITY : null;
    }
    if (its.isBelow(tier)) {
      return tier == Tier.GUARANTEED ? Cause.RECLAIM : Cause.FAIR_SHARE;
    }
    Duration turn = fairness.config().turn();
    return its == Tier.SPARE
            && !turn.isZero()
            && !now.isBefore(ranked.unit().released().plus(turn))
            && fairness.shares().tree().hasUsedMore(holder.tenant(), waiter.tenant())
        ? Cause.TURN
        : null;
  }

  private static @Nullable Cause move(RankedUnit ranked, Tier tier) {
    Unit unit = ranked.unit();
    return unit.holder().policy().movable()
            && unit.state() == Unit.State.RUNNING
            && !tier.isBelow(ranked.tier())
        ? Cause.MOVE
        : null;
  }
}
