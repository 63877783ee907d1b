package dev.berth.core.preemption;

import static java.util.Objects.requireNonNull;

import dev.berth.core.fairness.Units;
import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.KeptRoom;
import dev.berth.core.filter.Neighbours;
import dev.berth.core.filter.Simulation;
import dev.berth.core.filter.Volumes;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.Quota;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.Candidate;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Turns some nodes, in a simulation, into what they will be: without the pods that are ending, and
 * with the waiters that other preemptions keep room for.
 *
 * @param others how each of those preemptions is counted
 * @param stuck whether the pod with a uid is long past its deletion
 */
record Outlook(Cluster cluster, Function<KeptRoom.Entry, Counted> others, Predicate<String> stuck) {
  enum Counted {
    /** Its victims are gone, and its waiter is there. */
    DONE,
    /** Its victims are still there, and what it needs beyond their room is taken. */
    PENDING,
    NOT
  }

  Outlook counting(Function<KeptRoom.Entry, Counted> other) {
    return new Outlook(cluster, other, stuck);
  }

  /** Charges stay as they are. {@link #offset} has what becomes of them, on all nodes. */
  void apply(Simulation on, Collection<NodeState> nodes, Candidate waiter) {
    PodFact pod = waiter.asPod();
    if (pod != null && !pod.demand().podRules().requiresNothing()) {
      cluster.kept().all().forEach(entry -> settle(on, entry));
    }
    nodes.forEach(node -> apply(on, node));
  }

  /** What is added to the use under each limit by then. */
  Quota.Offset offset() {
    Units units = cluster.fairness().units();
    Quota.Offset kept = cluster.kept().offsetLater();
    Map<List<Object>, Long> known = new HashMap<>();
    return (budget, limit) ->
        kept.of(budget, limit)
            - known.computeIfAbsent(
                List.of(budget, limit),
                unused ->
                    units.leaving().keySet().stream()
                        .filter(uid -> !cluster.kept().refunds(uid))
                        .flatMap(uid -> Stream.ofNullable(cluster.ledger().usage(uid)))
                        .filter(
                            usage ->
                                cluster
                                    .budgets()
                                    .chain(usage.holder().tenant())
                                    .budgets()
                                    .contains(budget))
                        .mapToLong(usage -> limit.of(usage.charges()))
                        .sum());
  }

  /** Frees an entry's room, and leaves its charges. */
  static void vacate(Simulation on, Usage usage) {
    on.evict(usage);
    on.add(Usage.onBudgets(usage.id(), usage.holder(), usage.charges()));
  }

  private void apply(Simulation on, NodeState node) {
    List<KeptRoom.Entry> entries = cluster.kept().on(node.name());
    Map<String, Instant> leaving = cluster.fairness().units().leaving();
    for (Usage usage : List.copyOf(node.usages())) {
      if (leaving.containsKey(usage.id())
          || entries.stream()
              .anyMatch(
                  entry ->
                      others.apply(entry) == Counted.DONE
                          && entry.victims().contains(usage.id())
                          && !stuck.test(usage.id()))) {
        vacate(on, usage);
      }
    }
    for (SharedGpu gpu : List.copyOf(node.devices().sharedGpus())) {
      if (!gpu.hasSharers()
          && node.usages().stream()
              .noneMatch(usage -> usage.groups().contains(gpu.id()) && stuck.test(usage.id()))) {
        on.dropIfUnused(node, gpu.id());
      }
    }
    for (KeptRoom.Entry entry : entries) {
      if (others.apply(entry) == Counted.DONE) {
        KeptRoom.roomOn(entry, node)
            .forEach(usage -> on.add(usage.with(usage.resources(), List.of())));
        settle(on, entry);
      } else if (others.apply(entry) == Counted.PENDING) {
        on.add(
            Usage.onNode(
                "pending/" + entry.waiter().uid() + "@" + node.name(),
                Holder.NOBODY,
                node.name(),
                cluster.kept().net(entry, node, new HashSet<>())));
      }
    }
  }

  private static void settle(Simulation on, KeptRoom.Entry entry) {
    PodFact pod = entry.pod();
    if (pod != null) {
      String node = requireNonNull(entry.room().get(0).node());
      on.setResident(pod.uid(), Neighbours.Resident.of(pod, node));
      on.mount(pod.uid(), Volumes.Mounts.of(pod, node, false));
    }
  }
}
