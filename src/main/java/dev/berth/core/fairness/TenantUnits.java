package dev.berth.core.fairness;

import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Tier;
import dev.berth.core.model.pod.Demand;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The units of one namespace, and their tiers. */
public final class TenantUnits {
  /** The namespace's sums in one pool, in thousandths of a GPU. */
  static final class Account {
    long guarantee;
    long share;

    /** What really holds GPUs, and of that what is fixed. */
    long held;

    long heldFixed;

    /**
     * What counts for the tiers: without what is ending, and with the waiters that room is kept
     * for.
     */
    long counted;

    long fixed;
    long guaranteed;
    long fair;

    /** Those last two as they were before the latest marking, subtracted from what they may be. */
    private long guaranteeLeft;

    private long shareLeft;

    Tier tierOfFixed() {
      return fixed <= guarantee ? Tier.GUARANTEED : fixed <= share ? Tier.FAIR : Tier.SPARE;
    }
  }

  final String namespace;
  final Map<String, Account> accounts = new TreeMap<>();
  final Map<Demand, Long> asks = new HashMap<>();
  boolean member;
  int rank;

  /** Those that are not fixed, in the order in which they get their tiers. */
  private final NavigableSet<RankedUnit> listed = new TreeSet<>(RankedUnit.LISTED);

  private int units;

  /** Whether the sums of the tiers are out of date, and whether a waiter could gain by that. */
  boolean stale;

  private boolean newVictim;

  /** When its tiers were last worked out, on the counter of {@link Shares}. */
  long markedAt;

  /**
   * Whether the latest marking may have raised a waiter's tier. That of a gang's growth rises with
   * its minimum's.
   */
  boolean gained;

  TenantUnits(String namespace) {
    this.namespace = namespace;
  }

  public String namespace() {
    return namespace;
  }

  /** Its place in the order in which members are served within a tier. */
  public int rank() {
    return rank;
  }

  /** Its units that are not fixed, from the lowest priority and the latest release up. */
  public Collection<RankedUnit> lastFirst() {
    return Collections.unmodifiableCollection(listed.descendingSet());
  }

  /** Whether it has GPUs in a tier below this one, other than those that are ending. */
  public boolean hasBelow(Tier tier) {
    for (Account account : accounts.values()) {
      if (member
          && tier != Tier.SPARE
          && account.counted - account.guaranteed - (tier == Tier.FAIR ? account.fair : 0) > 0) {
        return true;
      }
    }
    return false;
  }

  Account account(String pool) {
    return accounts.computeIfAbsent(pool, unused -> new Account());
  }

  boolean isEmpty() {
    return units == 0 && asks.isEmpty();
  }

  void add(RankedUnit ranked, int sign) {
    Unit unit = ranked.unit;
    boolean fixed = unit.holder().policy().fixed();
    units += sign;
    for (int i = 0; i < ranked.accounts.length; i++) {
      Account account = ranked.accounts[i];
      long milli = sign * ranked.amounts[i];
      long held = unit.state() == Unit.State.AWAITED ? 0 : milli;
      account.held += held;
      account.heldFixed += fixed ? held : 0;
      account.fixed += fixed ? milli : 0;
      account.counted += ranked.ending ? 0 : milli;
    }
    if (sign < 0) {
      listed.remove(ranked);
    } else if (!fixed) {
      listed.add(ranked);
      newVictim |= ranked.evictable();
    }
    stale |= sign > 0 || fixed || ranked.tier != Tier.SPARE;
  }

  /** A Spare unit that goes changes no other's tier. */
  void setEnding(RankedUnit ranked, boolean ending) {
    if (ranked.ending != ending) {
      ranked.ending = ending;
      for (int i = 0; i < ranked.accounts.length; i++) {
        ranked.accounts[i].counted += ending ? -ranked.amounts[i] : ranked.amounts[i];
      }
      newVictim |= !ending;
      stale |= !ending || ranked.tier != Tier.SPARE;
    }
  }

