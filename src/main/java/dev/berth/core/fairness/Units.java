package dev.berth.core.fairness;

import dev.berth.core.model.Holder;
import dev.berth.core.model.Sums;
import dev.berth.core.model.pod.Demand;
import java.time.Instant;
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

/** All that holds GPUs or waits for some. It is empty until a budget or a pod opts in. */
public final class Units {
  /**
   * A pod, a claim or a gang that waits. Its asks are those of {@link Pools#ask}, each with its
   * number.
   *
   * @param least what it needs to start, which gives it its tier; none if it could not start now
   * @param all what it would take if there were room, which counts towards its namespace's demand
   */
  public record Waiting(Holder holder, Map<Demand, Long> least, Map<Demand, Long> all) {}

  private final Pools pools;
  private final Map<String, TenantUnits> tenants = new HashMap<>();
  private final Map<String, RankedUnit> byId = new HashMap<>();
  private final Map<String, RankedUnit> byEntry = new HashMap<>();
  private final Map<String, Waiting> waiting = new HashMap<>();
  private final Map<String, Instant> leaving = new LinkedHashMap<>();
  private final Set<String> victims = new HashSet<>();
  private final Set<TenantUnits> changed = new LinkedHashSet<>();

  /** By waiter, what it needs in each pool, until it or the pools change. */
  private final Map<String, Map<String, Long>> needs = new HashMap<>();

  private int movable;

  Units(Pools pools) {
    this.pools = pools;
  }

  public @Nullable RankedUnit get(String id) {
    return byId.get(id);
  }

  /** The unit that a ledger entry is part of. */
  public @Nullable RankedUnit ofEntry(String id) {
    return byEntry.get(id);
  }

  public @Nullable TenantUnits tenant(String namespace) {
    return tenants.get(namespace);
  }

  public Collection<TenantUnits> tenants() {
    return Collections.unmodifiableCollection(tenants.values());
  }

  public boolean anyMovable() {
    return movable > 0;
  }

  public @Nullable Waiting waiting(String uid) {
    return waiting.get(uid);
  }

  /**
   * By uid, when each pod is due to go that is being deleted, and whose room will then be free. It
   * is in no unit.
   */
  public Map<String, Instant> leaving() {
    return Collections.unmodifiableMap(leaving);
  }

  /** Returns whether that is news. A null time says that it is not leaving. */
  public boolean setLeaving(String pod, @Nullable Instant due) {
    return !Objects.equals(due, due == null ? leaving.remove(pod) : leaving.put(pod, due));
  }

  /** Sets the unit with this id; null for none. */
  public void put(String id, @Nullable Unit unit) {
    RankedUnit before = byId.get(id);
    if (Objects.equals(before == null ? null : before.unit, unit)) {
      return;
    }
    if (before != null) {
      byId.remove(id);
      before.unit.entries().forEach(entry -> byEntry.remove(entry, before));
    }
    RankedUnit now = unit == null ? null : new RankedUnit(unit, open(unit.holder().tenant()));
    if (now != null) {
      now.ending = victims.contains(id);
      byId.put(id, now);
      now.unit.entries().forEach(entry -> byEntry.put(entry, now));
    }
    count(before, -1);
    count(now, 1);
  }

  /** Sets the waiter with this uid; null for none. */
  public void putWaiting(String uid, @Nullable Waiting now) {
    needs.remove(uid);
    Waiting before = now == null ? waiting.remove(uid) : waiting.put(uid, now);
    if (now != null && !now.equals(before)) {
      ask(open(now.holder().tenant()), now.all(), 1);
    }
    if (before != null && !before.equals(now)) {
      ask(open(before.holder().tenant()), before.all(), -1);
    }
  }

  /** Says whether a preemption names a unit, which then counts for no tier. */
  public void setVictim(String id, boolean named) {
    RankedUnit unit = byId.get(id);
    if ((named ? victims.add(id) : victims.remove(id)) && unit != null) {
      unit.tenant.setEnding(unit, named);
      changed.add(unit.tenant);
    }
  }

  public boolean isVictim(String id) {
    return victims.contains(id);
  }

  Map<String, Long> needs(String uid) {
    Waiting found = waiting.get(uid);
    return found == null
        ? Map.of()
        : needs.computeIfAbsent(uid, unused -> pools.reachedBy(found.least()));
  }

  void poolsChanged() {
    needs.clear();
  }

  TenantUnits open(String namespace) {
    return tenants.computeIfAbsent(namespace, TenantUnits::new);
  }

  void dropIfUnused(TenantUnits tenant) {
    if (tenant.isEmpty() && !tenant.member) {
      tenants.remove(tenant.namespace, tenant);
    }
  }

  List<TenantUnits> takeChanged() {
    return Sums.take(changed);
  }

  private void count(@Nullable RankedUnit ranked, int sign) {
    if (ranked != null) {
      ranked.tenant.add(ranked, sign);
      movable += ranked.unit.holder().policy().movable() ? sign : 0;
      ask(ranked.tenant, ranked.unit.asks(), sign);
    }
  }

  private void ask(TenantUnits tenant, Map<Demand, Long> asks, int sign) {
    asks.forEach(
        (ask, count) -> {
          Sums.add(tenant.asks, ask, sign * count);
          if (!tenant.asks.containsKey(ask)) {
            pools.forget(ask);
          }
        });
    changed.add(tenant);
  }
}
