package dev.berth.core.filter;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fairness.Fairness;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a waiter must leave free on each node: the holds of large waiters, and the room that
 * preemptions keep.
 */
public final class HeldCapacity {
  /**
   * What is kept free for one waiter, as it is given back.
   *
   * @param resource the GPUs that it waits for
   * @param start when it will fit if the pods there keep to their declared run times; null if that
   *     is not known
   */
  public record Hold(
      Holder waiter, String resource, Map<String, Resources> byNode, @Nullable Instant start) {}

  private final Changes changes;
  private final Fairness fairness;

  /** By waiter. There is at most one for each class. */
  private final Map<String, Hold> holds;

  private final @Nullable KeptRoom kept;

  /** Whether holds are passed only by an outsider's priority. */
  private final boolean strict;

  HeldCapacity(Changes changes, Fairness fairness, KeptRoom kept) {
    this(changes, fairness, new HashMap<>(), kept, false);
  }

  private HeldCapacity(
      Changes changes,
      Fairness fairness,
      Map<String, Hold> holds,
      @Nullable KeptRoom kept,
      boolean strict) {
    this.changes = changes;
    this.fairness = fairness;
    this.holds = holds;
    this.kept = kept;
    this.strict = strict;
  }

  /** A view in which no tier and no declared run time passes a hold. */
  public HeldCapacity strict() {
    return new HeldCapacity(changes, fairness, holds, kept, true);
  }

  public HeldCapacity withoutKeptRoom() {
    return new HeldCapacity(changes, fairness, holds, null, strict);
  }

  /** A view without the holds of some waiters. */
  public HeldCapacity without(Predicate<String> waiters) {
    Map<String, Hold> others = new HashMap<>(holds);
    others.keySet().removeIf(waiters);
    return new HeldCapacity(changes, fairness, others, kept, strict);
  }

  public boolean isEmpty() {
    return holds.isEmpty() && (kept == null || kept.isEmpty());
  }

  /** Completes "kept for". It names no tenant. */
  public String phrase() {
    return holds.isEmpty()
        ? "a workload for which pods are being evicted"
        : "a larger workload which has waited long";
  }

  public Collection<Hold> all() {
    return Collections.unmodifiableCollection(holds.values());
  }

  public @Nullable Hold of(String waiter) {
    return holds.get(waiter);
  }

  /** The nodes of all holds, and of all room that preemptions keep. */
  public Stream<String> nodes() {
    return Stream.concat(
        holds.values().stream().flatMap(hold -> hold.byNode().keySet().stream()),
        kept == null ? Stream.empty() : kept.nodes());
  }

  /** Sets a waiter's hold; null for none. */
  public void put(String waiter, @Nullable Hold now) {
    Hold before = now == null ? holds.remove(waiter) : holds.put(waiter, now);
    if (!Objects.equals(before, now)) {
      // A new hold lets nobody in, but it changes why others wait.
      Stream.of(before, now)
          .filter(Objects::nonNull)
          .forEach(each -> each.byNode().keySet().forEach(changes::opened));
    }
  }

  /** All that a waiter must leave free on a node. */
  public Resources against(Holder waiter, NodeState node) {
    return allIfDra(heldAgainst(waiter, node.name()), node).plus(keptAgainst(waiter, node));
  }

  /**
   * The part of that which is for holds. Room that is kept for the waiter itself comes before them.
   */
  public Resources heldAgainst(Holder waiter, String node) {
    Resources held = Resources.NONE;
    for (Hold hold : holds.values()) {
      Resources there = hold.byNode().get(node);
      if (there != null
          && !outranks(waiter, hold, node)
          && (strict || !endsInTime(waiter, hold))
          && !hasRoomOn(waiter, node)) {
        held = held.plus(there);
      }
    }
    return held;
  }

  /** The part of that which is for preemptions. */
  public Resources keptAgainst(Holder waiter, NodeState node) {
    return kept == null || kept.on(node.name()).isEmpty()
        ? Resources.NONE
        : allIfDra(kept.against(waiter, node), node);
  }

  /** A count does not say which DRA devices a waiter needs, so all that are free are left to it. */
  private static Resources allIfDra(Resources amounts, NodeState node) {
    Resources all = amounts;
    for (String resource : amounts.amounts().keySet()) {
      all = node.fromDra(resource) ? all.max(Resources.of(resource, node.free(resource))) : all;
    }
    return all;
  }

  /** Whether a waiter may pass any hold, which it then does only if it fits nowhere else. */
  public boolean mayPass(Holder waiter) {
    return !holds.isEmpty()
        && !strict
        && (fairness.shares().hasMembers() || waiter.policy().runTime() != null);
  }

  /**
   * The start of a hold whose GPUs a waiter takes with these entries, since it will have ended by
   * then.
   */
  public Optional<Instant> backfilled(
      Holder waiter, List<Usage> usages, Function<String, @Nullable NodeState> nodes) {
    return holds.values().stream()
        .filter(hold -> endsInTime(waiter, hold))
        .filter(
            hold ->
                usages.stream()
                    .anyMatch(
                        usage -> {
                          NodeState node = usage.node() == null ? null : nodes.apply(usage.node());
                          Resources there = node == null ? null : hold.byNode().get(node.name());
                          return node != null
                              && there != null
                              && !outranks(waiter, hold, node.name())
                              && node.free(hold.resource()) < there.get(hold.resource());
                        }))
        .map(hold -> requireNonNull(hold.start()))
        .min(Comparator.naturalOrder());
  }

  List<SharedGpu> joinable(Holder waiter, Room room, Share share) {
    return kept == null ? room.joinable() : kept.joinable(waiter, room, share);
  }

  /** Once a tenant is a member, its priorities count only in its own namespace. */
  private boolean outranks(Holder waiter, Hold hold, String node) {
    Holder holder = hold.waiter();
    boolean higher = waiter.priority() > holder.priority();
    if (waiter.replaces() || holder.uid().equals(waiter.uid())) {
      return true;
    }
    if (!fairness.shares().isMember(waiter.tenant())
        && !fairness.shares().isMember(holder.tenant())) {
      return higher;
    }
    String pool = fairness.pools().of(node, hold.resource());
    return !strict
        && ((higher && waiter.tenant().equals(holder.tenant()))
            || fairness.tier(holder.uid(), pool).isBelow(fairness.tier(waiter.uid(), pool)));
  }

  private boolean endsInTime(Holder waiter, Hold hold) {
    Duration runTime = waiter.policy().runTime();
    return runTime != null
        && hold.start() != null
        && !fairness.now().plus(runTime).isAfter(hold.start());
  }

  private boolean hasRoomOn(Holder waiter, String node) {
    return kept != null
        && kept.on(node).stream().anyMatch(entry -> entry.waiter().uid().equals(waiter.uid()));
  }
}