  /** The best tier in which this much more would fit, once some units have gone. */
  Tier tierOfMore(String pool, long milli, Collection<RankedUnit> gone) {
    Account account = account(pool);
    long guaranteed = account.guaranteed;
    long both = account.guaranteed + account.fair;
    for (RankedUnit each : gone) {
      long freed = each.tenant.equals(this) ? each.unit.gpus().getOrDefault(pool, 0L) : 0;
      guaranteed -= each.tier == Tier.GUARANTEED ? freed : 0;
      both -= each.tier == Tier.SPARE ? 0 : freed;
    }
    return guaranteed + milli <= account.guarantee
        ? Tier.GUARANTEED
        : both + milli <= account.share ? Tier.FAIR : Tier.SPARE;
  }

  /** The same for what it would take in each of some pools, in the best of them. */
  Tier bestTierOfMore(Map<String, Long> byPool) {
    Tier best = Tier.SPARE;
    for (Map.Entry<String, Long> pool : byPool.entrySet()) {
      Tier tier = tierOfMore(pool.getKey(), pool.getValue(), List.of());
      best = best.isBelow(tier) ? tier : best;
    }
    return best;
  }

  /** Gives each unit its tier. Returns whether that may let in a waiter that had no way in. */
  boolean mark(Function<String, @Nullable RankedUnit> byId) {
    boolean helps = newVictim;
    stale = false;
    newVictim = false;
    gained = false;
    for (Account account : accounts.values()) {
      account.guaranteed = Math.min(account.fixed, account.guarantee);
      account.fair = Math.max(0, Math.min(account.fixed, account.share) - account.guaranteed);
    }
    List<RankedUnit> rest = new ArrayList<>();
    List<Tier> before = new ArrayList<>();
    for (RankedUnit each : member ? listed : List.<RankedUnit>of()) {
      Tier was = each.tier;
      each.tier = Tier.SPARE;
      if (!each.ending && !take(each, Tier.GUARANTEED, byId)) {
        rest.add(each);
        before.add(was);
      } else {
        gained |=
            !each.ending
                && was != Tier.GUARANTEED
                && each.unit.holder().ref().kind() == ObjectKind.GANG;
      }
    }
    for (int i = 0; i < rest.size(); i++) {
      take(rest.get(i), Tier.FAIR, byId);
      helps |= rest.get(i).tier.isBelow(before.get(i));
      gained |=
          before.get(i).isBelow(rest.get(i).tier)
              && rest.get(i).unit.holder().ref().kind() == ObjectKind.GANG;
    }
    for (Account account : accounts.values()) {
      long guaranteeLeft = account.guarantee - account.guaranteed;
      long shareLeft = account.share - account.guaranteed - account.fair;
      gained |= guaranteeLeft > account.guaranteeLeft || shareLeft > account.shareLeft;
      account.guaranteeLeft = guaranteeLeft;
      account.shareLeft = shareLeft;
    }
    return helps || gained;
  }

  /** No slot of a gang ranks above its minimum, without which it could not stay. */
  private static boolean take(
      RankedUnit each, Tier tier, Function<String, @Nullable RankedUnit> byId) {
    RankedUnit minimum =
        each.unit.slots().isEmpty() && each.unit.state() != Unit.State.AWAITED
            ? null
            : byId.apply(each.unit.holder().uid());
    if (minimum != null && minimum.tier.isBelow(tier)) {
      return false;
    }
    for (int i = 0; i < each.accounts.length; i++) {
      Account account = each.accounts[i];
      long left =
          (tier == Tier.GUARANTEED ? account.guarantee : account.share - account.fair)
              - account.guaranteed;
      if (each.amounts[i] > left) {
        return false;
      }
    }
    for (int i = 0; i < each.accounts.length; i++) {
      each.accounts[i].guaranteed += tier == Tier.GUARANTEED ? each.amounts[i] : 0;
      each.accounts[i].fair += tier == Tier.FAIR ? each.amounts[i] : 0;
    }
    each.tier = tier;
    return true;
  }
}
