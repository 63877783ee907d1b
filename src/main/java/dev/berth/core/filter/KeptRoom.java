package dev.berth.core.filter;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.BudgetAccount;
import dev.berth.core.ledger.Changes;
import dev.berth.core.ledger.DeviceUse;
import dev.berth.core.ledger.Ledger;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.Sums;
import dev.berth.core.model.Tier;
import dev.berth.core.model.pod.PodFact;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What preemptions keep for their waiters, on nodes and under budgets. Unlike a hold, no priority
 * passes it.
 */
public final class KeptRoom {
  /**
   * What is kept for one waiter.
   *
   * @param order greater for a later preemption
   * @param room the ledger entries that the waiter will have
   * @param victims the ids of the ledger entries that will make way for it
   * @param refunds those of them whose charges make way too
   * @param pod the waiter, if it is a pod, for the rules that pods have about each other
   */
  public record Entry(
      Holder waiter,
      Tier tier,
      long order,
      boolean evicting,
      Instant notBefore,
      List<Usage> room,
      Set<String> victims,
      Set<String> refunds,
      @Nullable PodFact pod) {
    /** Whether this gets room that both could use. */
    public boolean precedes(Entry other) {
      return evicting || (tier != other.tier ? other.tier.isBelow(tier) : order <= other.order);
    }
  }

  private record Counter(String budget, String key) {}

  /**
   * An entry's part of each limit: all of it, and what is left once its victims have given theirs
   * back.
   */
  private record Part(Entry entry, Map<Counter, Long> whole, Map<Counter, Long> net) {}

  private final Ledger ledger;
  private final Changes changes;
  private final Map<String, Part> byWaiter = new LinkedHashMap<>();
  private final Map<String, List<Entry>> byNode = new HashMap<>();
  private final Map<Counter, Long> whole = new HashMap<>();
  private final Map<Counter, Long> lacking = new HashMap<>();
  private final Map<Counter, Long> surplus = new HashMap<>();
  private final Map<String, Long> refunded = new HashMap<>();

  KeptRoom(Ledger ledger, Changes changes) {
    this.ledger = ledger;
    this.changes = changes;
  }

  public boolean isEmpty() {
    return byWaiter.isEmpty();
  }

  public @Nullable Entry of(String waiter) {
    Part part = byWaiter.get(waiter);
    return part == null ? null : part.entry();
  }

  public Stream<Entry> all() {
    return byWaiter.values().stream().map(Part::entry);
  }

  /** The entries with room on a node. */
  Stream<String> nodes() {
    return byNode.keySet().stream();
  }

  public List<Entry> on(String node) {
    return byNode.getOrDefault(node, List.of());
  }

  /** Sets what is kept for a waiter; null for nothing. */
  public void put(String waiter, @Nullable Entry entry) {
    Part now = entry == null ? null : price(entry);
    Part before = now == null ? byWaiter.remove(waiter) : byWaiter.put(waiter, now);
    if (!Objects.equals(before, now)) {
      count(before, -1);
      count(now, 1);
    }
  }

  /** Whether the charges of a ledger entry are counted as given back to some waiter. */
  public boolean refunds(String id) {
    return refunded.containsKey(id);
  }

  /** What must be left free under each limit, by a waiter that starts now. */
  public Quota.Offset offsetFor(Holder waiter) {
    if (byWaiter.isEmpty() || waiter.replaces()) {
      return Quota.Offset.NONE;
    }
    Part own = byWaiter.get(waiter.uid());
    return (budget, limit) -> {
      Counter counter = new Counter(budget.spec().name(), limit.key());
      return own == null
          ? whole.getOrDefault(counter, 0L)
          : lacking.getOrDefault(counter, 0L) - Math.max(0, own.net().getOrDefault(counter, 0L));
    };
  }

  /** The same, once the victims that are being evicted have gone. */
  public Quota.Offset offsetLater() {
    return (budget, limit) -> {
      Counter counter = new Counter(budget.spec().name(), limit.key());
      return lacking.getOrDefault(counter, 0L) - surplus.getOrDefault(counter, 0L);
    };
  }

  /**
   * What a waiter must leave free on a node. One that has room kept for itself, or that only
   * replaces what it has, leaves just what the victims there will not free.
   */
  Resources against(Holder waiter, NodeState node) {
    Entry own = of(waiter.uid());
    Set<String> opened = new HashSet<>();
    if (own != null) {
      roomOn(own, node).forEach(usage -> opened.addAll(usage.groups()));
    }
    Resources kept = Resources.NONE;
    for (Entry entry : applying(own, node)) {
      kept =
          kept.plus(
              own != null || waiter.replaces()
                  ? net(entry, node, opened)
                  : needs(entry, node, opened));
    }
    return kept;
  }

