package dev.berth.plan;

import dev.berth.config.Settings;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.SchedulerConfig;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalDouble;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.function.IntConsumer;

/** Offers a trace's pods to one policy, one at a time. */
public final class Replay {
  /** A trace has no reservation pods, so they take no memory here. */
  public static final SchedulerConfig RULES =
      Settings.load(null, List.of("reservation.resources={requests: {memory: 0}}")).rules();

  /**
   * One pod, and where it went.
   *
   * @param node empty for a refusal
   * @param demandPercent the GPUs asked for up to and with it, of all that there are
   * @param allocatedPercent the GPUs in use after it
   * @param waited in seconds, in a timed replay
   */
  public record Arrival(
      String pod,
      String node,
      List<Integer> cards,
      double demandPercent,
      double allocatedPercent,
      long waited) {}

  /** How a replay went. {@code allocatedPercent} is as of its end. */
  public record Result(
      String policy, List<Arrival> arrivals, double allocatedPercent, double peakPercent) {
    public long placed() {
      return arrivals.stream().filter(arrival -> !arrival.node().isEmpty()).count();
    }

    /** The mean over the arrivals whose demand rounds to this percentage, as the paper has it. */
    public OptionalDouble allocatedAt(int demandPercent) {
      return arrivals.stream()
          .filter(arrival -> Math.round(arrival.demandPercent()) == demandPercent)
          .mapToDouble(Arrival::allocatedPercent)
          .average();
    }
  }

  private record Waiting(int index, Trace.Pod pod, PodFact fact) {}

  private record Departure(long time, int index, TraceCluster.Seat seat, long milli) {}

  private final TraceCluster cluster;
  private final double percentPerMilli;
  private final boolean timed;
  private final List<Arrival> arrivals = new ArrayList<>();
  private final List<Waiting> waiting = new ArrayList<>();
  private final PriorityQueue<Departure> departures =
      new PriorityQueue<>(
          Comparator.comparingLong(Departure::time).thenComparingInt(Departure::index));
  private long allocated;
  private long peak;

  private Replay(TraceCluster cluster, long capacityMilli, boolean timed) {
    this.cluster = cluster;
    this.timed = timed;
    percentPerMilli = 100.0 / (double) capacityMilli;
  }

  /**
   * Runs a replay.
   *
   * @param timed whether pods leave after their time, and wait where they would be refused
   * @param progress is told how many pods have been offered
   */
  public static Result run(
      Trace trace,
      List<Trace.Pod> pods,
      SchedulerConfig rules,
      String policy,
      long seed,
      boolean timed,
      IntConsumer progress) {
    Replay replay =
        new Replay(
            new TraceCluster(trace, rules, policy, Arrivals.random(~seed)),
            trace.capacityMilli(),
            timed);
    long demand = 0;
    for (Trace.Pod pod :
        timed
            ? pods.stream().sorted(Comparator.comparingLong(Trace.Pod::created)).toList()
            : pods) {
      demand += pod.gpuMilli();
      replay.departUntil(pod.created());
      replay.arrive(pod, demand);
      progress.accept(replay.arrivals.size());
    }
    replay.departUntil(Long.MAX_VALUE);
    return new Result(
        policy, replay.arrivals, replay.percent(replay.allocated), replay.percent(replay.peak));
  }

  private void arrive(Trace.Pod pod, long demand) {
    Waiting next = new Waiting(arrivals.size(), pod, cluster.fact(pod));
    arrivals.add(new Arrival(pod.name(), "", List.of(), percent(demand), percent(allocated), 0));
    if (!seat(next, pod.created(), true) && timed) {
      waiting.add(next);
    }
  }

  private void departUntil(long time) {
    while (!departures.isEmpty() && departures.element().time() <= time) {
      Departure gone = departures.remove();
      cluster.leave(gone.seat());
      allocated -= gone.milli();
      Set<Demand> refused = new HashSet<>();
      waiting.removeIf(
          next -> {
            boolean seated =
                !refused.contains(next.fact().demand()) && seat(next, gone.time(), false);
            if (!seated) {
              refused.add(next.fact().demand());
            }
            return seated;
          });
    }
  }

  private boolean seat(Waiting next, long now, boolean first) {
    TraceCluster.Seat seat = cluster.place(next.fact(), first);
    if (seat == null) {
      return false;
    }
    Trace.Pod pod = next.pod();
    allocated += pod.gpuMilli();
    peak = Math.max(peak, allocated);
    arrivals.set(
        next.index(),
        new Arrival(
            pod.name(),
            seat.node().name(),
            seat.cards(),
            arrivals.get(next.index()).demandPercent(),
            percent(allocated),
            now - pod.created()));
    if (timed) {
      departures.add(new Departure(now + pod.runsFor(), next.index(), seat, pod.gpuMilli()));
    }
    return true;
  }

  private double percent(long milli) {
    return (double) milli * percentPerMilli;
  }
}
