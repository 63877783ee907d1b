package dev.berth.core.filter;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.BudgetChain;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Change;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Answers "what if" on a cluster. Its changes wake no waiter, and closing it undoes them all, at
 * the cost of only what it changed. Simulations nest.
 */
public final class Simulation implements AutoCloseable {
  private final Cluster cluster;
  private final Function<Holder, Quota> quotas;
  private final Deque<Runnable> undo = new ArrayDeque<>();

  /** By ledger entry, how to put back the rest of what was evicted with it. */
  private final Map<String, Runnable> evicted = new HashMap<>();

  /** By shared GPU, the entries that went with its last sharer, and whether it was closed. */
  private final Map<String, List<Usage>> reservations = new HashMap<>();

  private final Set<String> closed = new HashSet<>();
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
    String id = victim.id();
    Neighbours.Resident resident = cluster.neighbours().get(id);
    Volumes.Mounts mounts = cluster.volumes().mountsOf(id);
    evicted.put(
        id,
        () -> {
          setResident(id, resident);
          mount(id, mounts);
        });
    NodeState node = cluster.node(victim.node());
    if (node != null) {
      victim.groups().forEach(group -> rememberIfClosed(node, group));
    }
    remove(id);
    setResident(id, null);
    mount(id, null);
    if (node != null) {
      victim.groups().forEach(group -> dropIfUnused(node, group));
    }
  }

  /** Puts back an entry that was evicted, whatever has been done since. */
  public void restore(Usage victim) {
    victim
        .groups()
        .forEach(
            group ->
                requireNonNullElse(reservations.remove(group), List.<Usage>of())
                    .forEach(this::add));
    add(victim);
    requireNonNull(evicted.get(victim.id())).run();
    victim.groups().stream()
        .filter(closed::contains)
        .forEach(group -> cluster.ledger().close(requireNonNull(victim.node()), group));
  }

  /** Frees a shared GPU that has no sharer, as its lane will. */
  public void dropIfUnused(NodeState node, String group) {
    SharedGpu gpu = node.devices().sharedGpu(group);
    if (gpu != null && !gpu.hasSharers()) {
      rememberIfClosed(node, group);
      List<Usage> unused =
          node.usages().stream().filter(usage -> usage.groups().contains(group)).toList();
      reservations.put(group, unused);
      unused.forEach(usage -> remove(usage.id()));
    }
  }

  /** That a GPU takes no sharer again is no ledger entry, and would be lost with its last one. */
  private void rememberIfClosed(NodeState node, String group) {
    SharedGpu gpu = node.devices().sharedGpu(group);
    if (gpu != null && gpu.closed() && !gpu.lost()) {
      closed.add(group);
      record(() -> cluster.ledger().close(node.name(), group));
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

  /** Changes a node that exists. */
  public void setNode(NodeFact node) {
    NodeFact before = requireNonNull(cluster.nodeFact(node.name()));
    cluster.apply(Change.seen(node));
    record(() -> cluster.apply(Change.seen(before)));
  }

  /** Sets one limit of a budget. A default budget becomes the namespace's own. */
  public void setLimit(BudgetChain chain, String budget, String key, long milli) {
    BudgetSpec old =
        chain.budgets().stream()
            .map(BudgetAccount::spec)
            .filter(spec -> spec.name().equals(budget))
            .findAny()
            .orElseThrow();
    boolean stored = cluster.budgets().has(old);
    String name = stored ? budget : chain.namespace();
    Map<String, String> limits = new HashMap<>(old.limits());
    limits.put(key, Quantities.ofMilli(milli));
    cluster
        .budgets()
        .put(
            name,
            new BudgetSpec(
                name,
                old.parent(),
                limits,
                old.vgpu(),
                old.surge(),
                old.fairShare(),
                old.allowance()));
    record(() -> cluster.budgets().put(name, stored ? old : null));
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