  /**
   * The shared GPUs that a waiter may still join: none that victims are to leave empty, or whose
   * room is kept.
   */
  List<SharedGpu> joinable(Holder waiter, Room room, Share share) {
    NodeState node = room.node();
    List<Entry> entries = applying(of(waiter.uid()), node);
    return entries.isEmpty()
        ? room.joinable()
        : room.joinable().stream()
            .filter(
                gpu -> {
                  BigDecimal left = gpu.room(node.gpuMib());
                  for (Entry entry : entries) {
                    BigDecimal kept = sharesOf(roomOn(entry, node), gpu.id(), node);
                    if (kept.signum() == 0 && empties(entry, node, gpu.id())) {
                      return false;
                    }
                    BigDecimal freed =
                        of(waiter.uid()) != null || waiter.replaces()
                            ? sharesOf(victimsOn(entry, node), gpu.id(), node)
                            : BigDecimal.ZERO;
                    left = left.subtract(kept.subtract(freed).max(BigDecimal.ZERO));
                  }
                  return left.compareTo(share.need(node.gpuMib())) >= 0;
                })
            .toList();
  }

  /** What an entry needs on a node beyond what its victims there will free. */
  public Resources net(Entry entry, NodeState node, Set<String> opened) {
    Resources freed =
        victimsOn(entry, node).map(Usage::resources).reduce(Resources.NONE, Resources::plus);
    int emptied =
        (int)
            victimsOn(entry, node)
                .flatMap(usage -> usage.groups().stream())
                .distinct()
                .filter(group -> empties(entry, node, group))
                .count();
    return needs(entry, node, opened).minus(freed.plus(ledger.reservationCost().times(emptied)));
  }

  public static Stream<Usage> roomOn(Entry entry, NodeState node) {
    return entry.room().stream().filter(usage -> node.name().equals(usage.node()));
  }

  public static Stream<Usage> victimsOn(Entry entry, NodeState node) {
    return node.usages().stream().filter(usage -> entry.victims().contains(usage.id()));
  }

  /** A GPU that is yet to be shared is counted once, for the first that needs it. */
  private Resources needs(Entry entry, NodeState node, Set<String> opened) {
    int added =
        (int)
            roomOn(entry, node)
                .flatMap(usage -> usage.groups().stream())
                .filter(group -> node.devices().sharedGpu(group) == null && opened.add(group))
                .count();
    return roomOn(entry, node)
        .map(Usage::resources)
        .reduce(ledger.reservationCost().times(added), Resources::plus);
  }

  private List<Entry> applying(@Nullable Entry own, NodeState node) {
    List<Entry> entries = on(node.name());
    return own == null || entries.isEmpty()
        ? entries
        : entries.stream()
            .filter(entry -> !entry.waiter().equals(own.waiter()) && entry.precedes(own))
            .toList();
  }

  private static boolean empties(Entry entry, NodeState node, String group) {
    return node.usages().stream()
        .filter(
            usage -> usage.deviceUse() instanceof DeviceUse.Uses && usage.groups().contains(group))
        .allMatch(usage -> entry.victims().contains(usage.id()));
  }

  private static BigDecimal sharesOf(Stream<Usage> usages, String group, NodeState node) {
    return usages
        .map(
            usage ->
                usage.deviceUse() instanceof DeviceUse.Uses uses && uses.groups().contains(group)
                    ? uses.share().need(node.gpuMib())
                    : BigDecimal.ZERO)
        .reduce(BigDecimal.ZERO, BigDecimal::add);
  }

  private Part price(Entry entry) {
    Map<Counter, Long> asked = new HashMap<>();
    entry.room().forEach(usage -> price(usage, 1, asked));
    Map<Counter, Long> net = new HashMap<>(asked);
    entry.refunds().stream()
        .map(ledger::usage)
        .filter(Objects::nonNull)
        .forEach(usage -> price(usage, -1, net));
    return new Part(entry, asked, net);
  }

  private void price(Usage usage, int sign, Map<Counter, Long> sums) {
    for (BudgetAccount budget : ledger.budgets().chain(usage.holder().tenant()).budgets()) {
      budget
          .limits()
          .all()
          .forEach(
              limit ->
                  Sums.add(
                      sums,
                      new Counter(budget.spec().name(), limit.key()),
                      sign * limit.of(usage.charges())));
    }
  }

  private void count(@Nullable Part part, int sign) {
    if (part == null) {
      return;
    }
    Entry entry = part.entry();
    entry.refunds().forEach(id -> Sums.add(refunded, id, sign));
    part.whole().forEach((counter, milli) -> Sums.add(whole, counter, sign * milli));
    part.net()
        .forEach(
            (counter, milli) -> {
              Sums.add(lacking, counter, sign * Math.max(0, milli));
              Sums.add(surplus, counter, entry.evicting() ? sign * Math.max(0, -milli) : 0);
            });
    if (sign < 0 && !part.whole().isEmpty()) {
      changes.changed(Changes.Topic.BUDGETS);
    }
    entry.room().stream()
        .map(usage -> requireNonNull(usage.node()))
        .distinct()
        .forEach(
            node -> {
              List<Entry> entries =
                  Stream.concat(
                          on(node).stream()
                              .filter(other -> !other.waiter().uid().equals(entry.waiter().uid())),
                          sign > 0 ? Stream.of(entry) : Stream.empty())
                      .sorted(Comparator.comparingLong(Entry::order))
                      .toList();
              byNode.compute(node, (name, old) -> entries.isEmpty() ? null : entries);
              if (sign < 0 && ledger.node(node) != null) {
                changes.opened(node);
              }
            });
  }
}
