package dev.berth.core.explain;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.filter.Cluster;
import dev.berth.core.filter.Simulation;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Reason;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.planning.Blocked;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.Plan;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Works out when waiters will start, if running pods keep to their declared run times and nothing
 * new comes before them.
 */
final class StartTimes {
  /** These bound the work. A waiter that is further back, or starts later, has no time. */
  private static final int MAX_WAITERS = 100;

  private static final int MAX_ENDS = 200;

  private final ClusterSnapshot snapshot;
  private final Cluster cluster;
  private final Map<String, Instant> starts = new HashMap<>();
  private final NavigableMap<Instant, List<Usage>> ends = new TreeMap<>();

  StartTimes(ClusterSnapshot snapshot, List<WaitingList.Entry> queue) {
    this.snapshot = snapshot;
    cluster = snapshot.scheduler.planners().cluster();
    snapshot
        .scheduler
        .preemptions()
        .forEach(record -> starts.put(record.waiter().uid(), lastEnd(record)));
    for (Usage usage : cluster.ledger().usages()) {
      Optional.ofNullable(cluster.fairness().units().ofEntry(usage.id()))
          .flatMap(ranked -> ranked.unit().end())
          .filter(snapshot.now::isBefore)
          .ifPresent(end -> endsAt(end, usage));
    }
    if (!ends.isEmpty()) {
      play(
          queue.stream()
              .filter(waiter -> !starts.containsKey(waiter.holder().uid()))
              .limit(MAX_WAITERS)
              .toList());
    }
  }

  /** In RFC 3339; empty if it is not known. */
  String of(Holder waiter) {
    Instant start = starts.get(waiter.uid());
    return start == null ? "" : start.plusMillis(999).truncatedTo(ChronoUnit.SECONDS).toString();
  }

  /** When the last victim will have used up its grace. */
  private Instant lastEnd(PreemptionRecord record) {
    Instant atMost = record.notBefore().plus(cluster.fairness().config().maxGrace());
    return record.victims().stream()
        .flatMap(victim -> victim.pods().stream())
        .flatMap(pod -> Stream.ofNullable(snapshot.scheduler.pods().get(pod.uid())))
        .map(pod -> requireNonNullElse(pod.fact().deletionDue(), atMost))
        .max(Comparator.naturalOrder())
        .orElse(record.notBefore());
  }

  private void play(List<WaitingList.Entry> queue) {
    Set<String> holding = Set.copyOf(new Inventory(snapshot).holds().values());
    try (Simulation simulation = new Simulation(cluster)) {
      Map<WaitingList.Entry, Candidate> left = new LinkedHashMap<>();
      for (WaitingList.Entry waiter : queue) {
        Candidate candidate = waiter.candidate().get();
        // One that fits and still waits is held back by something that has no end time.
        if (candidate != null
            && (isHeldBack(waiter)
                || candidate.plan(simulation, cluster.nodes()) instanceof Blocked)) {
          left.put(waiter, candidate);
        }
      }
      for (int step = 0; step < MAX_ENDS && !ends.isEmpty() && !left.isEmpty(); step++) {
        Map.Entry<Instant, List<Usage>> end = ends.pollFirstEntry();
        end.getValue().forEach(simulation::evict);
        boolean kept = false;
        for (WaitingList.Entry waiter : List.copyOf(left.keySet())) {
          if (!(kept && isHeldBack(waiter))
              && requireNonNull(left.get(waiter)).plan(simulation, cluster.nodes())
                  instanceof Plan plan) {
            left.remove(waiter);
            start(simulation, waiter.holder(), plan, end.getKey());
          } else {
            kept |= holding.contains(waiter.row().kind() + " " + waiter.holder().ref());
          }
        }
      }
    }
  }

  private void start(Simulation simulation, Holder waiter, Plan plan, Instant time) {
    starts.put(waiter.uid(), time);
    Duration runTime = waiter.policy().runTime();
    for (Usage usage : plan.usages()) {
      simulation.add(usage);
      if (runTime != null) {
        endsAt(time.plus(runTime), usage);
      }
    }
  }

  private void endsAt(Instant end, Usage usage) {
    ends.computeIfAbsent(end, unused -> new ArrayList<>()).add(usage);
  }

  private static boolean isHeldBack(WaitingList.Entry waiter) {
    return waiter.row().reason().equals(Reason.HELD_FOR_OTHER.label());
  }
}
