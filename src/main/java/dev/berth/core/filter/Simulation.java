package dev.berth.core.filter;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.BudgetChain;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Change;
import dev.berth.core.model.Holder;
import dev.berth.core.model.storage.VolumeClaimFact;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Answers "what if" on a cluster. Its changes wake no waiter, and closing it undoes them all, at
 * the cost of only what it changed. Simulations nest.
 */
public final class Simulation implements AutoCloseable {
  private final Cluster cluster;
  private final Function<Holder, Quota> quotas;
  private final Deque<Runnable> undo = new ArrayDeque<>();
  private long revision;

  public Simulation(Cluster cluster) {
    this(cluster, holder -> cluster.quota(holder));
  }

  /** With other budgets than those that waiters have now. */
  public Simulation(Cluster cluster, Function<Holder, Quota> quotas) {
    this.cluster = cluster;
    this.quotas = quotas;
    cluster.changes().simulate(1);
  }

  /** A simulation in which no budget limits anything. */
  public static Simulation withoutBudgets(Cluster cluster) {
    Quota unlimited = new Quota(BudgetChain.UNLIMITED, cluster.classes());
    return new Simulation(cluster, holder -> unlimited);
  }

  /** A simulation on {@link Cluster#vacated}, in which the budgets have only their claims. */
  public static Simulation withVacatedBudgets(Cluster vacated) {
    return new Simulation(
        vacated,
        holder -> new Quota(vacated.budgets().vacated(holder.tenant()), vacated.classes()));
  }

  public Simulation nested() {
    return new Simulation(cluster, quotas);
  }

  public Cluster cluster() {
    return cluster;
  }

  public Quota quota(Holder waiter) {
    return quotas.apply(waiter);
  }

  /** Grows with each change, and with each that is undone. */
  public long revision() {
    return revision;
  }

  public void add(Usage usage) {
    replace(usage.id(), usage);
  }

  /** Removes one ledger entry, and nothing else. */
  public void remove(String id) {
    replace(id, null);
  }

  /** Removes an entry as if its pod had ended, with the reservation pods that only it needed. */
  public void evict(Usage victim) {
    remove(victim.id());
    setResident(victim.id(), null);
    mount(victim.id(), null);
    NodeState node = cluster.node(victim.node());
    if (node != null && !victim.groups().isEmpty()) {
      Predicate<String> unused =
          id ->
              victim.groups().contains(id)
                  && !requireNonNull(node.devices().sharedGpu(id)).hasSharers();
      node.usages().stream()
          .filter(
              usage ->
                  usage.deviceUse() instanceof DeviceUse.Reserves
                      && usage.groups().stream().anyMatch(unused))
          .toList()
          .forEach(reservation -> remove(reservation.id()));
    }
  }

  /** Sets where a pod is, for affinity and spread rules; null for nowhere. */
  public void setResident(String id, Neighbours.@Nullable Resident resident) {
    Neighbours.Resident before = cluster.neighbours().get(id);
    cluster.neighbours().put(id, resident);
    record(() -> cluster.neighbours().put(id, before));
  }

  /** Sets the volumes that a pod uses; null for none. */
  public void mount(String id, Volumes.@Nullable Mounts mounts) {
    Volumes.Mounts before = cluster.volumes().mount(id, mounts);
    record(() -> cluster.volumes().mount(id, before));
  }

  /** Adds a PersistentVolumeClaim that does not exist. */
  public void add(VolumeClaimFact claim) {
    cluster.apply(Change.seen(claim));
    record(() -> cluster.apply(Change.gone(claim)));
  }

  /** The present state, to go back to. */
  public int mark() {
    return undo.size();
  }

  public void backTo(int mark) {
    for (; undo.size() > mark; revision++) {
      undo.pop().run();
    }
  }

  @Override
  public void close() {
    backTo(0);
    cluster.changes().simulate(-1);
  }

  private void replace(String id, @Nullable Usage usage) {
    Usage before = cluster.ledger().usage(id);
    cluster.ledger().replace(id, usage);
    record(() -> cluster.ledger().replace(id, before));
  }

  private void record(Runnable step) {
    undo.push(step);
    revision++;
  }
}
